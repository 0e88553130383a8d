"""The warden must not disturb programs whose children start and end while it looks."""

import os

import pytest

from flows import column, flow, submit
from project import messages


def test_pipelines_of_sh(project):
    project.write("pipes.sh", "#!/bin/sh -e\nfor n in $(seq 300); do echo a | : | : | : | cat; done; echo done")
    assert messages(project.succeed("pipes.sh")) == ["done"]


def test_orphans_that_have_ended_do_not_use_up_the_limit(project):
    project.write("orphans.sh", "#!/bin/sh -e\nfor n in $(seq 400); do (: &); done; echo done")
    assert messages(project.succeed("orphans.sh")) == ["done"]


def test_sh_signals_an_orphan_while_other_children_end(project):
    orphan = "sh -c 'sleep 9 >/dev/null & echo $!' | { read id; : & kill $id; }"
    project.write("kills.sh", f"#!/bin/sh -e\nfor n in $(seq 300); do {orphan}; done; echo done")
    assert messages(project.succeed("kills.sh")) == ["done"]


def test_a_refused_signal_says_why(project):
    project.write("outside.sh", f"kill -0 {os.getpid()}")
    assert "kill: Operation not permitted" in project.attempt("outside.sh")["error"]


def test_sh_signals_a_group_whose_leader_has_ended(project):
    project.write("group.sh", "group=$(setsid sh -c 'sleep 9 >/dev/null & echo $$')\nkill -- -$group && echo done")
    assert messages(project.succeed("group.sh")) == ["done"]


def test_a_childs_end_interrupts_a_read_in_python(project):
    source = """
        import os, signal, subprocess

        def run(job, step):
            reading, writing = os.pipe()
            signal.signal(signal.SIGCHLD, lambda *_: os.write(writing, b"ended"))
            with subprocess.Popen(["sleep", "0.1"]):
                print(os.read(reading, 5).decode())
        """
    project.write("work.py", source)
    assert messages(project.succeed("work.py", "--library", "signal", "--allow-exec", "sleep")) == ["ended"]


@pytest.mark.parametrize(
    "starting",
    [
        "subprocess.run(['true'])",
        "os.waitpid(os.fork() or time.sleep(0.1) or os.execv('/bin/true', ['true']), 0)",
    ],
)
def test_a_parents_memory_counts_once(project, starting):
    body = f"table, end = b'x' * (150 << 20), time.time() + 2.2\nwhile time.time() < end: {starting}"
    flow(project, "work: {script: work.py, memory: 256MiB, allow: {exec: true}}", work=f"import subprocess\n{body}")
    submit(project, {})
    assert column(project.run(), "error") == [None]


def test_the_memory_of_children_adds_up(project):
    body = "os.fork(); table = b'x' * (150 << 20); time.sleep(20)"
    flow(project, "work: {script: work.py, memory: 256MiB, allow: {exec: true}}", work=body)
    submit(project, {})
    assert "memory limit of 256 MiB" in project.run()[0]["error"]


def test_a_handler_for_children_still_runs(project):
    project.write("trap.sh", "#!/bin/bash\ntrap 'echo ended' CHLD\nset -m\n/bin/true &\nwait")
    assert "ended" in messages(project.succeed("trap.sh"))
