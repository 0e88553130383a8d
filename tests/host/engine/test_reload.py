import asyncio
import shutil
import time
from contextlib import asynccontextmanager, closing

import pytest

from stepwell import values
from stepwell.engine import reload
from stepwell.engine.engine import Engine
from stepwell.flow.loading import load_project
from stepwell.operations import NewJob, Operations
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.topics import PROBLEM


def script(version):
    return f'def run(job, step):\n    job.set("version", {version})\n'


class Live:
    def __init__(self, engine, database):
        self.engine, self.database = engine, database

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            await asyncio.sleep(0.02)
        return value

    async def reloading(self, edit, flow="project"):
        running = self.engine.deployments.running
        before = running.get(flow)
        edit()
        await self.until(lambda: running.get(flow) not in (before, None))

    def submit(self, flow="project", **variables):
        return Operations(self.database).submit(self.engine.flows[flow], [NewJob(values.pack(variables))])[0]

    async def result(self, job_id):
        await self.until(lambda: self.database.job(job_id).status in ("done", "failed"))
        job = self.database.job(job_id)
        return job.error or values.decode(job.variables)["version"]

    def problems(self):
        return {key: text.decode() for key, text in self.database.marked(PROBLEM).items()}


@asynccontextmanager
async def live(project):
    plugins, state = Plugins(pytest.fail), StateFolder(project.root / ".stepwell")
    with closing(Database(state)) as own, closing(Database(state)) as ours:
        reloader = reload.Reloader(project.root)
        engine = Engine(load_project(project.root, plugins).flows, own, plugins, services=[reloader])
        running = asyncio.create_task(engine.run())
        host = Live(engine, ours)
        await host.until(lambda: engine.deployments.running or running.done())
        try:
            yield host
        finally:
            engine.stop()
            engine.stop()
            await running


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(reload, "LOOK_SECONDS", 0.05)


def test_an_edit_takes_effect_and_a_broken_one_does_not(project):
    project.write("s.py", script(1))
    project.write("flow.yaml", "elements:\n  s: {script: s.py}\n")

    async def scenario():
        async with live(project) as host:
            assert await host.result(host.submit()) == 1
            for name, broken, line in (
                ("s.py", "def run(job:\n", "s.py:1"),
                ("flow.yaml", "elements: [\n", "flow.yaml:2"),
            ):
                good = project.read(name)
                project.write(name, broken)
                await host.until(lambda line=line: line in host.problems().get(("project", ""), ""))
                assert await host.result(host.submit()) == 1
                project.write(name, good)
                await host.until(lambda: not host.problems())
            project.write("s.py", script(2))
            while await host.result(host.submit()) != 2:
                await asyncio.sleep(0.1)

    asyncio.run(scenario())


def test_a_running_step_finishes_once_on_the_old_version(project):
    gate = project.root.parent / "gate"
    gate.mkdir()
    waiting = (
        f'    import os, time\n    while job.get("slow") and not os.path.exists("{gate}/open"): time.sleep(0.01)\n'
    )
    project.write("s.py", script(1) + waiting)
    project.write("flow.yaml", f"elements:\n  s: {{script: s.py, allow: {{read: [{gate}]}}}}\n")

    async def scenario():
        async with live(project) as host:
            slow = host.submit(slow=True)
            await host.until(lambda: host.database.job(slow).status == "running")
            project.write("s.py", script(2))
            await host.until(lambda: 'version", 2' in str(host.engine.deployments.running["project"].crews[0].roster))
            later = host.submit()
            (gate / "open").touch()
            assert (await host.result(slow), await host.result(later)) == (1, 2)
            assert [entry.outcome for entry in host.database.trail(slow)] == ["submitted", "success"]

    asyncio.run(scenario())


def test_flows_come_and_go_and_their_jobs_stay(project):
    def add(name):
        project.write(f"{name}/s.py", script(1))
        project.write(f"{name}/flow.yaml", "elements:\n  s: {script: s.py}\n")

    add("a")

    async def scenario():
        async with live(project) as host:
            await host.reloading(lambda: add("b"), "b")
            shutil.rmtree(project.root / "b")
            await host.until(lambda: "b" not in host.engine.deployments.running and ("b", "") in host.problems())
            kept = host.submit("b")
            assert await host.result(host.submit("a")) == 1
            assert host.database.job(kept).status == "waiting"
            add("b")
            assert await host.result(kept) == 1
            await host.until(lambda: not host.problems())

    asyncio.run(scenario())


def test_a_granted_folder_that_is_replaced_can_be_read_again(project):
    rates = project.root.parent / "rates"

    def publish(version):
        shutil.rmtree(rates, ignore_errors=True)
        rates.mkdir()
        (rates / "today").write_text(version)

    publish("1")
    project.write("s.py", script(f'int(step.read_text("{rates}/today"))'))
    project.write("flow.yaml", f"elements:\n  s: {{script: s.py, allow: {{read: [{rates}]}}}}\n")

    async def scenario():
        async with live(project) as host:
            assert await host.result(host.submit()) == 1
            await asyncio.sleep(0.5)
            await host.reloading(lambda: publish("2"))
            assert await host.result(host.submit()) == 2

    asyncio.run(scenario())
