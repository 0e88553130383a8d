"""Workers, the server and the host die or freeze in mid-run."""

import os
import shutil
import signal

import pytest

from cluster import Gate, marks, write_flow
from flows import descendants, is_alive
from project import wait_until


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


def statuses(project):
    return [job["status"] for job in project.jobs()]


def submit(project, *names, flow=()):
    project.cli("submit", ".", *(project.write(f"given/{name}", name) for name in names), *flow)


def delivered(project, folder="out"):
    return {name: project.read(f"{folder}/{name}") for name in project.names(folder)}


def test_steps_of_killed_and_frozen_workers_are_taken_over_or_interrupted(project, cluster, gate):
    for flow, rerun in (("again", True), ("once", False)):
        element = gate.element(project, script="../gated.py", rerun=rerun, to="out")
        write_flow(project, f"{flow}/flow.yaml", work=element, out={"deliver": "../out"})
    killed = cluster.worker("killed", *gate.flag, slots=2)
    submit(project, "1", flow=("--flow", "again"))
    submit(project, "2", flow=("--flow", "once"))
    with project.host(".", "--nats", cluster.url):
        wait_until(lambda: gate.count(1) and gate.count(2))
        frozen = cluster.worker("frozen", *gate.flag, slots=2)
        submit(project, "3", flow=("--flow", "again"))
        submit(project, "4", flow=("--flow", "once"))
        wait_until(lambda: gate.count(3) and gate.count(4))
        cluster.worker("spare", *gate.flag, slots=2)
        cluster.kill(killed)
        frozen.send_signal(signal.SIGSTOP)
        gate.open()
        wait_until(lambda: gate.count(3, "ends") and gate.count(4, "ends"))  # the frozen worker's sandboxes go on
        wait_until(lambda: statuses(project) == ["done", "failed", "done", "failed"])
        frozen.send_signal(signal.SIGCONT)  # with two finished steps to report
        frozen.terminate()
        assert frozen.wait() == 0
        wait_until(lambda: len(marks(project, "workers")) == 1)
    assert statuses(project) == ["done", "failed", "done", "failed"]
    assert delivered(project) == {"1": "1 stamped", "3": "3 stamped"}
    assert [gate.count(job) for job in (1, 2, 3, 4)] == [2, 1, 2, 1]
    assert [gate.count(job, "ends") for job in (1, 2, 3, 4)] == [1, 0, 2, 1]
    for job, worker in ((2, "killed"), (4, "frozen")):
        error = project.jobs()[job - 1]["error"]
        assert error.startswith("interrupted: the worker was killed")
        assert f"(on {worker})" in error
        assert "at the gate" in project.cli("logs", ".", job).output


@pytest.mark.parametrize("loses_its_disk", [False, True])
def test_a_step_outlives_a_restart_of_the_server(project, cluster, gate, loses_its_disk):
    write_flow(project, work=gate.element(project, to="out"), out={"deliver": "out"})
    cluster.worker("one", *gate.flag)
    submit(project, *"abcde")
    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        wait_until(lambda: gate.count(1))
        cluster.kill(cluster.server)
        gate.open()
        wait_until(lambda: any("cannot be reached" in problem for problem in marks(project, "problem")))
        if loses_its_disk:
            shutil.rmtree(cluster.store)
        cluster.start_server()
        assert host.wait(60) == 0
    assert delivered(project) == {name: f"{name} stamped" for name in "abcde"}
    assert [gate.count(job) for job in range(1, 6)] == [1] * 5
    assert "Traceback" not in project.host_log + cluster.log("one")


def test_a_transfer_outlives_a_restart_of_the_server(project, cluster):
    content = os.urandom(1 << 20) * 64
    project.write("append.py", 'def run(job, step):\n    with open(job.path, "ab") as f:\n        f.write(b"!")\n')
    write_flow(project, work={"script": "append.py", "pool": "heavy", "to": "out"}, out={"deliver": "out"})
    project.cli("submit", ".", project.write("large", content))
    cluster.worker("one")
    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        wait_until(lambda: cluster.bytes_in() > 12 << 20)
        cluster.kill(cluster.server)
        cluster.start_server()
        assert host.wait(60) == 0
    assert (project.root / "out/large").read_bytes() == content + b"!"
    assert list(cluster.streams()) == ["STEPWELL"]
    assert "Traceback" not in project.host_log + cluster.log("one")


