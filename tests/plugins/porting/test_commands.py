"""`check`, `calendar` and `simulate` on native flows."""

import json

import pytest

MONDAYS = "function before() { return new Date().getDay() == 1 }"


def test_check_loads_every_script_and_runs_no_job(project):
    project.write("good/flow.yaml", "elements: {a: {script: a.py}, in: {watch: in, to: a}}")
    project.write("good/a.py", "def tick(step): raise ValueError\ndef run(job, step): open('/srv/out/x.txt', 'w')")
    project.write("bad/flow.yaml", "elements: {a: {script: a.js}}")
    project.write("bad/a.js", "\nfunction run( {")
    project.write("worse/flow.yaml", "elements: {a: {skript: a.js}}")

    text = project.cli("check", ".", codes=(1,)).stdout

    for expected in (
        "runs     good",
        "refused  bad",
        "a.js:",
        "worse/flow.yaml:1",
        "write:\n    - '/srv/out'  # a.py:2",
    ):
        assert expected in text
    assert project.names("good") == ["a.py", "flow.yaml"]
    assert "1 flow ready to run, 0 errors" in project.cli("check", "good").stdout


def test_check_takes_a_single_script(project):
    project.write("m.js", "function spooler_process_before() { var allowed = true; alowed = false; return allowed }")
    assert "m.js:1: warning: 'alowed' is assigned" in project.cli("check", "m.js").stdout


def test_calendar_shows_a_grid(project):
    project.write("mondays.js", MONDAYS)
    lines = project.cli("calendar", "mondays.js", "--year", 2027).stdout.splitlines()
    assert lines[0] == "mondays.js: 52 days in 2027"
    assert lines[4].startswith(" 4*  5   6   7   8   9  10     8*  9")


def test_calendar_compares_across_languages_and_reports_failures(project):
    project.write("mondays.js", MONDAYS)
    project.write(
        "other.py",
        """
        def before(job, step):
            assert step.now.strftime("%m-%d") != "12-24"
            return step.now.weekday() == 0 and step.now.day != 29 or step.now.strftime("%m-%d") == "01-01"
        """,
    )
    arguments = "calendar", "mondays.js", "--against", "other.py", "--year", 2027, "--json"
    result = json.loads(project.cli(*arguments, codes=(1,)).stdout)
    assert result["differing"] == ["2027-01-01", "2027-03-29", "2027-11-29"]
    assert [each["day"] for each in result["against"]["failed"]] == ["2027-12-24"]


def test_calendar_gives_each_day_fresh_globals(project):
    project.write("m.js", "var today = new Date(); function spooler_process_before() { return today.getDate() == 31 }")
    assert len(project.records("calendar", "m.js", "--year", 2027)[0]["allowed"]) == 7


@pytest.mark.java
def test_calendar_sets_the_clock_of_java(project):
    project.write(
        "First.java",
        """
        public class First extends sos.spooler.Monitor_impl {
            @Override public boolean spooler_process_before() { return java.time.LocalDate.now().getDayOfYear() == 32; }
        }""",
    )
    assert project.records("calendar", "First.java", "--year", 2030)[0]["allowed"] == ["2030-02-01"]


@pytest.fixture
def scheduled(project, tmp_path):
    (tmp_path / "outside").mkdir()
    project.write("mondays.js", MONDAYS)
    project.write("write.py", f"def run(job, step): open('{tmp_path}/outside/x', 'w')")
    project.write("shell.sh", f"touch {tmp_path}/outside/y")
    project.write("in/file.txt", "x")
    project.write(
        "flow.yaml",
        """
        timezone: Asia/Tokyo
        elements:
          clock: {schedule: 0 6 1-7 * *, to: write}
          inbox: {watch: in, settle: 0s, to: out}
          write: {script: write.py, before: [mondays.js], allow: {write: [../outside]}, to: shell}
          shell: {script: shell.sh, allow: {write: [../outside]}, to: out}
          out: {deliver: out}""",
    )
    return project


def test_simulate_changes_nothing(scheduled, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    steps = scheduled.records("simulate", ".", "--from", "2027-01-03", "--to", "2027-01-05")
    assert [(step["time"], step["element"], step["outcome"], step["assumed"]) for step in steps] == [
        ("2027-01-03T06:00:00+09:00", "write", "skipped", False),
        ("2027-01-03T06:00:00+09:00", "shell", "success", True),
        ("2027-01-04T06:00:00+09:00", "write", "success", True),
        ("2027-01-04T06:00:00+09:00", "shell", "success", True),
    ]
    assert sorted(tmp_path.rglob("*")) == before


def test_calendar_of_a_flow(scheduled):
    (result,) = scheduled.records("calendar", ".", "--year", 2027, "--element", "write")
    assert (len(result["allowed"]), result["allowed"][:2]) == (12, ["2027-01-04", "2027-02-01"])


def test_simulate_stops_a_loop_that_takes_no_time(project):
    project.write("a.py", "def run(job, step): pass")
    project.write("flow.yaml", "elements: {clock: {schedule: '@daily', to: a}, a: {script: a.py, to: a}}")
    assert (
        "jobs go round" in project.cli("simulate", ".", "--from", "2027-01-01", "--to", "2027-01-02", codes=(1,)).output
    )
