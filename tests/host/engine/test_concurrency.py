"""Steps side by side: batches, crashes, timeouts, locks and shared state."""

from itertools import accumulate

import pytest

from flows import column, flow, submit, variable, wait_for_statuses
from stepwell.engine.batch import BatchRun

SPAN = 'start = time.monotonic(); time.sleep(0.05); job.set("span", [start, time.monotonic()])'
# Ends only once `count` steps are running at the same time.
MEET = """
    start = time.monotonic()
    step.write_text(f"{step.argument('folder')}/{job.id}", "")
    while len(os.listdir(step.argument("folder"))) < step.argument("count"): time.sleep(0.01)
    time.sleep(0.05)
    job.set("span", [start, time.monotonic()])
    """


def most_at_once(jobs):
    changes = sorted(change for start, end in variable(jobs, "span") for change in ((start, 1), (end, -1)))
    return max(accumulate(change for _, change in changes))


def test_a_crash_in_a_batch_is_charged_to_its_job_alone(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            job.set("runs", job.get("runs", 0) + 1)
            print("job", job.id)
            if job.id in (50, 51, 200): os.abort()
            """,
    )
    submit(project, *[{}] * 200)
    jobs = project.run()
    failed = [job for job in jobs if job["status"] != "done"]
    assert column(failed, "id") == [50, 51, 200]
    assert all(job["error"].startswith("work.py: the worker crashed") for job in failed)
    assert variable(jobs, "runs").count(1) == 197
    assert project.records("logs", ".", 50)[0]["message"] == "job 50"


def test_a_crash_takes_the_retries_and_then_the_error_route(project):
    flow(
        project,
        "work: {script: work.py, retry: 1, to: {error: out}}\nout: {deliver: out}",
        work="os.abort()",
    )
    submit(project, {})
    assert column(project.records("run", ".", "--until-idle"), "outcome") == ["retry", "failed", "delivered"]


def test_a_job_that_keeps_getting_its_worker_killed_is_set_aside(project):
    flow(project, "work: {script: work.py, parallel: 1}", work="if job.id == 1: os.kill(os.getpid(), 9)")
    submit(project, {}, {})
    first, second = project.run()
    assert (first["status"], second["status"]) == ("failed", "done")
    assert first["error"].startswith("interrupted")


def test_a_slow_job_holds_up_neither_its_batch_nor_other_elements(project):
    flow(project, "work: {script: work.py, to: more}\nmore: {script: work.py}", work="if job.id == 30: time.sleep(99)")
    submit(project, *[{}] * 100)
    with project.host():
        wait_for_statuses(project, *["done"] * 29, "running", *["done"] * 70)


def test_a_timeout_is_for_each_step_and_not_for_the_queue(project):
    flow(project, "work: {script: work.py, timeout: 500ms, parallel: 1}", work="time.sleep(9 if job.id == 8 else 0.1)")
    submit(project, *[{}] * 9)
    jobs = project.run()
    assert column(jobs, "status") == ["done"] * 7 + ["failed", "done"]
    assert "timed out after 0.5 s" in jobs[7]["error"]


@pytest.mark.parametrize("parallel", [1, 3])
def test_parallel_is_reached_and_never_passed(project, parallel):
    folder = project.root.parent / "meeting"
    folder.mkdir()
    settings = f"parallel: {parallel}, allow: {{write: [{folder}]}}, args: {{folder: {folder}, count: {parallel}}}"
    flow(project, f"work: {{script: work.py, timeout: 30s, {settings}}}", work=MEET)
    submit(project, *[{}] * 8)
    assert most_at_once(project.run()) == parallel


def test_a_lock_keeps_apart_the_steps_of_all_flows(project):
    for name, locks in (("a", "[printer, tray]"), ("b", "[tray, printer]"), ("c", "printer")):
        project.write(f"{name}/flow.yaml", f"elements: {{work: {{script: work.py, lock: {locks}, parallel: 2}}}}")
        project.write(f"{name}/work.py", f"import time\ndef run(job, step):\n    {SPAN}")
    for name in "abc" * 3:
        project.cli("submit", ".", "--flow", name)
    jobs = project.run()
    assert column(jobs, "status") == ["done"] * 9
    assert most_at_once(jobs) == 1


def test_a_crash_frees_its_lock_and_its_turn_at_the_shared_values(project):
    flow(
        project,
        "work: {script: work.py, lock: printer}",
        work='job.set("n", step.count("n"))\nif job.id == 2: os.abort()',
    )
    submit(project, {}, {}, {})
    with project.host():
        assert variable(wait_for_statuses(project, "done", "failed", "done"), "n") == [1, None, 2]


def test_a_counter_has_no_gap_and_no_double_across_workers_and_elements(project):
    flow(
        project,
        """
        start: {script: work.py, to: [a, b]}
        a: {script: work.py, parallel: 3}
        b: {script: work.py, parallel: 2, allow: {net: true}}
        """,
        work="""
            if step.element != "start" and job.id % 3:
                job.set("n", step.count("n"))
                if job.id % 5 == 0: job.fail("no")
            """,
    )
    submit(project, *[{}] * 150)
    numbers = sorted(filter(None, variable([job for job in project.run() if job["status"] == "done"], "n")))
    assert numbers == list(range(1, 161))


def test_each_held_job_is_paired_once_by_parallel_steps(project):
    flow(
        project,
        "pair: {script: pair.py, parallel: 3}",
        pair="""
            for other in step.held_jobs():
                if other.get("pair") == job.get("pair"):
                    other.set("with", job.id); job.set("with", other.id)
                    return other.send()
            job.hold()
            """,
    )
    submit(project, *({"pair": n // 2} for n in range(100)))
    jobs = project.run()
    assert column(jobs, "status") == ["done"] * 100
    assert variable(jobs, "with") == [(n ^ 1) + 1 for n in range(100)]


def test_a_failed_step_leaves_the_held_jobs_as_they_were(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            if job.id == 1: return job.hold()
            for other in step.held_jobs():
                other.set("touched", True); other.send()
            raise ValueError
            """,
    )
    submit(project, {}, {})
    assert [(job["status"], job["variables"]) for job in project.run()] == [("held", {}), ("failed", {})]


