"""Monitors in any language around a script in any other."""

import pytest

from flows import column, flow, submit, submit_file

# Each notes its calls, and does what the variable named after it and the entry point asks for.
PYTHON = """
    def act(job, call):
        job.set("calls", job.get("calls", "") + call + " ")
        if job.get(call) == "raise":
            raise ValueError("broken")
        return job.get(call) != "no"

    def before(job, step):
        return act(job, "py.before")

    def after(job, step, ok):
        job.set("py.ok", ok)
        return act(job, "py.after")
    """
JAVASCRIPT = """
    function act(job, call) {
        job.set("calls", job.get("calls", "") + call + " ");
        if (job.get(call) == "raise") throw new Error("broken");
        return job.get(call) != "no";
    }
    function before(job, step) { return act(job, "js.before"); }
    function after(job, step, ok) { job.set("js.ok", ok); return act(job, "js.after"); }
    """
JAVA = """
    import stepwell.*;
    public class Guard implements Monitor {
        boolean act(Job job, String call) {
            job.set("calls", job.get("calls", "") + call + " ");
            if ("raise".equals(job.get(call))) throw new IllegalStateException("broken");
            return !"no".equals(job.get(call));
        }
        public boolean before(Job job, Step step) { return act(job, "java.before"); }
        public boolean after(Job job, Step step, boolean ok) { job.set("java.ok", ok); return act(job, "java.after"); }
    }
    """
BODY = 'echo "calls=${STEPWELL_VAR_calls}run" >> "$STEPWELL_SET"; exit "${STEPWELL_VAR_exit:-0}"'
ALL_BEFORE = "py.before js.before java.before "
ALL = ALL_BEFORE + "runjava.after js.after py.after "
CASES = [
    ({}, "success", ALL, None),
    ({"py.before": "no"}, "skipped", "py.before ", None),
    ({"js.before": "no"}, "skipped", "py.before js.before ", None),
    ({"java.before": "no"}, "skipped", ALL_BEFORE, None),
    ({"py.before": "raise"}, "failed", "py.before ", "guard.py:4: "),
    ({"js.before": "raise"}, "failed", "py.before js.before ", "guard.js:3: "),
    ({"java.before": "raise"}, "failed", ALL_BEFORE, "Guard.java:5: "),
    ({"js.after": "raise"}, "failed", ALL, "guard.js:3: "),
    *(({f"{language}.after": "no"}, "failed", ALL, "a monitor's `after`") for language in ("py", "js", "java")),
    ({"exit": 3}, "failed", ALL, "body.sh: exit status 3"),
]


@pytest.mark.java
def test_monitors_nest_across_languages(project):
    for name, text in {"guard.py": PYTHON, "guard.js": JAVASCRIPT, "Guard.java": JAVA, "body.sh": BODY}.items():
        project.write(name, text)
    flow(project, "work: {script: body.sh, before: [guard.py, guard.js, Guard.java], parallel: 1}")
    submit(project, *(case[0] for case in CASES))
    outcomes = {event["id"]: event["outcome"] for event in project.records("run", ".", "--until-idle")}
    jobs = project.jobs()
    found = [
        (given, outcomes[job["id"]], job["variables"]["calls"], job["error"] and job["error"][: len(error or "")])
        for job, (given, _, _, error) in zip(jobs, CASES, strict=True)
    ]
    assert found == CASES
    for job, ok in ((jobs[0], True), (jobs[-1], False)):
        assert [job["variables"][f"{language}.ok"] for language in ("py", "js", "java")] == [ok] * 3


def test_a_skipped_job_takes_the_skipped_route_or_else_success(project):
    project.write("never.js", "function before() { return false; }")
    flow(
        project,
        """
        first: {script: work.py, before: never.js, to: second}
        second: {script: work.py, before: never.js, to: {success: out, skipped: aside}}
        out: {deliver: out}
        aside: {deliver: aside}
        """,
        work='job.fail("it ran")',
    )
    submit_file(project)
    assert column(project.run(), "element") == ["aside"]
    assert project.read("aside/a.txt") == "content"


def test_a_monitor_that_takes_a_failure_back_passes_on_the_untouched_payload(project):
    project.write("forgive.js", "function after(job, step, ok) { step.getOutcome().setSucceeded(); }")
    flow(
        project,
        "work: {script: work.py, before: forgive.js, to: out}\nout: {deliver: out}",
        work='job.write_text("half"); job.send(name="half.txt"); 1 / 0',
    )
    submit_file(project)
    project.run()
    assert (project.names("out"), project.read("out/a.txt")) == (["a.txt"], "content")
