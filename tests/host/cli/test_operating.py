import json
import re
import shutil
import subprocess
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from consoles import write_flow
from flows import column, files_in, flow, stored_files, submit, submit_file, wait_for_statuses
from project import SAMPLES, STEPWELL, wait_until
from stepwell.retention import Retention
from stepwell.store import search
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


@pytest.fixture
def worked(project):
    """Job 1 is done, 2 and 3 have failed, 4 is held and 5 waits."""
    write_flow(project)
    for name, variable in [("a", "say=100%"), ("b", "bad=no paper"), ("c", "flaky=1"), ("d", "hold=1")]:
        submit_file(project, name, name, "--var", variable)
    project.run()
    submit_file(project, "e", "e")
    return project


def database_of(project):
    return closing(Database(StateFolder(project.root / ".stepwell")))


def prune(project):
    with database_of(project) as database:
        Retention(1).catch_up(database, time.time() + 10)


def test_status(worked):
    worked.cli("pause", ".", "work")
    (status,) = worked.records("status", ".")
    assert (status["running"], status["problems"]) == (False, [])
    assert status["jobs"] == {"waiting": 1, "running": 0, "held": 1, "failed": 2, "done": 1}
    lines = [" ".join(line.split()) for line in worked.cli("status", ".").stdout.splitlines()]
    assert lines[3:5] == ["work 1 - 1 2 - paused", "out - - - - 1"]
    assert "-02-29 00:00" in lines[5]
    assert worked.run()[-1]["status"] == "waiting"
    worked.cli("resume", ".")
    assert worked.run()[-1]["status"] == "done"


def test_status_creates_no_state(project):
    write_flow(project)
    assert "no jobs" in project.cli("status", ".").stdout
    assert ".stepwell" not in project.names(".")


@pytest.mark.parametrize("few", [1, 100], ids=["by scanning", "by index"])
def test_filters(worked, monkeypatch, few):
    monkeypatch.setattr(search, "_FEW", few)
    monkeypatch.setattr(search, "_WINDOW", 1)
    for filters, ids in {
        "--status failed": [2, 3],
        "--element work --status waiting": [5],
        "--flow project --element out": [1],
        "--flow other": [],
        "--since 1h --until 2999-01-01T00:00Z": [1, 2, 3, 4, 5],
        "--until 1h": [],
        "--search PAPER": [2],
        "--search %": [1],
        "--search 5": [5],
    }.items():
        assert column(worked.records("jobs", ".", *filters.split()), "id") == ids, filters
    assert "is not a time" in worked.refusal("jobs", ".", "--since", "lately")


def test_bulk_changes_and_giving_up(worked):
    assert "give either" in worked.refusal("cancel", ".")
    assert "job 1 is done" in worked.refusal("retry", ".", 2, 1)
    assert "to give it up" in worked.refusal("cancel", ".", 2)
    assert column(worked.records("cancel", ".", "--element", "work"), "id") == [4, 5]
    assert "will be pruned" in worked.cli("cancel", ".", 2, 3, "--status", "failed").output
    assert column(worked.jobs(), "status") == ["done", "done", "done", "failed", "failed"]
    assert column(worked.records("retry", ".", "--search", "flaky"), "id") == [3]
    worked.run()
    assert worked.names("out") == ["a", "c"]


def test_only_done_jobs_are_pruned_with_all_that_they_have(worked):
    worked.cli("pause", ".")
    worked.cli("cancel", ".", 2, "--status", "failed")
    assert len(worked.run()) == 5
    prune(worked)
    assert column(worked.run(), "status") == ["failed", "held", "waiting"]
    assert sorted(stored_files(worked).values()) == [b"c", b"d", b"e"]
    assert "has been pruned" in worked.refusal("show", ".", 1)
    with database_of(worked) as database:
        rows = database.connection.execute("SELECT job FROM trail UNION SELECT job FROM logs")
        assert rows.fetchall() == [(3,), (4,), (5,)]


def test_a_job_stays_while_one_that_was_split_from_it_needs_its_trail(project):
    flow(
        project,
        "fork: {script: a.py, to: [end, stay]}\nend: {script: a.py}\nstay: {script: b.py}",
        a="pass",
        b="job.hold()",
    )
    submit(project, {})
    project.run()
    prune(project)
    assert column(project.jobs(), "status") == ["done", "held"]


def test_a_running_host_prunes(worked):
    assert "30d" in worked.refusal("run", ".", "--keep", "30")
    with worked.host(".", "--keep", "1s"):
        wait_until(lambda: column(worked.jobs(), "status") == ["failed", "failed", "held"])


def test_submit_waits_for_the_outcome_and_logs_follow(worked):
    assert "no paper" in worked.cli("logs", ".").stdout
    worked.cli("submit", ".", "--wait", "--timeout", "10ms", "--var", "say=later", codes=(3,))
    followers = [
        subprocess.Popen([STEPWELL, "logs", ".", *job, "-f", "--json"], cwd=worked.root, stdout=subprocess.PIPE)
        for job in (["6"], [])
    ]
    try:
        assert json.loads(followers[1].stdout.readline())["job"] < 5
        with worked.host():
            assert worked.records("submit", ".", "--wait")[0]["outcome"] == "success"
            assert "no ink" in worked.cli("submit", ".", "--wait", "--var", "bad=no ink", codes=(1,)).stdout
        assert json.loads(followers[0].stdout.read())["message"] == "later"
        assert any(b"no ink" in line for line in followers[1].stdout)
    finally:
        for each in followers:
            each.kill()
            each.communicate()