def test_until_idle_waits_for_the_worker_that_replaces_a_crashed_one(project):
    flow(project, "work: {script: work.py}")
    project.write(
        "work.py",
        """
        import os, time
        time.sleep(0.3)  # a slow start, as a JVM has
        def run(job, step):
            if job.id < 3: os.abort()
        """,
    )
    submit(project, *[{}] * 5)
    assert column(project.run(), "status") == ["failed"] * 2 + ["done"] * 3


def test_parallel_one_keeps_the_order_around_a_slow_job(project):
    flow(project, "work: {script: work.py, parallel: 1}", work="if job.id == 12: time.sleep(0.3)")
    submit(project, *[{}] * 20)
    assert column(project.records("run", ".", "--until-idle"), "id") == list(range(1, 21))


def test_a_step_that_the_host_refuses_uses_up_no_number_of_those_after_it_in_its_batch(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1, to: out}\nout: {deliver: out}",
        work="""
            job.set("n", step.count("n"))
            job.set("own", step.count(f"own {job.id % 20}") if job.id > 250 else None)
            if job.id % 37 == 0:  # only the host sees what is wrong with this
                os.symlink("/", path := job.create_path_with_name("link"))
                job.send("success", path)
            """,
    )
    submit(project, *[{}] * 330)
    done = [job for job in project.run() if job["status"] == "done"]
    assert variable(done, "n") == list(range(1, 323))
    assert sum(filter(None, variable(done, "own"))) == 18 * 10 + 2 * 6


def test_a_step_finds_the_jobs_that_counting_steps_of_its_batch_have_held(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            if step.count("n") % 50: return job.hold()
            job.set("held", [each.id for each in step.held_jobs()])
            for each in step.held_jobs(): each.send()
            """,
    )
    submit(project, *[{}] * 200)
    sets = filter(None, variable(project.run(), "held"))
    assert list(sets) == [list(range(first, first + 49)) for first in (1, 51, 101, 151)]


def test_a_slow_step_among_steps_that_count_holds_none_of_them_up(project):
    flow(project, "work: {script: work.py}", work='time.sleep(600) if job.id == 61 else job.set("n", step.count("n"))')
    submit(project, *[{}] * 200)
    with project.host():
        jobs = wait_for_statuses(project, *["done"] * 60, "running", *["done"] * 139)
    assert sorted(filter(None, variable(jobs, "n"))) == list(range(1, 200))


def test_a_slow_step_that_counts_too_runs_to_its_end_once(project, monkeypatch):
    ended = []
    reports = BatchRun._reports
    monkeypatch.setattr(BatchRun, "_reports", lambda run, results: ended.extend(results) or reports(run, results))
    flow(project, "work: {script: work.py}", work='job.set("n", step.count("n")); time.sleep(job.id == 61)')
    submit(project, *[{}] * 200)
    assert sorted(variable(project.run(), "n")) == list(range(1, 201))
    assert [each.effects[0].job for each in ended].count(61) == 1


def test_an_element_that_keeps_order_keeps_it_while_its_next_batch_runs_ahead_of_the_commit(project):
    flow(
        project,
        "first: {script: first.py, parallel: 1, to: then}\nthen: {script: then.py, parallel: 1}",
        first='job.set("at", time.monotonic())',
        then='job.set("n", step.count("n"))',
    )
    submit(project, *[{}] * 1500)
    jobs = project.run()
    assert variable(jobs, "at") == sorted(variable(jobs, "at"))
    assert variable(jobs, "n") == list(range(1, 1501))
