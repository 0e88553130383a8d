"""Stopping, killing and cancelling, with a host in its own process."""

import os
import random
import signal
import time

import pytest

from flows import column, descendants, files_in, flow, is_alive, stored_files, submit, submit_file, wait_for_statuses
from project import wait_until

# Notes each run in a granted folder, and ends when the test lets it.
GATED = """
    folder = step.argument("folder")
    with open(folder + "/runs", "a") as runs: print(step.key, file=runs)
    while not os.path.exists(folder + "/go"): time.sleep(0.01)
    """


class Gate:
    def __init__(self, project, settings=""):
        self.folder = project.root.parent / "outside"
        self.folder.mkdir()
        (self.folder / "runs").touch()
        grant = f"allow: {{write: [{self.folder}]}}, args: {{folder: {self.folder}}}"
        routes = "to: {success: out, error: rejected}"
        elements = f"work: {{script: work.py, {grant}, {routes}, {settings}}}"
        flow(project, f"{elements}\nout: {{deliver: out}}\nrejected: {{deliver: rejected}}", work=GATED)

    def runs(self):
        return (self.folder / "runs").read_text().split()

    def open(self):
        (self.folder / "go").touch()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_running_step_finish_and_starts_no_other(project, stop):
    gate = Gate(project)
    submit(project, {}, {})
    with project.host() as host:
        wait_until(gate.runs)
        os.killpg(host.pid, stop)
        wait_until(lambda: "stopping" in project.host_log)
        gate.open()
        assert host.wait(30) == 0
    assert (column(project.jobs(), "element"), len(gate.runs())) == (["out", "work"], 1)
    assert column(project.run(), "status") == ["done", "done"]
    assert len(gate.runs()) == 2


def test_a_second_signal_stops_the_step_too(project):
    gate = Gate(project)
    submit(project, {})
    with project.host() as host:
        wait_until(gate.runs)
        workers = descendants(host.pid)
        host.terminate()
        wait_until(lambda: "stopping" in project.host_log)
        host.terminate()
        host.wait(30)
    assert not any(map(is_alive, workers))
    assert "Traceback" not in project.host_log
    assert project.run()[0]["error"].startswith("interrupted")


def test_an_interrupted_step_that_reaches_outside_waits_for_a_person(project):
    gate = Gate(project, "retry: 3")
    submit_file(project)
    with project.host():
        wait_until(gate.runs)
    gate.open()
    (job,) = project.run()
    assert (job["status"], job["element"], len(gate.runs())) == ("failed", "work", 1)
    assert job["error"].startswith("interrupted")
    project.cli("retry", ".", 1)
    project.run()
    first, second = gate.runs()
    assert first == second
    assert project.read("out/a.txt") == "content"


def test_rerun_runs_an_interrupted_step_again_with_the_same_key(project):
    gate = Gate(project, "rerun: true")
    submit(project, {})
    with project.host():
        wait_until(gate.runs)
    gate.open()
    assert column(project.run(), "status") == ["done"]
    first, second = gate.runs()
    assert first == second


@pytest.mark.parametrize(("rerun", "status", "runs"), [("false", "failed", 1), ("true", "done", 2)])
def test_a_worker_that_is_killed_from_outside_is_an_interruption(project, rerun, status, runs):
    gate = Gate(project, f"rerun: {rerun}, retry: 3")
    submit(project, {})
    with project.host() as host:
        wait_until(gate.runs)
        os.kill(descendants(host.pid)[-1], signal.SIGKILL)
        gate.open()
        wait_for_statuses(project, status)
    assert len(gate.runs()) == runs


def test_a_step_that_cannot_reach_outside_just_runs_again(project):
    elements = "work: {script: work.py, to: out}\nout: {deliver: out}"
    flow(project, elements, work='job.write_text("half"); time.sleep(99)')
    submit_file(project)
    with project.host():
        wait_for_statuses(project, "running")
    flow(project, elements, work='job.set("attempt", step.attempt)')
    assert project.run()[0]["variables"] == {"attempt": 1}
    assert (project.read("out/a.txt"), stored_files(project)) == ("content", {})


@pytest.mark.parametrize("allow", ["{}", "{net: true}"])
def test_cancel_stops_a_running_step_and_keeps_the_job(project, allow):
    flow(
        project,
        f"""
        work: {{script: work.py, parallel: 1, retry: 3, allow: {allow}, to: {{success: out, error: out}}}}
        out: {{deliver: out}}
        """,
        work='if job.name == "slow" and not job.error: time.sleep(99)',
    )
    submit_file(project, "slow")
    submit_file(project, "quick")
    with project.host():
        wait_for_statuses(project, "running", "waiting")
        time.sleep(0.05)
        project.cli("cancel", ".", 1)
        assert wait_for_statuses(project, "failed", "done")[0]["error"] == "cancelled"
        assert "slow" not in project.names("out")
        project.cli("retry", ".", 1)
        wait_for_statuses(project, "done", "done")
    assert project.read("out/slow") == "content"


def test_a_running_host_takes_submissions_keeps_its_code_and_admits_no_second_host(project):
    flow(project, "work: {script: work.py, to: out}\nout: {deliver: out}", work='job.write_text("old code")')
    with project.host() as host:
        wait_until(lambda: "running" in project.host_log)
        refusal = project.refusal("run", ".", "--until-idle")
        assert "already running" in refusal
        assert str(host.pid) in refusal
        project.write("work.py", "broken (")
        submit_file(project)
        wait_for_statuses(project, "done")
    assert project.read("out/a.txt") == "old code"


def test_a_host_that_is_killed_again_and_again_loses_and_doubles_nothing(project):
    flow(
        project,
        """
        inbox: {watch: in, settle: 0, to: number}
        number: {script: number.py, to: [left, rename]}
        rename: {script: rename.py, to: right}
        left: {deliver: left}
        right: {deliver: right}
        """,
        number='job.write_text(job.read_text() + "!"); job.set("n", step.count("n"))',
        rename='job.send(name="new-" + job.name)',
    )
    pauses, names = random.Random(1), []
    (project.root / "in").mkdir()
    for round_number in range(6):
        with project.host():
            wait_until(lambda started=round_number: project.host_log.count("running project") > started)
            for _ in range(40):
                names.append(f"{len(names)}.txt")
                project.write("next", names[-1]).rename(project.root / "in" / names[-1])
            time.sleep(pauses.uniform(0.01, 0.2))
    jobs = project.run()
    assert files_in(project.root / "left") == {name: f"{name}!".encode() for name in names}
    assert files_in(project.root / "right") == {f"new-{name}": f"{name}!".encode() for name in names}
    assert sorted(job["variables"]["n"] for job in jobs) == sorted([*range(1, len(names) + 1)] * 2)
    assert (project.names("in"), stored_files(project)) == ([], {})


def test_workers_go_on_and_new_ones_start_after_the_process_that_forks_them_is_killed(project):
    flow(project, "work: {script: work.py, parallel: 1}", work='if job.get("crash"): os.abort()')
    with project.host() as host:
        submit(project, {})
        wait_for_statuses(project, "done")
        nursery, *worker = descendants(host.pid)
        os.kill(nursery, signal.SIGKILL)
        submit(project, {})
        wait_for_statuses(project, "done", "done")
        assert all(map(is_alive, worker))
        submit(project, {"crash": True}, {})
        wait_for_statuses(project, "done", "done", "failed", "done")
