"""Where jobs go: routes, fan-out, priorities, failures and retries."""

import pytest

from flows import column, files_in, flow, run_between, stored_files, submit, submit_file, trail, variable


def test_a_job_follows_its_routes_and_leaves_a_trail(project):
    flow(
        project,
        """
        sort: {script: sort.py, to: {success: mark, large: large}}
        mark: {script: mark.py, to: small}
        small: {deliver: small}
        large: {deliver: large}
        """,
        sort='if job.byte_count > 3: job.send("large")',
        mark='job.write_text(job.read_text() + "!")',
    )
    submit_file(project, "a.txt", "a")
    submit_file(project, "b.txt", "bbbb")
    assert [(job["element"], job["status"]) for job in project.run()] == [("small", "done"), ("large", "done")]
    assert files_in(project.root / "small") == {"a.txt": b"a!"}
    assert files_in(project.root / "large") == {"b.txt": b"bbbb"}
    assert trail(project, 1) == [
        ("sort", "submitted"),
        ("sort", "success"),
        ("mark", "success"),
        ("small", "delivered"),
    ]
    assert stored_files(project) == {}


def test_each_branch_of_a_fan_out_has_its_own_payload_and_variables(project):
    flow(
        project,
        """
        start: {script: start.py, to: [change, plain, spare]}
        change: {script: change.py, to: changed}
        changed: {deliver: changed}
        plain: {deliver: plain}
        spare: {deliver: spare}
        """,
        start='job.set("n", 1)',
        change='job.set("n", 2)\nwith open(job.path, "a") as file: file.write("!")',
    )
    submit_file(project)
    jobs = project.run()
    assert (variable(jobs, "n"), column(jobs, "parent")) == ([2, 1, 1], [None, 1, 1])
    delivered = [project.root / folder / "a.txt" for folder in ("changed", "plain", "spare")]
    assert [path.read_text() for path in delivered] == ["content!", "content", "content"]
    assert [path.stat().st_nlink for path in delivered] == [1, 1, 1]
    assert stored_files(project) == {}


def test_a_payload_with_nowhere_to_go_fails_and_is_kept(project):
    flow(project, "last: {script: last.py}", last='if job.name: job.write_text("changed")')
    submit_file(project)
    submit(project, {})
    with_payload, without = project.run()
    assert (with_payload["status"], without["status"]) == ("failed", "done")
    assert "nowhere to go" in with_payload["error"]
    assert list(stored_files(project).values()) == [b"content"]


def test_the_error_route_gets_the_untouched_payload_the_variables_and_the_cause(project):
    flow(
        project,
        """
        work: {script: work.py, to: {success: out, error: report}}
        report: {script: report.py, to: rejected}
        out: {deliver: out}
        rejected: {deliver: rejected}
        """,
        work='job.write_text("half"); job.send(); job.set("n", 1)\nraise ValueError("bad")',
        report='job.set("why", job.error)',
    )
    submit_file(project)
    (job,) = project.run()
    assert job["variables"] == {"n": 1, "why": "work.py:4: ValueError: bad"}
    assert (job["status"], job["error"]) == ("done", None)
    assert (files_in(project.root / "rejected"), project.names("out")) == ({"a.txt": b"content"}, [])


def test_higher_priorities_go_first_and_equal_ones_in_order(project):
    flow(project, "work: {script: work.py, parallel: 1}", work='job.set("turn", step.count("turn"))')
    for priority in (0, -1, 5, 0, 5):
        project.cli("submit", ".", "--priority", priority)
    assert variable(project.run(), "turn") == [3, 5, 1, 4, 2]


def test_a_job_may_loop_and_each_visit_has_its_own_key(project):
    flow(
        project,
        "work: {script: work.py, to: {again: work}}",
        work="""
            job.set("keys", [*job.get("keys", []), step.key])
            if len(job.get("keys")) < 3: job.send("again")
            """,
    )
    submit(project, {}, {})
    jobs = project.run()
    assert column(jobs, "status") == ["done", "done"]
    assert len({key for keys in variable(jobs, "keys") for key in keys}) == 6


def test_every_job_of_a_backlog_runs_each_step_once(project):
    flow(
        project,
        """
        a: {script: add.py, to: b}
        b: {script: add.py, to: [c, c2], retry: 1}
        c: {script: add.py}
        c2: {script: add.py}
        """,
        add="""
            if step.element == "b" and job.get("i") % 7 == 0 and step.attempt == 1: raise ValueError
            job.set("path", job.get("path", "") + step.element)
            """,
    )
    submit(project, *({"i": i} for i in range(2000)))
    found = sorted((job["variables"]["i"], job["variables"]["path"], job["status"]) for job in project.run())
    assert found == [(i, path, "done") for i in range(2000) for path in ("abc", "abc2")]


