import json
import os
import subprocess
from datetime import datetime

import pytest

from flows import column, files_in, flow, stored_files, submit, submit_file
from project import STEPWELL
from stepwell_plugins.java import jdk


@pytest.fixture
def finished(project):
    """One job each is done, failed and held."""
    flow(
        project,
        "work: {script: work.py, parallel: 1, to: out}\nout: {deliver: out}",
        work="""
            print("hello \\x1b]0;title\\x07"); job.set("total", 12.5)
            if job.name == "bad.txt": raise ValueError("no\\x1b[2J\\ntotal")
            if job.name == "wait.txt": job.hold()
            """,
    )
    for name in ("good.txt", "bad.txt", "wait.txt"):
        submit_file(project, name)
    return project.cli("run", ".", "--until-idle").output


def test_run_reports_what_went_wrong_and_where_to_look(finished):
    assert "job 2 bad.txt at project/work: work.py:4: ValueError: no" in finished
    assert "3 steps, 1 job done, 1 failure" in finished
    assert "--status failed" in finished


def test_jobs(project, finished):
    assert (
        project.jobs()[0].items()
        >= {
            "id": 1,
            "name": "good.txt",
            "flow": "project",
            "element": "out",
            "status": "done",
            "variables": {"total": 12.5},
            "error": None,
        }.items()
    )
    assert column(project.records("jobs", "flow.yaml", "--status", "held"), "id") == [3]
    lines = project.cli("jobs", ".").stdout.splitlines()
    assert lines[2].split()[:4] == ["2", "failed", "project/work", "bad.txt"]
    assert lines[4:] == ["1 held, 1 done, 1 failed"]


def test_show_and_logs(project, finished):
    (shown,) = project.records("show", ".", 2)
    assert column(shown["trail"], "outcome") == ["submitted", "failed"]
    assert project.read(shown["path"]) == "content"
    assert datetime.fromisoformat(shown["trail"][0]["time"]).tzinfo
    assert column(project.records("logs", ".", 2), "level") == ["info", "error"]
    show, logs = (project.cli(command, ".", 2).stdout for command in ("show", "logs"))
    assert ("job 2 bad.txt: failed at project/work" in show, "12.5" in show) == (True, True)
    assert ("hello" in logs, "work.py:4" in logs) == (True, True)


def test_a_scripts_text_cannot_steer_the_terminal(project, finished):
    outputs = [project.cli(*command).output for command in (("jobs", "."), ("show", ".", 2), ("logs", ".", 2))]
    assert not set("".join([finished, *outputs])) & set("\x1b\x07")


def test_retry_and_cancel(project, finished):
    assert column(project.records("retry", ".", 2, 3), "status") == ["waiting", "waiting"]
    assert "job 2 bad.txt" in project.cli("cancel", ".", 2).stdout
    assert [(job["status"], job["error"]) for job in project.records("cancel", ".", 3)] == [("failed", "cancelled")]
    assert column(project.run(), "status") == ["done", "failed", "failed"]
    assert list(stored_files(project).values()) == [b"content"] * 2
    for command in ("retry", "cancel"):
        assert "job 1 is done" in project.refusal(command, ".", 1)
    for command in ("retry", "cancel", "show", "logs"):
        assert "there is no job 9" in project.refusal(command, ".", 9)


def test_looking_creates_no_state(project):
    flow(project, "out: {deliver: out}")
    assert project.jobs() == []
    assert "no job" in project.refusal("show", ".", 1)
    assert project.names(".") == ["flow.yaml"]


def test_a_long_list_is_shortened_for_people_only_and_may_be_cut_off(project):
    flow(project, "out: {deliver: out}")
    submit(project, *[{}] * 3000)
    assert "the last 50" in project.cli("jobs", ".").stdout
    assert len(project.jobs()) == 3000
    command = f"{STEPWELL} jobs . --json | head -n 1"
    cut = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, check=True)
    assert (json.loads(cut.stdout)["id"], cut.stderr) == (1, b"")


