"""What loaders can ask of the engine, though `flow.yaml` has no key for it."""

from datetime import datetime

from flows import column, files_in, flow, run_between, submit, variable
from stepwell.flow.model import LockUse, Overrides, Region

DAY = "2040-01-01T00:00Z", "2040-01-02T00:00Z"
MIDNIGHT = datetime.fromisoformat(DAY[0]).timestamp()


def timeline(record):
    return [(round((step.time - MIDNIGHT) / 3600), step.element, step.job.id) for step in record.steps]


def chain(project, *names, body="pass"):
    targets = [f", to: {name}" for name in names[1:]] + [""]
    lines = (f"{name}: {{script: work.py, parallel: 1{to}}}" for name, to in zip(names, targets, strict=True))
    flow(project, "\n".join(lines), work=body)


def test_a_delay_and_opening_hours(project):
    chain(project, "a", "b", "c")
    submit(project, {})
    changes = {"b": {"delay": 7200}, "c": {"hours": lambda now: max(now, MIDNIGHT + 9 * 3600)}}
    assert timeline(run_between(project, *DAY, changes)) == [(0, "a", 1), (2, "b", 1), (9, "c", 1)]


def test_an_element_that_holds_runs_a_job_once_it_is_retried(project):
    chain(project, "a", "b")
    submit(project, {}, {})
    run_between(project, *DAY, {"b": {"holds": True}})
    project.cli("retry", ".", 2)
    run_between(project, *DAY, {"b": {"holds": True}})
    assert column(project.jobs(), "status") == ["held", "done"]


def test_a_region_admits_as_many_jobs_as_its_lock_has_room_for_even_across_a_restart(project):
    chain(project, "gate", "inside", "after", body='if job.id == 1 and step.element == "inside": job.fail("no")')
    submit(project, *[{}] * 5)
    changes = {"gate": {"guards": (Region(LockUse("two", 1, 2), ("inside",)),)}, "inside": {"delay": 3600}}
    steps = timeline(run_between(project, DAY[0], "2040-01-01T00:30Z", changes))
    steps += timeline(run_between(project, "2040-01-01T00:20Z", DAY[1], changes))
    assert [(hour, job) for hour, element, job in steps if element == "gate"] == [
        (0, 1),
        (0, 2),
        (1, 3),
        (1, 4),
        (2, 5),
    ]
    assert column(project.jobs(), "status") == ["failed", *["done"] * 4]


def test_the_elements_of_a_group_halt_together(project):
    chain(project, "a", "b", body='if step.element == "a": job.send(); step.halt("rest", 3600)')
    submit(project, {})
    assert timeline(run_between(project, *DAY, {name: {"group": "both"} for name in "ab"})) == [
        (0, "a", 1),
        (1, "b", 1),
    ]


def test_a_rehearsal_changes_nothing_outside_and_says_what_it_has_assumed(project):
    outside = project.write("../outside/file", "old").parent
    flow(
        project,
        f"work: {{script: work.py, allow: {{write: {outside}, net: true, exec: true}}}}",
        work=f"""
            job.set("read", step.read_text("{outside}/file"))
            if job.id == 2: step.write_text("{outside}/file", "new")
            if job.id == 3: import socket; socket.socket()
            if job.id == 4: import subprocess; subprocess.run("true")
            if job.id == 5: 1 / 0
            if job.id == 6: step.write_text("{outside}-never-granted", "new")
            """,
    )
    submit(project, *[{}] * 6)
    steps = sorted(run_between(project, *DAY, overrides=Overrides(rehearsal=True)).steps, key=lambda step: step.job.id)
    expected = [("success", False), *[("success", True)] * 3, *[("failed", False)] * 2]
    assert [(step.outcome, bool(step.assumed)) for step in steps] == expected
    assert (variable(project.jobs(), "read"), files_in(outside)) == (["old"] * 6, {"file": b"old"})