def test_json_logs_are_json_on_both_streams(worked):
    result = worked.cli("run", ".", "--until-idle", "--json")
    assert {json.loads(line)["level"] for line in result.output.splitlines()} == {"info"}
    assert json.loads(result.stderr.splitlines()[0])["message"].startswith("running project")


def test_a_backup_of_a_busy_host_is_restored_and_its_jobs_finish(project):
    flow(
        project,
        "a: {script: add.py, to: b}\nb: {script: add.py, to: c}\nc: {script: add.py, to: out}\nout: {deliver: out}",
        add="""
            text = job.read_text()
            with open(job.path, "w") as file: file.write(text + "+")
            time.sleep(0.005)
            """,
    )
    project.cli("pause", ".", "out")
    project.cli("submit", ".", *(project.write(f"given/{n}", str(n)) for n in range(100)))
    backups = [project.root.parent / f"backup-{n}" for n in range(3)]
    project.cli("backup", ".", backups[0])  # the files still await their move into the store
    with project.host():
        for backup, element in zip(backups[1:], "bc", strict=True):
            wait_until(lambda element=element: any(job["element"] >= element for job in project.jobs()))
            assert sum(project.records("backup", ".", backup)[0]["jobs"].values()) == 100
    assert "never overwrites" in project.refusal("backup", ".", backups[0])
    assert "lies in the state folder" in project.refusal("backup", ".", ".stepwell/copy")
    for backup in backups:
        for folder in (".stepwell", "out"):
            shutil.rmtree(project.root / folder, ignore_errors=True)
        shutil.copytree(backup, project.root / ".stepwell")
        project.cli("resume", ".")
        assert set(column(project.run(), "status")) == {"done"}
        assert files_in(project.root / "out") == {str(n): b"%d+++" % n for n in range(100)}


def test_a_backup_has_the_files_that_elements_and_scripts_keep(project):
    write_flow(project)
    submit(project, {})
    kept = {"elements/inbox/claim/a.pdf": b"a", "data/counter": b"7"}
    for name, content in kept.items():
        project.write(f".stepwell/{name}", content)
    project.cli("backup", ".", "../backup")
    assert files_in(project.root.parent / "backup").items() >= kept.items()


def test_the_manuals_alert_posts_each_failure(project, monkeypatch):
    manual = (SAMPLES.parent / "docs/operating.md").read_text()
    settings, script = (re.search(rf"```{kind}\n(.*?)```", manual, re.DOTALL)[1] for kind in ("yaml", "python"))
    project.write("flow.yaml", settings.replace("# ...", "work: {script: work.py}"))
    project.write("work.py", "def run(job, step): job.fail('no paper')")
    project.write("alert.py", script)
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("ALERT_URL", f"http://127.0.0.1:{server.server_port}/")
        submit_file(project)
        assert column(project.run(), "error") == ["no paper", None]
    assert posted == [{"text": "a.txt failed at work: no paper"}]


def troubles(project):
    return [(each["element"], each["health"]) for each in project.records("status", ".")[0]["problems"]]


def test_resume_lifts_a_halt(project):
    flow(project, "work: {script: work.py}", work="job.fail_process('no licence')")
    submit(project, {})
    with project.host():
        wait_until(lambda: troubles(project) == [("work", "halted")])
        assert "halted: work" in project.cli("resume", ".").output
        assert "goes on" in project.cli("resume", ".", "work").output
        wait_until(lambda: project.host_log.count("job 1 at project/work: no licence") == 2, seconds=30)


def test_a_timed_halt_that_has_ended_is_no_problem(project):
    flow(project, "work: {script: work.py}", work="job.fail_process('no licence')")
    submit(project, {})
    project.run()
    flow(project, "work: {script: work.py}", work="pass")
    with project.host():
        wait_for_statuses(project, "done")
        assert troubles(project) == []


def test_mending_a_script_ends_its_timed_halt(project):
    flow(project, "work: {script: work.py}", work="job.fail_process('no licence')")
    submit(project, {})
    with project.host():
        wait_until(lambda: troubles(project) == [("work", "halted")])
        flow(project, "work: {script: work.py}", work="pass")
        wait_for_statuses(project, "done")
        wait_until(lambda: not troubles(project), seconds=10)


def test_a_delivery_folder_that_cannot_be_written_is_shown_and_heals(project):
    flow(project, "out: {deliver: share/out}")
    obstacle = project.write("share", "")
    submit_file(project)
    with project.host():
        wait_until(lambda: troubles(project) == [("out", "broken")])
        obstacle.unlink()
        wait_for_statuses(project, "done")
        wait_until(lambda: not troubles(project), seconds=10)
    assert project.names("share/out") == ["a.txt"]


def test_waiting_covers_parts_that_have_left_the_family(project):
    flow(
        project,
        "fork: {script: a.py, to: [end, bad]}\nend: {script: b.py}\nbad: {script: c.py}",
        a="job.start_new_family()",
        b="pass",
        c="job.fail('no paper')",
    )
    with project.host():
        project.cli("submit", ".", "--wait", "--timeout", "60s", codes=(1,))
    assert column(project.jobs(), "status") == ["done", "failed"]
