"""Names that files can have and text cannot, from the hot folder through each language and to the operator."""

import base64
import os

import pytest

from consoles import console
from flows import column, files_in, flow, submit_file, wait_for_statuses

NAMES = [
    b"x" * 251 + b".pdf",
    "ü".encode() * 127,
    b"two\nlines\r.txt",
    b"M\xfcller.txt",
    b"M\xf6ller.txt",
    b"\xff" * 255,
]


def drop(project, folder):
    for number, name in enumerate(NAMES):
        project.write(f"{folder}/{os.fsdecode(name)}", str(number))


@pytest.mark.java
def test_a_script_that_names_its_output_after_its_job_keeps_the_bytes(project):
    flow(
        project,
        """
        inbox: {watch: in, settle: 0, to: python}
        python: {script: work.py, parallel: 1, to: javascript}
        javascript: {script: work.js, parallel: 1, to: java}
        java: {script: Work.java, parallel: 1, to: [out, shell]}
        shell: {script: work.sh, parallel: 1, to: stamped}
        out: {deliver: out}
        stamped: {deliver: stamped}
        """,
        work='job.write_text(job.read_text() + "p"); job.send(name=job.name)',
    )
    project.write(
        "work.js", 'function run(job) { job.writeText(job.readText() + "s"); job.send(null, null, job.getName()); }'
    )
    project.write(
        "Work.java",
        """
        import java.nio.file.*;
        public class Work implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) throws Exception {
                Files.writeString(Path.of(job.writablePath()), "j", StandardOpenOption.APPEND);
                job.send(null, null, job.getName());
            }
        }
        """,
    )
    project.write(
        "work.sh",
        """
        case "$STEPWELL_JOB_NAME" in M*) cp "$STEPWELL_JOB_PATH" "$STEPWELL_SEND/success/a-${STEPWELL_JOB_NAME%.txt}.b"
        esac
        """,
    )
    drop(project, "in")
    assert set(column(project.run(), "error")) == {None}
    contents = [b"%dpsj" % number for number in range(len(NAMES))]
    stamped = [b"a-" + name.replace(b".txt", b".b") if name.startswith(b"M") else name for name in NAMES]
    assert files_in(project.root / "out") == dict(zip(map(os.fsdecode, NAMES), contents, strict=True))
    assert files_in(project.root / "stamped") == dict(zip(map(os.fsdecode, stamped), contents, strict=True))


def exact_names(jobs):
    return sorted(
        base64.b64decode(job["name_base64"]) if "name_base64" in job else job["name"].encode() for job in jobs
    )


def test_the_commands_and_the_console_show_each_name_and_hand_out_each_file(project):
    flow(project, "work: {script: work.py, parallel: 1}", work="job.fail(job.name)")
    for number, name in enumerate(NAMES):
        submit_file(project, os.fsdecode(name), str(number))
    drop(project, "box")
    project.cli("submit", ".", "box")
    with console(project) as host:
        jobs = wait_for_statuses(project, *["failed"] * (len(NAMES) + 1))
        assert exact_names(jobs) == exact_names(host.client.jobs()) == sorted([*NAMES, b"box"])
        assert host.ask("pages/jobs").status == 200
        for number, job in enumerate(jobs[:-1]):
            assert host.ask(f"pages/job?id={job['id']}").status == 200
            assert host.ask(f"api/jobs/{job['id']}/file").data == b"%d" % number
            assert project.cli("show", ".", job["id"]).output
        inner = column(host.client.job(jobs[-1]["id"])["files"], "name")
        downloads = [host.ask(f"api/jobs/{jobs[-1]['id']}/file", fields={"name": name}).data for name in inner]
        assert sorted(downloads) == [b"%d" % number for number in range(len(NAMES))]
    table = project.cli("jobs", ".").output
    assert ("two\\nlines\\r.txt" in table, "\r" in table) == (True, False)
