import pytest

from flows import flow
from stepwell.errors import StepwellError


def test_one_step_with_everything(stepwell, project):
    rates = project.write("../rates/vat", "19")
    monitor = project.write("m.js", "function before() { console.log(new Date().getHours()); }")
    script = project.write(
        "s.py",
        """
        def run(job, step):
            job.set("sum", job.get("n") + int(step.read_text(step.argument("file"))) + len(step.secret("token")))
            job.write_text(job.read_text() + step.now.strftime("%z"))
            job.send("anywhere")
        """,
    )
    result = stepwell.run(
        script,
        stepwell.file("a.txt", "ü\r\n"),
        variables={"n": 1},
        args={"file": rates},
        secrets={"token": "abc"},
        before=str(monitor),
        at="2030-01-01T09:00",
        timezone="Asia/Tokyo",
        allow={"read": rates},
    )
    assert (result.outcome, result.variables["sum"], result.messages) == ("success", 23, ["9"])
    assert [(each.route, each.name, each.text) for each in result.outputs] == [("anywhere", "a.txt", "ü\r\n+0900")]


def test_the_sandbox_is_real(stepwell, project):
    script = project.write("s.py", f"def run(job, step): open('{project.write('../private', '')}')")
    assert "the sandbox refused" in stepwell.run(script).error


def test_retries_fire_at_their_times(stepwell, project):
    flow(
        project,
        "inbox: {watch: in, to: s}\ns: {script: s.py, retry: {times: 2, delay: 1h}, to: out}\nout: {deliver: out}",
        s="print(step.now.strftime('%H:%M')); assert step.attempt == 3 or job.get('lucky')",
    )
    project.write("in/real.txt", "a real job")
    running = stepwell.flow(project.root, at="2030-01-01T09:00")
    assert running.submit(stepwell.file("a.txt", "a")).status == "waiting"
    running.advance("119m")
    assert running.submit(stepwell.file("b.txt", "b"), variables={"lucky": True}).status == "done"
    running.advance_to("2030-01-01T11:00")
    assert running.job(1).messages == ["09:00", "10:00", "11:00"]
    assert [each.text for each in running.delivered("out")] == ["b", "a"]
    assert (project.names("."), project.names("in")) == (["flow.yaml", "in", "s.py"], ["real.txt"])
    with pytest.raises(ValueError, match="cannot go back"):
        running.advance_to("2029-01-01")


def test_schedules_start_and_workers_last(stepwell, project):
    flow(project, "daily: {schedule: '0 6 * * *', to: s}\ns: {script: s.js, parallel: 1, args: {add: 1}}")
    project.write(
        "s.js",
        "let n = 0; function run(job, step) { job.set('n', [n += step.argument('add'), new Date().getDate()]); }",
    )
    running = stepwell.flow(project.root, at="2030-01-01", args={"s": {"add": 10}})
    for _ in range(3):
        running.advance("1d")
    assert [job.variables["n"] for job in running.jobs] == [[10, 1], [20, 2], [30, 3]]


def test_a_failed_job_can_be_retried(stepwell, project):
    flow(project, "s: {script: s.py, secrets: {t: {env: UNSET}}}", s="assert job.error; print(len(step.secret('t')))")
    running = stepwell.flow(project.root, secrets={"t": "abcd"})
    assert running.submit().status == "failed"
    assert running.retry(1).messages == ["4"]
    with pytest.raises(LookupError, match="no element 'z'"):
        running.delivered("z")


def test_a_flow_that_does_not_load_raises(stepwell, project):
    flow(project, "s: {script: s.py}", s="def (")
    with pytest.raises(StepwellError, match=r"s\.py:3: SyntaxError"):
        stepwell.flow(project.root)


def test_a_job_folder_is_written_from_a_mapping(stepwell, project):
    script = project.write("s.py", "def run(job, step): job.send(path=job.path + '/art/a.pdf', name=job.name + '.pdf')")
    (sent,) = stepwell.run(script, stepwell.folder("order", {"ticket.xml": "<a/>", "art/a.pdf": b"%PDF"})).outputs
    assert (sent.name, sent.text) == ("order.pdf", "%PDF")


@pytest.mark.parametrize("is_there", [True, False])
def test_scripts_may_read_a_hot_folder_that_leaves_its_files(stepwell, project, is_there):
    elements = "inbox: {watch: in, leave: true, to: s}\ns: {script: s.py}"
    flow(project, elements, s="job.set('text', job.get('file') and step.read_text(job.get('file')))")
    file = str(project.write("in/a.txt", "a")) if is_there else None
    job = stepwell.flow(project.root).submit(variables={"file": file})
    assert (job.status, job.variables["text"]) == ("done", "a" if is_there else None)
    assert project.names("in") == ["a.txt"] * is_there


def test_a_refusal_comes_without_the_engines_frames(stepwell, project):
    flow(project, "s: {script: s.py, secrets: {a: {env: NOT_SET}}}", s="pass")
    with pytest.raises(StepwellError, match="NOT_SET") as refusal:
        stepwell.flow(project.root)
    assert [each for each in refusal.traceback if "engine" in each.path.parts] == []


def test_an_unknown_order_is_named(stepwell, project):
    flow(project, "s: {script: s.py}", s="pass")
    with pytest.raises(LookupError, match="no order 'daily'"):
        stepwell.flow(project.root).submit(order="daily")
