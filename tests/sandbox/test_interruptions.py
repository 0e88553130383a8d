"""A call that waits for the warden must not fail because a child ends meanwhile."""

import pytest

from project import messages

ENDING_CHILDREN = """
    import os, signal

    def run(job, step):
        signal.signal(signal.SIGCHLD, lambda *_: None)  # Python asks for no restart, like dash
        open("file", "w").close()
        for _ in range(100):
            if not (child := os.fork()):
                os.kill(os.getpid(), 9)
            while not os.waitpid(child, os.WNOHANG)[0]:
                CALL
    """


def test_pipelines_of_sh(project):
    project.write("pipes.sh", "#!/bin/sh -e\nfor n in $(seq 300); do echo a | : | : | : | cat; done; echo done")
    assert messages(project.succeed("pipes.sh")) == ["done"]


@pytest.mark.parametrize("call", ["os.chmod('file', 0o600)", "os.kill(os.getpid(), 0)"])
def test_other_calls(project, call):
    project.write("work.py", ENDING_CHILDREN.replace("CALL", call))
    project.succeed("work.py", "--library", "signal", "--allow-exec", "true")


def test_a_handler_for_children_still_runs(project):
    project.write("trap.sh", "#!/bin/bash\ntrap 'echo ended' CHLD\nset -m\n/bin/true &\nwait")
    assert "ended" in messages(project.succeed("trap.sh"))
