"""The host's main loop: give each element with work its turn, commit what has come back, sleep until the next thing."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from stepwell import values
from stepwell.clock import Clock, VirtualClock
from stepwell.engine.alarms import Alarms
from stepwell.engine.batch import BatchRun
from stepwell.engine.deployments import Deployments
from stepwell.engine.halts import Halts
from stepwell.engine.lane import Lane
from stepwell.engine.ledger import Ledger
from stepwell.engine.locks import Locks
from stepwell.engine.observer import Notice, Observer
from stepwell.engine.pools import Pools
from stepwell.engine.port import BehaviourLane
from stepwell.engine.regions import Regions
from stepwell.engine.script_lane import ScriptLane
from stepwell.engine.staffing import FlowRefused
from stepwell.engine.workforce import Workforce
from stepwell.flow.model import Flow, Overrides
from stepwell.plugins import Plugins
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.topics import PLANNED, PROBLEM, WORKERS
from stepwell.store.transaction import Event, Transaction

_LONGEST_SLEEP = 1.0  # the wall clock may jump

type Service = Callable[[Engine], Coroutine[Any, Any, None]]  # runs on the engine's loop from its start to its stop


class Engine:
    def __init__(
        self,
        flows: Iterable[Flow],
        database: Database,
        plugins: Plugins,
        overrides: Overrides | None = None,
        clock: Clock | None = None,
        observer: Observer | None = None,
        services: Sequence[Service] = (),
        pools: Pools | None = None,  # with none, as in `try`, the elements of a pool run here
    ) -> None:
        self.flows = {flow.name: flow for flow in flows}
        self.database = database
        self.overrides = overrides or Overrides()
        self.clock = clock or Clock()
        self.cores = self.free_cores = os.process_cpu_count() or 1
        self.workforce = Workforce(self.cores)
        self.runs: set[BatchRun] = set()
        self.locks = Locks()
        self.regions = Regions(database)
        self._woken = asyncio.Event()
        self.ledger = Ledger(database, self.clock, self)
        self.plugins = plugins
        self.pools = pools
        self.observer = observer or Observer()
        self.deployments = Deployments(self)
        self._lanes = self.deployments.lanes
        self.halts = Halts(self._lanes.values())
        self.alarms = Alarms(self, self._lanes.values())
        self._services = services
        self._problems: dict[tuple[str, str, str], str] = {}
        self._watchers: dict[str, list[BehaviourLane]] = {}  # by flow, those that want to hear of its ended jobs
        self._wanting: dict[Lane, None] = {}  # in the order in which they have waited
        self._next_chores = 0.0
        self._has_rung = False
        self._tasks: dict[asyncio.Task[None], bool] = {}
        self._failure: BaseException | None = None
        self._stop_requests = 0

    async def run(self, until_idle: bool = False) -> None:
        """Raise FlowRefused if no flow can start. On a VirtualClock, return when its end is reached."""
        loop = asyncio.get_running_loop()
        with self.database.explaining_errors(of_files=False), ExitStack() as stack:
            with self.database.explaining_errors():
                doorbell = stack.enter_context(self.database.folder.hosting())
            loop.add_reader(doorbell, self._on_doorbell, doorbell)
            try:
                await self._start()
                await self._serve(until_idle)
            except asyncio.CancelledError:
                if not self.is_stopping:
                    raise
            finally:
                loop.remove_reader(doorbell)
                await self._close()

    def stop(self) -> None:
        """Let running steps finish, then stop. A second call stops them too."""
        self._stop_requests += 1
        self._woken.set()

    @property
    def is_stopping(self) -> bool:
        return self._stop_requests > 0

    def spawn(self, work: Coroutine[Any, Any, None], vital: bool = True) -> None:
        """The engine is not idle, and does not stop, while vital work goes on."""
        task = asyncio.create_task(work)
        self._tasks[task] = vital
        task.add_done_callback(self._on_task_done)

    def wake(self) -> None:
        self._woken.set()

    def attend(self, lane: Lane) -> None:
        self._wanting.setdefault(lane)
        self._woken.set()

    def notify(self, notice: Notice) -> None:
        self.observer.noticed(notice)

    def report(self, flow: str, element: str, problem: str | None, aspect: str = "", quietly: bool = False) -> None:
        """Say once what keeps an element or a flow from working, and keep it where `status` finds it until it heals."""
        if problem == self._problems.get(key := (flow, element, aspect)):
            return
        if problem is None:
            del self._problems[key]
        else:
            self._problems[key] = problem
        text = None if problem is None else values.as_text(problem).encode()
        self.ledger.commit_later(lambda changes: changes.mark(PROBLEM, flow, element, aspect.encode(), text))
        if not quietly:
            self.notify(Notice("error" if problem else "info", flow, element, problem or "working again"))

    def on_lanes_changed(self) -> None:
        self.regions.reset(self._lanes.values())
        self._watchers = {}
        for lane in self._lanes.values():
            if isinstance(lane, BehaviourLane) and lane.watches_ends:
                self._watchers.setdefault(lane.flow.name, []).append(lane)
        self.halts.refresh(self.database)

    async def _start(self) -> None:
        self.ledger.commit_later(self._clear_up)
        self.ledger.flush()
        if self.pools:
            await self._committing_until(asyncio.ensure_future(self.pools.open(self)))
        flows = list(self.flows.values())
        outcomes = await self._committing_until(asyncio.ensure_future(self.deployments.prepare(flows)))
        refused = [(flow, each) for flow, each in zip(flows, outcomes, strict=True) if isinstance(each, FlowRefused)]
        if refused and len(refused) == len(flows):
            raise FlowRefused([reason for _, reason in refused])
        for flow, reason in refused:
            self.report(flow.name, "", str(reason), quietly=True)
            self.observer.refused(flow, reason)
        self.deployments.activate(each for each in outcomes if not isinstance(each, FlowRefused))
        queues = self.database.queues()
        self.observer.started([each.flow for each in self.deployments.running.values()], sum(queues.values()))
        self.deployments.warn_of_stranded_jobs(queues)
        for service in self._services:
            self.spawn(service(self), vital=False)

    def _clear_up(self, changes: Transaction) -> None:
        """After the host before this one."""
        self.ledger.throw_away(self.database.folder.abandoned())
        for topic in (PLANNED, PROBLEM, WORKERS):
            for flow, element in self.database.marked(topic):
                for key in self.database.marks(topic, flow, element):
                    changes.mark(topic, flow, element, key, None)

    async def _committing_until[Result](self, work: asyncio.Future[Result]) -> Result:
        work.add_done_callback(lambda _: self._woken.set())
        while not work.done():
            await self._woken.wait()
            self._woken.clear()
            if self.is_stopping:
                work.cancel()
            if self.ledger.has_pending:
                self.ledger.flush()
        return work.result()

    async def _serve(self, until_idle: bool) -> None:
        loop = asyncio.get_running_loop()
        while self._stop_requests < 2:
            self._woken.clear()
            if self._failure:
                raise self._failure
            with self.database.explaining_errors():
                if time.monotonic() >= self._next_chores:
                    self._next_chores = time.monotonic() + _LONGEST_SLEEP
                    self._has_rung = True  # a command may die before it rings
                    self.workforce.trim(self.deployments.crews)
                if self._has_rung:
                    self._has_rung = False
                    self.ledger.look_outside()
                if self.deployments.is_handing_over:
                    self.deployments.hand_over()
                if not self.is_stopping:
                    self.alarms.ring()
                    self._dispatch()
            if self.ledger.has_pending:
                await asyncio.sleep(0)  # the workers get their next batches before we wait for the disk
                self.ledger.flush()
                continue
            if not any(self._tasks.values()) and (self.is_stopping or not self._awaits_worker()):
                if self.is_stopping or (until_idle and self._is_idle()):
                    return
                if isinstance(self.clock, VirtualClock):
                    if self.clock.skip_to(self.alarms.next_planned_time):
                        continue
                    return
            wait = self.alarms.next_time - self.clock.now()
            timer = loop.call_later(_LONGEST_SLEEP if self.is_stopping else min(wait, _LONGEST_SLEEP), self._woken.set)
            await self._woken.wait()
            timer.cancel()

    def _dispatch(self) -> None:
        started = True
        while started:
            started = False
            self.locks.new_round()
            for lane in list(self._wanting):
                if not lane.wants_turn:
                    del self._wanting[lane]
                elif lane.start_work():
                    self._wanting[lane] = self._wanting.pop(lane)
                    started = True

    def _awaits_worker(self) -> bool:
        return any(crew.hiring and crew.is_awaited and not crew.workers for crew in self.deployments.crews)

    def _is_idle(self) -> bool:
        if any(lane.expects_jobs for lane in self._lanes.values()) or self.database.has_delayed_work():
            return False
        self.ledger.look_outside()
        return not self._woken.is_set()

    def carry_on(self, jobs: Sequence[JobRecord]) -> bool:
        if len(jobs) != 1 or jobs[0].status != "waiting" or jobs[0].due is not None or self.is_stopping:
            return False
        lane = self._lanes.get((jobs[0].flow, jobs[0].element))
        return isinstance(lane, ScriptLane) and lane.start_unseen()

    def on_commit(self, saved: Sequence[JobRecord], events: Sequence[Event]) -> None:
        self._attend_to({(job.flow, job.element) for job in saved if job.status == "waiting" and job.due is None})
        if self._watchers:
            self._tell_watchers(saved)
        if events:
            self.plugins.announce(events)
            self.observer.committed(events)

    def _attend_to(self, queues: Iterable[tuple[str, str]]) -> None:
        for lane in filter(None, map(self._lanes.get, queues)):
            lane.may_have_jobs = True
            self.attend(lane)

    def _tell_watchers(self, saved: Sequence[JobRecord]) -> None:
        ended: defaultdict[str, list[JobRecord]] = defaultdict(list)
        for job in {job.id: job for job in saved if job.status in ("done", "failed")}.values():
            ended[job.flow].append(job)
        for flow, jobs in ended.items():
            for lane in self._watchers.get(flow, ()):
                lane.jobs_left(jobs)

    def _on_doorbell(self, doorbell: int) -> None:
        with suppress(BlockingIOError):
            os.read(doorbell, 4096)
        self._has_rung = True
        self._woken.set()

    def on_outside_change(self) -> None:
        self.halts.refresh(self.database)
        self._attend_to(self.database.occupied_queues())
        self._woken.set()
        for run in self.runs:
            run.abandon_if_cancelled()

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            self._failure = self._failure or task.exception()
        self._woken.set()

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.ledger.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.deployments.close()
        if self.pools:
            await self.pools.close()
        # Threads that still move or delete files must end before another host may start.
        await asyncio.get_running_loop().shutdown_default_executor()
