"""Trouble with a real, small file system. `test_trouble.py` runs each function in a mount namespace of its own."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

from flows import column, files_in, flow, stored_files
from project import Project

PAGE = 4096
CONTENT = b"0123456789" * 2000


def mount(folder, options="size=2m"):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
    return folder


def fill(disk, but=0):
    (filler := disk / "filler").write_bytes(bytes(max(0, os.statvfs(disk).f_bavail - but) * PAGE))
    return filler


def output_of_run(project, codes=(0,)):
    return project.cli("run", ".", "--until-idle", codes=codes).output


def full_state_disk(project):
    """With ever more room, so that the disk runs out at ever later points of a job's way."""
    state = mount(project.root / ".stepwell")
    flow(
        project,
        """
        inbox: {watch: in, settle: 0, to: work}
        work: {script: work.py, to: {success: out, error: rejected}}
        out: {deliver: out}
        rejected: {deliver: rejected}
        """,
        work="job.write_text(job.read_text() * 2)",
    )
    project.run()
    for room in count(0, 3 if os.environ.get("EVERY_CRASH") else 27):
        project.write("in/a", CONTENT)
        filler = fill(state, but=room)
        said = output_of_run(project, codes=(0, 2))
        filler.unlink()
        got_through = project.names("out") == ["a"]
        assert got_through or "No space left" in said or "disk is full" in said, (room, said)
        if (last := project.run()[-1])["status"] == "failed":
            assert "make room" in last["error"], (room, last)
            project.cli("retry", ".", last["id"])
            project.run()
        assert set(column(project.jobs(), "status")) == {"done"}, (room, said)
        assert files_in(project.root / "out") == {"a": CONTENT * 2}, (room, said)
        assert (project.names("in"), stored_files(project)) == ([], {}), room
        (project.root / "out/a").unlink()
        if got_through:
            break
    assert room > 0


def full_or_read_only_folders(project):
    disk = mount(project.root / "disk")
    flow(project, "inbox: {watch: disk/in, settle: 0, to: out}\nout: {deliver: disk/out}")
    project.run()

    project.write("disk/in/a", CONTENT)
    mount(disk, "remount,ro")
    for _ in range(2):  # its copy is a job, and the original must not become another
        said = output_of_run(project)
        assert f"'a' is left in {disk}/in: Read-only file system" in said, said
        assert f"{disk}/out" in said, said
        assert column(project.jobs(), "status") == ["waiting"]

    mount(disk, "remount,rw")
    project.cli("cancel", ".", 1)
    project.run()
    project.cli("retry", ".", 1)
    filler = fill(disk, but=2)
    said = output_of_run(project)
    assert "No space left on device" in said, said
    assert f"{disk}/out" in said, said
    assert (column(project.jobs(), "status"), project.names("disk/out")) == (["waiting"], [])

    filler.unlink()
    assert column(project.run(), "status") == ["done"]
    assert (files_in(disk), stored_files(project)) == ({"out/a": CONTENT}, {})


def read_only_state_disk(project):
    state = mount(project.root / ".stepwell")
    flow(project, "out: {deliver: out}")
    project.cli("submit", ".", project.write("a", CONTENT))
    mount(state, "remount,ro")
    for command in (["run", ".", "--until-idle"], ["submit", ".", "a"], ["cancel", ".", 1]):
        assert "cannot use the state folder" in project.refusal(*command)
    mount(state, "remount,rw")
    assert column(project.run(), "status") == ["done"]
    assert files_in(project.root / "out") == {"a": CONTENT}


if __name__ == "__main__":
    globals()[sys.argv[1]](Project(Path(sys.argv[2])))
