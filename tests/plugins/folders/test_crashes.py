"""Kills the host after each change that it makes to a file or the database.

A consumer empties the folder before the restart. A sync is no such change, since a kill undoes nothing: see
`test_sync_order.py` for those.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from flows import column, files_in, flow, stored_files, submit_file

# Forks a host for each number that it reads, which dies just after that many changes.
DYING_HOSTS = """
import os, sys
from contextlib import contextmanager
from itertools import count
import stepwell.cli.run, stepwell.flow.native, stepwell_plugins.folders.kinds
from stepwell.cli import main
from stepwell.files import durable
from stepwell.store.database import Database

def mortal(function, is_change=lambda *_: True):
    def call(*arguments, **options):
        result = function(*arguments, **options)
        if is_change(*arguments) and next(changes) == int(line):
            os.kill(os.getpid(), 9)
        return result
    return call

def ending(write_lock):
    @contextmanager
    def commit(database):
        before = database.connection.total_changes
        with write_lock(database) as given:
            yield given
        mortal(bool, bool)(database.connection.total_changes - before)
    return commit

for name in "rename replace link unlink mkdir rmdir chmod utime".split():
    setattr(os, name, mortal(getattr(os, name)))
os.open = mortal(os.open, lambda path, flags, *_: flags & os.O_CREAT)
durable.rename_new = mortal(durable.rename_new)
Database.write_lock = ending(Database.write_lock)
line, changes = "-1", count()

for line in sys.stdin:
    if not os.fork():
        changes = count()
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


@contextmanager
def dying_hosts(project):
    """Yields a function that runs a host up to a point, and returns whether it finished before that."""

    def finishes(point):
        print(point, file=hosts.stdin, flush=True)
        status = int(hosts.stdout.readline())
        assert status in (0, -9)
        return status == 0

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", DYING_HOSTS], cwd=project.root, **pipes) as hosts:
        yield finishes


@pytest.mark.timeout(600)
def test_each_item_is_delivered_once_and_whole_wherever_the_host_dies(project, place):
    flow(project, f"inbox: {{watch: {place}/in, settle: 0, to: out}}\nout: {{deliver: {place}/out}}")
    project.run()
    with dying_hosts(project) as finishes:
        for point in count():
            (place / "in/box").mkdir()
            for name, content in CONTENT.items():
                (place / "in" / name).write_bytes(content)
            finished = finishes(point)
            delivered = consume(place / "out")
            jobs = project.run()
            delivered += consume(place / "out")
            assert sorted(delivered) == sorted(CONTENT.items()), f"at point {point}"
            assert column(jobs, "status") == ["done"] * 2 * (point + 1), f"at point {point}"
            assert (os.listdir(place / "in"), os.listdir(place / "out"), stored_files(project)) == ([], [], {})
            if finished:
                break
    print(f"crashed at {point} points")
    assert point > 10


@pytest.mark.timeout(600)
def test_a_step_is_committed_whole_and_cleaned_up_wherever_the_host_dies(project):
    """The step replaces its payload, attaches a dataset, counts and splits. Each point costs two workers."""
    flow(
        project,
        "work: {script: work.py, parallel: 1, to: out}\nout: {deliver: out}",
        work="""
        job.write_text(job.read_text() + str(step.count("runs")))
        dataset = job.create_dataset("Opaque")
        step.write_text(dataset.path, "about it")
        job.set_dataset("note", dataset)
        job.send(name="one")
        job.send(name="two")
        """,
    )
    with dying_hosts(project) as finishes:
        for number, point in enumerate(count(), 1):
            submit_file(project, "a", "run ")
            finished = finishes(point)
            delivered = consume(project.root / "out")
            assert column(project.run(), "status") == ["done"] * 2 * number, f"at point {point}"
            delivered += consume(project.root / "out")
            assert sorted(delivered) == [(name, b"run %d" % number) for name in ("one", "two")], f"at point {point}"
            assert (project.names("out"), stored_files(project)) == ([], {}), f"at point {point}"
            if finished:
                break
    print(f"crashed at {point} points")
    assert point > 10
