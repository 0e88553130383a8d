import signal

from flows import column, files_in, flow, submit, variable, wait_for_statuses
from project import wait_until


def test_a_job_submitted_to_one_flow_reaches_the_host_of_its_folder(project):
    project.write("a/flow.yaml", "elements: {out: {deliver: out}}")
    with project.host():
        wait_until(lambda: "running" in project.host_log)
        project.cli("submit", "a", project.write("f", "x"))
        assert wait_until(lambda: project.names("a/out")) == ["f"]


def test_each_send_of_a_rewritten_payload_has_its_own_content(project):
    flow(
        project,
        "in: {watch: in, settle: 0, to: w}\nw: {script: w.py, to: out}\nout: {deliver: out}",
        w="""
        for n in range(200):
            job.write_text(str(n)); job.send(name=f"{n}.txt")""",
    )
    project.write("in/a", "x")
    project.run()
    assert files_in(project.root / "out") == {f"{n}.txt": str(n).encode() for n in range(200)}


def test_a_step_that_may_rerun_does_so_when_a_held_job_has_changed(project):
    flow(
        project,
        "w: {script: w.py, allow: {net: true}, rerun: true}",
        w="""
        if job.id == 1 and not job.get("h"): job.set("h", 1); return job.hold(0.3)
        for o in step.held_jobs(): o.send(); time.sleep(0.6)
        """,
    )
    submit(project, {}, {})
    assert column(project.run(), "error") == [None, None]


def test_a_hang_up_lets_the_running_step_finish(project):
    flow(project, "w: {script: w.py, allow: {net: true}}", w="time.sleep(1)")
    submit(project, {})
    with project.host() as host:
        wait_for_statuses(project, "running")
        host.send_signal(signal.SIGHUP)
        host.wait(60)
    assert column(project.run(), "error") == [None]


def test_home_holds_nothing_of_the_job_before(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
        path = os.path.expanduser("~/left")
        job.set("found", os.path.exists(path))
        step.write_text(path, "x")
        """,
    )
    submit(project, {}, {})
    assert variable(project.run(), "found") == [False, False]


def test_jobs_that_ask_for_shared_state_keep_their_order(project):
    flow(project, "w: {script: w.py, parallel: 1}", w='job.set("n", step.count("n"))')
    submit(project, *[{}] * 200)
    assert variable(project.run(), "n") == list(range(1, 201))
