"""A machine in trouble gives a clear message, and the jobs go on once it is over."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from flows import Record, column, files_in, flow, stored_files, submit_file
from stepwell.clock import Clock
from stepwell.engine.engine import Engine
from stepwell.flow.loading import load_project
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
PAGE = 4096


@pytest.mark.timeout(600)
@pytest.mark.parametrize("case", ["full_state_disk", "full_or_read_only_folders", "read_only_state_disk"])
def test_on_a_small_disk(project, case):
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"], check=False).returncode:
        pytest.skip("needs a user namespace, to mount a small disk")
    here = Path(__file__)
    command = [*OWN_MOUNTS, sys.executable, here.with_name("small_disk.py"), case, project.root]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(here.parents[2])}, check=True)


def test_whichever_page_of_the_database_is_damaged_no_payload_is_lost_and_a_copy_brings_all_back(project):
    flow(project, "out: {deliver: out}")
    submit_file(project)
    state, backup = project.root / ".stepwell", project.root.parent / "backup"
    shutil.copytree(state, backup)
    refusals = 0
    for start in range(0, (state / "jobs.db").stat().st_size, PAGE):
        with open(state / "jobs.db", "r+b") as file:
            os.pwrite(file.fileno(), b"\xa5" * PAGE, start)
        for command in (["jobs", "."], ["show", ".", 1], ["logs", ".", 1], ["run", ".", "--until-idle"]):
            result = project.cli(*command, codes=(0, 2))
            assert not result.exit_code or f"{state}: cannot use the state folder" in result.output
        refusals += bool(result.exit_code)
        assert [*stored_files(project).values(), *files_in(project.root / "out").values()] == [b"content"], start
        shutil.rmtree(project.root / "out", ignore_errors=True)
        shutil.rmtree(state)
        shutil.copytree(backup, state)
    assert refusals > 5
    assert column(project.run(), "status") == ["done"]


class JumpingClock(Clock):
    def jump(self, seconds):
        self._shift += seconds


@pytest.mark.parametrize("seconds", [-86400, 86400])
def test_a_hot_folder_works_on_when_the_clock_jumps(project, seconds):
    flow(project, "inbox: {watch: in, settle: 0.5, to: out}\nout: {deliver: out}")
    plugins, clock, record = Plugins(print), JumpingClock(), Record()

    async def jump_while_a_file_settles(engine):
        project.write("in/a", "a")
        await asyncio.sleep(0.2)
        clock.jump(seconds)
        async with asyncio.timeout(15):
            while not project.names("out"):
                await asyncio.sleep(0.02)
        engine.stop()

    flows = load_project(project.root, plugins).flows
    with closing(Database(StateFolder(project.root / ".stepwell"))) as database:
        asyncio.run(Engine(flows, database, plugins, None, clock, record, [jump_while_a_file_settles]).run())
    assert (files_in(project.root / "out"), column(project.jobs(), "status")) == ({"a": b"a"}, ["done"])
    (notice,) = record.notices
    assert notice.startswith(f"the clock has jumped {'back' if seconds < 0 else 'ahead'} by 1 day")
