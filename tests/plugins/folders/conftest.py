import os
import shutil
import tempfile
from pathlib import Path

import pytest

from stepwell.files import mounts


@pytest.fixture
def other_disk(tmp_path):
    """A folder on another file system than the project's."""
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm as a second file system")
    folder = tempfile.mkdtemp(dir="/dev/shm")
    yield Path(folder)
    shutil.rmtree(folder)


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
