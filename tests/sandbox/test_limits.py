"""A runaway script fails its own job, with the limit's name, and the next job runs."""

import pytest

from flows import column, flow, stored_files, submit
from project import messages


def runaway(project, suffix, body, settings):
    """Return the error of a job that runs `body`, between two that do nothing."""
    frames = {
        "py": "import time\ndef run(job, step):\n    if job.id != 2: return\n    BODY",
        "js": "function run(job, step) { if (job.getId() == 2) { BODY } }",
        "sh": '[ "$STEPWELL_JOB_ID" = 2 ] || exit 0\nBODY',
        "java": """public class Work implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) throws Exception { if (job.getId() == 2) { BODY } }
        }""",
    }
    project.write(f"Work.{suffix}", frames[suffix].replace("BODY", body).encode())
    flow(project, f"work: {{script: Work.{suffix}, parallel: 1, {settings}}}")
    submit(project, {}, {}, {})
    jobs = project.run()
    assert column(jobs, "status") == ["done", "failed", "done"], column(jobs, "error")
    assert stored_files(project) == {}
    return jobs[1]["error"]


def java(*values):
    return pytest.param("java", *values, marks=pytest.mark.java)


@pytest.mark.parametrize(
    ("suffix", "body"),
    [
        ("py", "print('begun')\n    while True:\n        try: time.sleep(9)\n        except BaseException: pass"),
        ("js", "console.log('begun'); for (;;) try { for (;;); } catch (error) {}"),
        ("sh", "echo begun; trap '' TERM; sleep 99 | cat"),
        java('System.out.println("begun"); while (true);'),
    ],
    ids=["py", "js", "sh", "java"],
)
def test_time(project, suffix, body):
    assert "timed out after 1 s" in runaway(project, suffix, body, "timeout: 1s")
    assert project.records("logs", ".", 2)[0]["message"] == "begun"


def test_time_also_limits_loading(project):
    project.write("work.py", "while True: pass")
    assert "timed out" in project.attempt("work.py", "--timeout", "200ms")["error"]


@pytest.mark.parametrize(
    ("suffix", "body"),
    [
        ("py", "hoard = [bytearray(b'x') * (1 << 20) for _ in range(1000)]"),
        ("js", "const hoard = []; for (let i = 0; i < 1000; i++) hoard.push(new Uint8Array(1 << 20).fill(1));"),
        ("sh", "for n in 1 2 3 4 5 6; do { head -c 60000000 /dev/zero; sleep 20; } | tail & done; wait"),
        java(
            "var hoard = new java.util.ArrayList<byte[]>(); while (hoard.size() < 1000) hoard.add(new byte[1 << 20]);"
        ),
    ],
    ids=["py", "js", "sh", "java"],
)
def test_memory(project, suffix, body):
    limit = 512 if suffix == "java" else 128
    error = runaway(project, suffix, body, f"memory: {limit}MiB")
    assert "memory" in error
    assert f"{limit} MiB" in error


def test_disk(project):
    body = "for n in range(40): step.write_text(str(n), 'x' * 500_000)\n    time.sleep(20)"
    assert "disk limit of 4 MiB" in runaway(project, "py", body, "disk: 4MiB")


def test_one_file_cannot_pass_the_disk_limit(project):
    assert "disk" in runaway(project, "py", "step.write_text('large', 'x' * 5_000_000)", "disk: 4MiB")


def test_a_quick_step_cannot_send_more_than_the_disk_limit(project):
    body = "for n in range(20): step.write_text(str(n), 'x' * 1_000_000); step.create_job().send('on', str(n))"
    project.write("Work.py", f"def run(job, step):\n    {body}")
    flow(project, "work: {script: Work.py, disk: 4MiB, to: {on: out}}\nout: {deliver: out}")
    submit(project, {})
    assert "disk limit" in str(project.run()[0]["error"])


def test_tasks(project):
    assert "fork" in runaway(project, "sh", "for n in $(seq 400); do sleep 20 & done", "timeout: 30s").lower()


def test_variables(project):
    assert "8 MiB" in runaway(project, "js", "job.set('large', 'x'.repeat(9 << 20));", "")


@pytest.mark.parametrize("body", ["yes | head -n 200000", "head -c 20000000 /dev/zero | tr '\\0' x"])
def test_a_flood_of_output_is_cut_and_fails_nothing(project, body):
    project.write("flood.sh", body)
    log = messages(project.succeed("flood.sh"))
    assert len(log) <= 10_001
    assert sum(map(len, log)) < 1_100_000
    assert "the log is cut here" in log[-1]