def test_submit_copies_files_and_types_variables(project):
    flow(project, "out: {deliver: out}")
    given = [project.write("given/a.txt", "a"), project.write("given/box/b", "b").parent]
    options = ["--var", "text=007=x", "--var", "json:=[1.0, null]"]
    assert project.records("submit", ".", *given, *options) == [{"id": 1}, {"id": 2}]
    given[0].write_text("changed later")
    assert column(project.run(), "variables") == [{"text": "007=x", "json": [1, None]}] * 2
    assert files_in(project.root / "out") == {"a.txt": b"a", "box/b": b"b"}


def test_one_bad_file_submits_nothing(project):
    flow(project, "out: {deliver: out}")
    os.mkfifo(project.root / "pipe")
    for bad in ("pipe", ".", "missing"):
        assert bad in project.refusal("submit", ".", project.write("good", "x"), bad)
    assert (project.jobs(), stored_files(project)) == ([], {})


def test_try_shows_and_keeps_what_a_script_does(project):
    project.write(
        "work.py",
        """
        def run(job, step):
            print(step.now.isoformat(timespec="minutes"))
            job.set("sum", job.get("n") + step.argument("more")); job.unset("n")
            job.write_text("new"); job.send("any"); job.send("any"); job.send("../up", name="b.txt")
        """,
    )
    options = ["--file", project.write("a.txt", "old"), "--var", "n:=1", "--arg", "more:=2", "--at", "2031-07-01T09:00"]
    result = project.succeed("work.py", *options)
    assert (result["variables"], result["error"]) == ({"sum": 3}, None)
    assert result["log"] == [{"level": "info", "message": "2031-07-01T09:00+02:00"}]
    assert [(each["route"], each["name"]) for each in result["outputs"]] == [
        *[("any", "a.txt")] * 2,
        ("../up", "b.txt"),
    ]
    text = project.cli("try", "work.py", *options, "--out", "kept").stdout
    assert all(part in text for part in ("sum = 3", "unset   n", "a.txt to any, kept as kept/any/a-2.txt", "success"))
    assert list(files_in(project.root / "kept").values()) == [b"new"] * 3
    assert (project.read("a.txt"), project.names(".")) == ("old", ["a.txt", "kept", "work.py"])


@pytest.mark.parametrize(
    ("source", "outcome", "status"),
    [
        ("def run(job, step): job.fail('no')", "failed", 1),
        ("def run(job, step): job.hold(5)", "held", 0),
        ("def run(job, step): job.retry('later')", "retry", 0),
        ("def before(job, step): return False", "skipped", 0),
        ("not python at all", "failed", 1),
    ],
)
def test_try_runs_one_step_and_tells_its_outcome(project, source, outcome, status):
    project.write("work.py", source)
    assert json.loads(project.cli("try", "work.py", "--json", codes=(status,)).stdout)["outcome"] == outcome


def test_without_a_jdk_java_says_what_to_install_and_the_rest_works(project, monkeypatch):
    monkeypatch.setattr(jdk, "OLDEST", 9999)
    jdk.find.cache_clear()
    project.write("java/flow.yaml", "elements: {work: {script: Work.java}}")
    project.write("java/Work.java", "public class Work {}")
    project.write("python/flow.yaml", "elements: {work: {script: work.py}}")
    project.write("python/work.py", "def run(job, step): pass")
    project.cli("submit", ".", "--flow", "python")
    assert "apt install" in project.cli("run", ".", "--until-idle").stderr
    assert column(project.jobs(), "status") == ["done"]
    assert "apt install" in project.refusal("try", "java/Work.java")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("try wrok.py", "did you mean 'work.py'"),
        ("try work.py --var n", "NAME=VALUE"),
        ("try work.py --var n:=nope", "n: "),
        ("try work.py --at tomorrow", "--at"),
        ("try work.py --at 0001-01-01", "the clock can be set"),
        ("try work.py --timeout soon", "not a duration"),
        ("try work.py --library missing.py", "cannot read missing.py"),
        ("try work.py --allow-read missing", "does not exist"),
        ("run .", "no flow here"),
        ("run work.py", "no flow here"),
        ("run missing", "missing"),
        ("show . 0", "ID"),
    ],
)
def test_bad_usage_ends_with_status_2_and_nothing_on_standard_output(project, arguments, cause):
    project.write("work.py", "def run(job, step): pass")
    result = project.cli(*arguments.split(), "--json", codes=(2,))
    assert (result.stdout, cause in result.stderr) == ("", True), result.stderr
