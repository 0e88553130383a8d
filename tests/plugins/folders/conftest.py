import pytest

from stepwell.files import mounts


@pytest.fixture(params=["same disk", "other disk"])
def place(request, project):
    """Where the hot and delivery folders lie."""
    return project.root if request.param == "same disk" else request.getfixturevalue("other_disk")


@pytest.fixture
def shares(monkeypatch):
    """Folders in this list look like mounted network shares to commands that run in this process."""
    real, listed = mounts.mounted, []
    monkeypatch.setattr(mounts, "mounted", lambda: [*real(), *(mounts.Mount(str(each), "nfs4") for each in listed)])
    return listed
