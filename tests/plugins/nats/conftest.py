import pytest

from cluster import SERVER, Cluster


@pytest.fixture(scope="session")
def new_cluster():
    pytest.importorskip("nats")
    if not SERVER:
        pytest.skip("needs nats-server: apt install nats-server")
    return Cluster


@pytest.fixture
def cluster(new_cluster, tmp_path):
    with new_cluster(tmp_path / "cluster") as started:
        yield started


@pytest.fixture(scope="module")
def staffed(new_cluster, tmp_path_factory):
    """With one worker of one slot in the pool `heavy`, which may write to `staffed.granted`."""
    with new_cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.granted = tmp_path_factory.mktemp("granted")
        started.process = started.worker("one", "--allow-write", started.granted)
        yield started
        assert "Traceback" not in started.log("one")