def test_retries_wait_their_delay_and_then_take_the_error_route(project):
    flow(
        project,
        """
        work: {script: work.py, retry: {times: 2, delay: 1h}, to: {error: report}}
        report: {script: report.py}
        """,
        work='job.set("keys", [*job.get("keys", []), step.key]); job.fail(f"attempt {step.attempt}")',
        report='job.set("why", job.error); job.set("attempt", step.attempt)',
    )
    submit(project, {})
    steps = run_between(project, "2040-01-01", "2040-01-02").steps
    assert [(step.time - steps[0].time, step.outcome) for step in steps] == [
        *((0, "retry"), (3600, "retry"), (7200, "failed"), (7200, "success"))
    ]
    variables = project.jobs()[0]["variables"]
    assert (len(set(variables["keys"])), variables["why"], variables["attempt"]) == (1, "attempt 3", 1)


def test_until_idle_waits_for_a_retry_but_not_for_a_held_job_or_a_future_start(project):
    flow(
        project,
        "work: {script: work.py, retry: {times: 1, delay: 200ms}}",
        work="""
            if job.id == 1 and step.attempt == 1: job.fail("once")
            if job.id == 2: job.hold(3600)
            if job.id == 3: step.submit(step.flow, {"late": True}, seconds=3600)
            """,
    )
    submit(project, {}, {}, {})
    assert column(project.run(), "status") == ["done", "held", "done", "waiting"]


def test_a_failed_job_can_be_retried_once_its_script_is_mended(project):
    elements = "work: {script: work.py, to: out}\nout: {deliver: out}"
    flow(project, elements, work="1 / 0")
    submit_file(project)
    assert column(project.run(), "status") == ["failed"]
    flow(project, elements, work="pass")
    project.cli("retry", ".", 1)
    assert [(job["status"], job["error"]) for job in project.run()] == [("done", None)]
    assert project.read("out/a.txt") == "content"


def test_on_failure_hears_once_of_each_final_failure_and_never_of_its_own(project):
    flow(
        project,
        "work: {script: work.py, retry: 2}\nalert: {script: work.py}",
        "on_failure: alert",
        work='job.fail("no")',
    )
    submit_file(project)
    failed, report = project.run()
    assert report["variables"] == {"job": 1, "name": "a.txt", "element": "work", "error": "no"}
    assert (failed["status"], report["status"], report["element"]) == ("failed", "failed", "alert")


def test_a_step_submits_to_another_flow_only_if_it_succeeds(project):
    project.write("first/flow.yaml", "elements: {work: {script: work.py}}")
    project.write(
        "first/work.py",
        """
        def run(job, step):
            step.submit(job.get("to"), {"from": job.id})
            if job.get("fail"): job.fail("no")
        """,
    )
    project.write("second/flow.yaml", "elements: {end: {deliver: out}}")
    for options in (["to=second"], ["to=second", "--var", "fail=yes"], ["to=secnod"]):
        project.cli("submit", ".", "--flow", "first", "--var", *options)
    jobs = project.run()
    assert [(job["flow"], job["status"]) for job in jobs] == [
        *(("first", "done"), ("first", "failed"), ("first", "failed"), ("second", "done"))
    ]
    assert "did you mean 'second'" in jobs[2]["error"]
    assert jobs[3]["variables"] == {"from": 1}


def test_jobs_at_an_element_that_was_removed_are_kept_and_reported(project):
    flow(project, "old: {script: work.py}", work="pass")
    submit(project, {})
    flow(project, "new: {script: work.py}")
    assert "project/old" in project.cli("run", ".", "--until-idle").output
    assert column(project.jobs(), "status") == ["waiting"]


def test_a_path_that_is_rewritten_after_its_only_send_does_not_go_out_changed(project):
    flow(
        project,
        "split: {script: split.py, to: out}\nout: {deliver: out}",
        split="""
        path = job.create_path_with_name("part")
        step.write_text(path, "first")
        job.send(path=path)
        step.write_text(path, "scribble")
        """,
    )
    submit(project, {})
    project.run()
    assert files_in(project.root / "out") == {"part": b"first"}


@pytest.mark.parametrize("giving_up", ['job.fail("no")', 'if step.attempt < 3: job.retry("later")'])
def test_an_attempt_that_is_made_again_leaves_no_output(project, giving_up):
    flow(
        project,
        "work: {script: work.py, retry: 2, to: {success: out, page: out}}\nout: {deliver: out}",
        work=f"""
        step.write_text("page", "x"); step.create_job().send("page", "page")
        {giving_up}
        """,
    )
    submit(project, {})
    project.run()
    assert len(project.names("out")) <= 1


def test_a_folder_that_is_written_to_after_its_send_does_not_go_out_changed(project):
    flow(
        project,
        "work: {script: work.py, to: out}\nout: {deliver: out}",
        work="""
        box = job.create_path_with_name("box", True)
        step.write_text(box + "/a", "first"); job.send(path=box); step.write_text(box + "/a", "later")
        """,
    )
    submit(project, {})
    project.run()
    assert files_in(project.root / "out") in ({}, {"box/a": b"first"})
