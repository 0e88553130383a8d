"""More flows than workers are kept for, which all get work in the same second."""

import asyncio
import os

import pytest

from flows import flow
from project import Project, messages
from stepwell.engine import engine, workforce
from stepwell.engine.worker import LocalWorker

FLOWS = 20


@pytest.fixture
def simulate(project, monkeypatch):
    monkeypatch.setattr(engine, "_LONGEST_SLEEP", 0.001)  # so that idle workers are trimmed between two days
    for number in range(FLOWS):
        elements = "noon: {schedule: '0 12 * * *', to: work}\nwork: {script: work.py}"
        flow(Project(project.root / f"f{number}"), elements, work="print(os.getpid())")
    return lambda days: project.records("simulate", ".", "--from", "2027-01-01", "--to", f"2027-01-{days + 1:02}")


def test_a_flow_that_keeps_getting_work_keeps_its_worker(simulate):
    steps = simulate(20)
    assert len(steps) == 20 * FLOWS
    assert len({pid for step in steps for pid in messages(step)}) <= 2 * FLOWS


def test_only_a_few_workers_start_at_a_time(simulate, monkeypatch):
    starting, counts, start = set(), [], LocalWorker.start

    async def counted(worker):
        starting.add(worker)
        counts.append(len(starting))
        try:
            return await start(worker)
        finally:
            starting.remove(worker)

    monkeypatch.setattr(LocalWorker, "start", counted)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    monkeypatch.setattr(workforce, "_SLOW_START_SECONDS", 60)
    assert len(simulate(1)) == FLOWS
    assert len(counts) > FLOWS
    assert max(counts) == 2


def test_a_stop_starts_no_worker_that_still_waits_for_its_place(simulate, monkeypatch):
    late, hosts, start, on_commit = [], set(), LocalWorker.start, engine.Engine.on_commit

    def stop_after_a_step(host, saved, events):
        on_commit(host, saved, events)
        if not hosts and any(event.seconds is not None for event in events):
            hosts.add(host)
            host.stop()

    async def noted(worker):
        late.extend(hosts)
        return await start(worker)

    monkeypatch.setattr(workforce, "_IDLE_WORKERS_KEPT", 0)
    monkeypatch.setattr(engine.Engine, "on_commit", stop_after_a_step)
    monkeypatch.setattr(LocalWorker, "start", noted)
    assert simulate(1)
    assert late == []


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/a.slice/b.service", {"a.slice/b.service/memory.max": "max", "a.slice/memory.max": "1000"}),
        ("0::/", {"memory.max": "1000"}),
        ("4:memory:/docker/id\n3:cpu,cpuacct:/\n0::/", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_the_memory_of_a_control_group_counts(project, groups, limits):
    project.write("proc/self/cgroup", groups)
    assert workforce.memory_size(project.root) > 1000
    for name, limit in limits.items():
        project.write(f"sys/fs/cgroup/{name}", limit + "\n")
    assert workforce.memory_size(project.root) == 1000


def test_slow_starts_let_others_pass_and_free_their_place_once(monkeypatch):
    monkeypatch.setattr(workforce, "_SLOW_START_SECONDS", 0.01)
    force = workforce.Workforce(cores=1)

    async def start(everyone):
        async with force.starting():
            await everyone.wait()

    async def main():
        everyone = asyncio.Barrier(5)
        await asyncio.gather(*(start(everyone) for _ in range(5)))
        async with force.starting(), force.starting():
            return force._starts.locked()

    assert asyncio.run(main())