def test_a_new_host_goes_on_where_a_killed_one_was(project, cluster, gate):
    write_flow(project, work=gate.element(project, rerun=True, to="out"), out={"deliver": "out"})
    cluster.worker("one", *gate.flag, slots=2)
    submit(project, *"abc")
    with project.host(".", "--nats", cluster.url):
        wait_until(lambda: gate.count(1) and gate.count(2))
    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        wait_until(lambda: gate.count(1) == gate.count(2) == 2)
        gate.open()
        assert host.wait(30) == 0
    assert [gate.count(job, "ends") for job in (1, 2, 3)] == [1, 1, 1]
    assert delivered(project) == {name: f"{name} stamped" for name in "abc"}


def test_cancel_and_timeout_reach_the_worker(project, cluster, gate):
    project.write("spin.py", 'def run(job, step):\n    step.logger.info("spinning")\n    pow(7, 10**10)\n')
    write_flow(
        project, work=gate.element(project, to="spin"), spin={"script": "spin.py", "pool": "heavy", "timeout": "0.2s"}
    )
    cluster.worker("one", *gate.flag)
    project.cli("submit", ".")
    project.cli("submit", ".")
    with project.host(".", "--nats", cluster.url):
        wait_until(lambda: gate.count(1))
        project.cli("cancel", ".", 1)
        wait_until(lambda: gate.count(2))  # in the worker's one slot
        gate.open()
        wait_until(lambda: statuses(project)[1] == "failed")
    assert gate.count(1, "ends") == 0
    assert "spin.py: timed out after 0.2 s" in project.jobs()[1]["error"]
    assert "spinning" in project.cli("logs", ".", 2).output


def test_a_worker_that_is_told_to_stop_finishes_its_step_and_takes_no_other(project, cluster, gate):
    write_flow(project, work=gate.element(project))
    worker = cluster.worker("one", *gate.flag)
    project.cli("submit", ".")
    project.cli("submit", ".")
    with project.host(".", "--nats", cluster.url) as host:
        wait_until(lambda: gate.count(1))
        worker.terminate()
        wait_until(lambda: "stopping" in cluster.log("one"))
        gate.open()
        assert worker.wait(30) == 0
        wait_until(lambda: any("no worker in pool 'heavy'" in problem for problem in marks(project, "problem")))
        host.terminate()
        assert host.wait(30) == 0
    assert statuses(project) == ["done", "waiting"]
    assert gate.count(2) == 0
    assert os.listdir(cluster.folder / "one") == []
    assert cluster.streams() == {"STEPWELL": 0}


def test_a_job_that_kills_each_sandbox_is_given_up(project, cluster, gate):
    write_flow(project, work=gate.element(project, rerun=True))
    worker = cluster.worker("one", *gate.flag)
    project.cli("submit", ".")
    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        for runs in range(1, 6):
            wait_until(lambda runs=runs: gate.count(1) == runs)
            _nursery, warden, *_ = filter(is_alive, descendants(worker.pid))
            os.kill(warden, signal.SIGKILL)
        assert host.wait(30) == 0
    assert project.jobs()[0]["error"].startswith("interrupted")
    assert gate.count(1) == 5


def test_a_server_with_no_room_fails_the_step_and_keeps_the_job(project, new_cluster, tmp_path):
    project.write("pass.py", "def run(job, step):\n    pass\n")
    write_flow(project, work={"script": "pass.py", "pool": "heavy", "to": "out"}, out={"deliver": "out"})
    project.cli("submit", ".", project.write("large", bytes(4 << 20)))
    with new_cluster(tmp_path / "cluster", f'jetstream {{store_dir: "{tmp_path}", max_file_store: 1MB}}') as cluster:
        cluster.worker("one")
        (job,) = project.run(".", "--nats", cluster.url)
    assert "could not pass files through the NATS object store" in job["error"]
    assert os.path.getsize(project.records("show", ".", 1)[0]["path"]) == 4 << 20
