"""Schedules, timers and holds, on a virtual clock."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from flows import column, files_in, flow, run_between, submit, submit_file, variable

NOTE_TIME = 'job.set("at", step.now.isoformat(timespec="minutes"))'


@pytest.mark.parametrize(
    ("zone", "cron", "start", "end", "starts"),
    [
        pytest.param(
            *("Europe/Berlin", "30 2 * * *", "2027-03-27", "2027-03-30"),
            ["2027-03-27T02:30+01:00", "2027-03-28T03:00+02:00", "2027-03-29T02:30+02:00"],
            id="a start in the missing hour is made up",
        ),
        pytest.param(
            *("Europe/Berlin", "30 2 * * *", "2027-10-30", "2027-11-02"),
            ["2027-10-30T02:30+02:00", "2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"],
            id="a start in the repeated hour happens once",
        ),
        pytest.param(
            *("Europe/Berlin", "0 * * * *", "2027-10-31T01:30", "2027-10-31T03:30"),
            ["2027-10-31T02:00+02:00", "2027-10-31T02:00+01:00", "2027-10-31T03:00+01:00"],
            id="an hourly start happens in both",
        ),
        pytest.param(
            *("Asia/Kolkata", "0 9 * * mon-fri", "2027-01-08", "2027-01-12"),
            ["2027-01-08T09:00+05:30", "2027-01-11T09:00+05:30"],
            id="another zone than the machine's",
        ),
    ],
)
def test_cron(project, zone, cron, start, end, starts):
    elements = f"clock: {{schedule: '{cron}', to: work}}\nwork: {{script: work.py}}"
    flow(project, elements, f"timezone: {zone}", work=NOTE_TIME)
    run_between(project, start, end)
    assert variable(project.jobs(), "at") == starts


def test_a_restart_repeats_no_start_and_makes_up_missed_ones_with_one_job(project):
    flow(project, "clock: {schedule: '0 6 * * *', to: work}\nwork: {script: work.py}", work=NOTE_TIME)
    run_between(project, "2027-01-04", "2027-01-04T06:00:01")
    run_between(project, "2027-01-04T06:00", "2027-01-04T07:00")
    run_between(project, "2027-01-09T12:00", "2027-01-09T13:00")
    assert variable(project.jobs(), "at") == ["2027-01-04T06:00+01:00", "2027-01-09T12:00+01:00"]


@pytest.mark.java
def test_every_language_sees_the_injected_clock_in_the_flows_zone(project):
    flow(
        project,
        """
        py: {script: own.py, to: js}
        js: {script: own.js, to: java}
        java: {script: Own.java}
        """,
        "timezone: America/New_York",
        own='import datetime\njob.set("py", datetime.datetime.now().strftime("%Y %H"))',
    )
    project.write(
        "own.js", 'function run(job) { const d = new Date(); job.set("js", `${d.getFullYear()} ${d.getHours()}`); }'
    )
    project.write(
        "Own.java",
        """
        public class Own implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) {
                job.set("java", step.getNow().getYear() + " " + step.getNow().getHour());
                job.set("zone", java.time.ZoneId.systemDefault().getId());
            }
        }
        """,
    )
    submit(project, {})
    run_between(project, "2040-07-01T16:00Z", "2040-07-02")
    times = dict.fromkeys(("py", "js", "java"), "2040 12")
    assert project.jobs()[0]["variables"] == {**times, "zone": "America/New_York"}


def test_a_timer_ticks_at_its_interval_which_a_tick_may_change(project):
    flow(project, "timer: {script: timer.py, every: 10m}")
    project.write(
        "timer.py",
        """
        def tick(step):
            print(step.now.strftime("%H:%M"))
            if step.count("ticks") == 3:
                step.timer_interval = 1800
        """,
    )
    assert run_between(project, "2040-01-01T08:00", "2040-01-01T09:00").notices == ["08:00", "08:10", "08:20", "08:50"]


def test_a_timer_goes_on_after_a_tick_has_failed(project):
    flow(project, "timer: {script: timer.py, every: 1h}")
    project.write("timer.py", "def tick(step):\n    1 / 0")
    notices = run_between(project, "2040-01-01T08:00", "2040-01-01T09:30").notices
    assert notices == ["timer.py:2: ZeroDivisionError: division by zero"] * 2


def test_a_tick_bundles_the_jobs_that_were_held(project):
    flow(project, "bundle: {script: bundle.py, every: 1h, to: out}\nout: {deliver: out}")
    project.write(
        "bundle.py",
        """
        def run(job, step):
            job.hold()

        def tick(step):
            if len(held := step.held_jobs()) == 3:
                path = step.create_path_with_name("all.txt")
                step.write_text(path, "".join(job.read_text() for job in held))
                step.create_job().send(path=path)
                for job in held:
                    job.send_to_null()
        """,
    )
    for letter in "abc":
        submit_file(project, letter, letter)
    run_between(project, "2040-01-01T08:00", "2040-01-01T12:00")
    assert files_in(project.root / "out") == {"all.txt": b"abc"}
    assert column(project.jobs(), "status") == ["done"] * 4


def test_a_timed_hold_keeps_the_changed_payload_and_outlasts_a_restart(project):
    flow(
        project,
        "wait: {script: wait.py, to: out}\nout: {deliver: out}",
        wait="""
            job.write_text(job.read_text() + step.now.strftime(" %H:%M"))
            if not job.get("waited"):
                job.set("waited", True)
                job.hold(7200)
            """,
    )
    submit_file(project)
    run_between(project, "2040-01-01T08:00", "2040-01-01T09:00")
    assert column(project.jobs(), "status") == ["held"]
    run_between(project, "2040-01-01T09:00", "2040-01-01T11:00")
    assert project.read("out/a.txt") == "content 08:00 10:00"


def test_a_timed_halt_keeps_the_queue_and_uses_up_no_attempt(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            job.set("attempt", step.attempt)
            if step.now.hour < 10: step.halt("the service is down", 3600)
            """,
    )
    submit(project, {}, {}, {})
    record = run_between(project, "2040-01-01T08:00", "2040-01-02")
    hours = [datetime.fromtimestamp(step.time, ZoneInfo("Europe/Berlin")).hour for step in record.steps]
    assert hours == [8, 9, 10, 10, 10]
    assert variable(project.jobs(), "attempt") == [1, 1, 1]


def test_a_halt_outlasts_a_restart_until_the_element_is_resumed(project):
    flow(project, "work: {script: work.py, parallel: 1}", work='if step.count("runs") == 1: step.halt("no licence")')
    submit(project, {}, {})
    for _ in range(2):
        assert "no licence" in project.cli("run", ".", "--until-idle").output
        assert column(project.jobs(), "status") == ["waiting", "waiting"]
    project.cli("resume", ".", "work")
    assert column(project.run(), "status") == ["done", "done"]


def test_changing_a_held_job_keeps_its_deadline(project):
    flow(
        project,
        "gather: {script: gather.py, parallel: 1}",
        gather="""
        for other in step.held_jobs():
            other.set("seen", True)
        if job.id == 1 and not job.get("waited"):
            job.set("waited", True)
            job.hold(60)
        """,
    )
    submit(project, {}, {})
    run_between(project, "2030-01-01", "2030-01-02")
    assert column(project.jobs(), "status") == ["done", "done"]
