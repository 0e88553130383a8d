"""Kills the host at every point where it touches a file, and has a consumer empty the folder before the restart."""

import os
import shutil
import subprocess
import sys
from itertools import count

import pytest

from flows import column, files_in, flow, stored_files

# Forks a host for each number that it reads, which dies just before that many file operations and commits.
DYING_HOSTS = """
import os, sys
from itertools import count
import stepwell.cli.run, stepwell.flow.native, stepwell_plugins.folders.kinds
from stepwell.cli import main
from stepwell.files import durable
from stepwell.store.transaction import Transaction

def mortal(function, calls, limit):
    def call(*arguments, **options):
        if next(calls) == limit:
            os.kill(os.getpid(), 9)
        return function(*arguments, **options)
    return call

for line in sys.stdin:
    if not os.fork():
        calls = count()
        for owner, names in ((os, "rename unlink rmdir utime"), (durable, "rename_new sync"), (Transaction, "flush")):
            for name in names.split():
                setattr(owner, name, mortal(getattr(owner, name), calls, int(line)))
        os.dup2(2, 1)
        try:
            main(["run", ".", "--until-idle"], standalone_mode=False)
        finally:
            os._exit(1 if sys.exception() else 0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
CONTENT = {"a.txt": b"a", "box/one": b"1", "box/two": b"2"}


def consume(folder):
    """Take what has been delivered, as the next program in the chain would."""
    taken = {name: content for name, content in files_in(folder).items() if not name.startswith(".")}
    for entry in folder.glob("[!.]*"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    return list(taken.items())


@pytest.mark.timeout(600)
def test_each_item_is_delivered_once_and_whole_wherever_the_host_dies(project, place):
    flow(project, f"inbox: {{watch: {place}/in, settle: 0, to: out}}\nout: {{deliver: {place}/out}}")
    project.run()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", DYING_HOSTS], cwd=project.root, **pipes) as hosts:
        for point in count():
            (place / "in/box").mkdir()
            for name, content in CONTENT.items():
                (place / "in" / name).write_bytes(content)
            print(point, file=hosts.stdin, flush=True)
            status = int(hosts.stdout.readline())
            assert status in (0, -9)
            delivered = consume(place / "out")
            jobs = project.run()
            delivered += consume(place / "out")
            assert sorted(delivered) == sorted(CONTENT.items()), f"at point {point}"
            assert column(jobs, "status") == ["done"] * 2 * (point + 1), f"at point {point}"
            assert (os.listdir(place / "in"), os.listdir(place / "out"), stored_files(project)) == ([], [], {})
            if status == 0:
                break
    assert point > 15
