"""The host's main loop: give each element with work its turn, commit what has come back, sleep until the next thing."""

import asyncio
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from stepwell.clock import Clock, VirtualClock
from stepwell.engine import staffing
from stepwell.engine.crew import Crew
from stepwell.engine.halts import Halts
from stepwell.engine.lane import Lane, Notice
from stepwell.engine.ledger import Ledger
from stepwell.engine.locks import Locks
from stepwell.engine.port import BehaviourLane
from stepwell.engine.regions import Regions
from stepwell.engine.script_lane import ScriptLane
from stepwell.engine.staffing import FlowRefused
from stepwell.flow.model import Flow, Overrides
from stepwell.plugins import Plugins
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.transaction import Event, Transaction

Result = TypeVar("Result")

_LONGEST_SLEEP = 1.0  # the wall clock may jump
_IDLE_WORKERS_KEPT = 12
_EXTRA_WORKER_IDLE_SECONDS = 60


class Observer:
    """Whoever started the engine hears of its progress through one of these."""

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        pass

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        """One of several flows cannot start."""

    def committed(self, events: Sequence[Event]) -> None:
        pass

    def noticed(self, notice: Notice) -> None:
        pass

    def ticked(self, flow: str, element: str, error: str | None) -> None:
        if error:
            self.noticed(Notice("error", flow, element, error))


class Engine:
    def __init__(
        self,
        flows: Iterable[Flow],
        database: Database,
        plugins: Plugins,
        overrides: Overrides | None = None,
        clock: Clock | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.flows = {flow.name: flow for flow in flows}
        self.database = database
        self.overrides = overrides or Overrides()
        self.clock = clock or Clock()
        self.cores = self.free_cores = len(os.sched_getaffinity(0))
        self.locks = Locks()
        self.regions = Regions(database)
        self._woken = asyncio.Event()
        self.ledger = Ledger(database, self.clock, self._woken.set, self._on_commit, self._on_outside_change)
        self._plugins = plugins
        self.observer = observer or Observer()
        self._lanes: dict[tuple[str, str], Lane] = {}
        self.halts = Halts(self._lanes.values())
        self._shared_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._watchers: dict[str, list[BehaviourLane]] = {}  # by flow, those that want to hear of its ended jobs
        self._crews: list[Crew] = []
        self._wanting: dict[Lane, None] = {}  # in the order in which they have waited
        self._next_alarm = math.inf
        self._next_chores = 0.0
        self._tasks: dict[asyncio.Task[None], bool] = {}
        self._failure: BaseException | None = None
        self._stop_requests = 0

    async def run(self, until_idle: bool = False) -> None:
        """Raise FlowRefused if no flow can start. On a VirtualClock, return when its end is reached."""
        loop = asyncio.get_running_loop()
        with self.database.folder.hosting() as doorbell:
            loop.add_reader(doorbell, self._on_doorbell, doorbell)
            try:
                await self._start()
                await self._serve(until_idle)
            except asyncio.CancelledError:
                if not self._stop_requests:
                    raise
            finally:
                loop.remove_reader(doorbell)
                await self._close()

    def stop(self) -> None:
        """Let running steps finish, then stop. A second call stops them too."""
        self._stop_requests += 1
        self._woken.set()

    def spawn(self, work: Coroutine[Any, Any, None], vital: bool = True) -> None:
        """The engine is not idle, and does not stop, while vital work goes on."""
        task = asyncio.create_task(work)
        self._tasks[task] = vital
        task.add_done_callback(self._on_task_done)

    def attend(self, lane: Lane) -> None:
        self._wanting.setdefault(lane)
        self._woken.set()

    def note_alarm(self, when: float) -> None:
        self._next_alarm = min(self._next_alarm, when)
        self._woken.set()

    def notify(self, notice: Notice) -> None:
        self.observer.noticed(notice)

    async def _start(self) -> None:
        self._commit_now(lambda _: self.ledger.throw_away(self.database.folder.abandoned()))
        starting = asyncio.Semaphore(self.cores + 1)
        flows_started = asyncio.ensure_future(_all(self._start_flow(flow, starting) for flow in self.flows.values()))
        refusals = await self._committing_until(flows_started)
        refused = {flow: reason for flow, reason in zip(list(self.flows), refusals, strict=True) if reason}
        if refused and len(refused) == len(self.flows):
            raise FlowRefused(list(refused.values()))
        for name, reason in refused.items():
            self.observer.refused(self.flows[name], reason)
        self.regions.add(self._lanes.values())
        self._commit_now(self._recover)
        self._on_outside_change()
        queues = self.database.queues()
        running = [flow for flow in self.flows.values() if flow.name not in refused]
        self.observer.started(running, sum(queues.values()))
        for (flow, element), count in queues.items():
            if (flow, element) not in self._lanes and flow not in refused:
                way_out = "put the element back" if flow in self.flows else f"if it was renamed, set `name: {flow}`"
                self.notify(
                    Notice("warning", flow, element, f"{count} jobs wait here, but no flow has this; {way_out}")
                )

    async def _committing_until(self, work: asyncio.Future[Result]) -> Result:
        work.add_done_callback(lambda _: self._woken.set())
        while not work.done():
            await self._woken.wait()
            self._woken.clear()
            if self._stop_requests:
                work.cancel()
            if self.ledger.has_pending:
                self.ledger.flush()
        return work.result()

    async def _start_flow(self, flow: Flow, starting: asyncio.Semaphore) -> FlowRefused | None:
        async def hire(crew: Crew) -> FlowRefused | None:
            try:
                async with starting:
                    await crew.hire()
            except FlowRefused as reason:
                return reason
            self._trim_workers()
            return None

        try:
            rosters = await asyncio.to_thread(
                staffing.plan, flow, self.overrides, self._plugins, self.database.folder, self.flows.values()
            )
        except FlowRefused as reason:
            return reason
        in_host = [BehaviourLane(self, flow, flow.elements[name], each) for name, each in flow.behaviours.items()]
        for lane in in_host:
            await lane.start()
        crews = [Crew(self, roster) for roster in rosters]
        self._crews += crews
        if reasons := [reason for reason in await _all(map(hire, crews)) if reason]:
            await asyncio.gather(*(crew.close() for crew in crews))
            return FlowRefused(reasons)
        shared_turn = self._shared_turns[flow.shared_scope]
        lanes: list[Lane] = [
            ScriptLane(self, flow, setup, crew, shared_turn) for crew in crews for setup in crew.roster.elements
        ]
        self._lanes |= {(flow.name, lane.element.name): lane for lane in (*lanes, *in_host)}
        if watchers := [lane for lane in in_host if lane.watches_ends]:
            self._watchers[flow.name] = watchers
        return None

    def _recover(self, changes: Transaction) -> None:
        for job in list(self.database.jobs("running")):
            lane = self._lanes.get((job.flow, job.element))
            if isinstance(lane, ScriptLane) and lane.reruns:
                lane.run_again(changes, job)
            elif isinstance(lane, ScriptLane):
                lane.router.apply(changes, lane.interrupted(job, "the host stopped while the step ran"))
        for (flow, element), lane in self._lanes.items():
            for job in self.database.held(flow, element) if isinstance(lane, ScriptLane) and lane.arrives_again else ():
                if job.due is None:
                    job.status = "waiting"
                    changes.save(job)

    def _commit_now(self, change: Callable[[Transaction], object]) -> None:
        self.ledger.commit_later(change)
        self.ledger.flush()

    async def _serve(self, until_idle: bool) -> None:
        loop = asyncio.get_running_loop()
        while self._stop_requests < 2:
            self._woken.clear()
            if self._failure:
                raise self._failure
            with self.database.explaining_errors():
                if time.monotonic() >= self._next_chores:
                    self._next_chores = time.monotonic() + _LONGEST_SLEEP
                    self.ledger.look_outside()  # also unasked, because a command may die before it rings
                    self._trim_workers()
                if not self._stop_requests:
                    self._ring_alarms()
                    self._dispatch()
            if self.ledger.has_pending:
                await asyncio.sleep(0)  # the workers get their next batches before we wait for the disk
                self.ledger.flush()
                continue
            if not any(self._tasks.values()) and (self._stop_requests or not self._awaits_worker()):
                if self._stop_requests or (until_idle and self._is_idle()):
                    return
                if isinstance(self.clock, VirtualClock):
                    if self.clock.skip_to(self._next_planned_time()):
                        continue
                    return
            wait = min(self._next_alarm, self.ledger.next_due) - self.clock.now()
            timer = loop.call_later(
                _LONGEST_SLEEP if self._stop_requests else min(wait, _LONGEST_SLEEP), self._woken.set
            )
            await self._woken.wait()
            timer.cancel()

    def _ring_alarms(self) -> None:
        now = self.clock.now()
        if self.ledger.next_due <= now:
            self.ledger.next_due = math.inf
            self.ledger.commit_later(self._release_due_jobs)
        if self._next_alarm <= now:
            for lane in self._lanes.values():
                if lane.next_time <= now:
                    lane.ring(now)
            self._next_alarm = min((lane.next_time for lane in self._lanes.values()), default=math.inf)

    def _release_due_jobs(self, changes: Transaction) -> None:
        for job in changes.database.due_by(changes.now):
            job.status, job.due = "waiting", None
            changes.save(job)
        self.ledger.next_due = changes.database.next_due()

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
        return any(crew.hiring and not crew.workers for crew in self._crews)

    def _is_idle(self) -> bool:
        if any(lane.expects_jobs for lane in self._lanes.values()) or self.database.has_delayed_work():
            return False
        self.ledger.look_outside()
        return not self._woken.is_set()

    def _next_planned_time(self) -> float:
        times = (lane.next_planned_time for lane in self._lanes.values())
        return min([self.ledger.next_due, *times])

    def _trim_workers(self) -> None:
        spare = [(worker, crew) for crew in self._crews for worker in crew.spare_workers()]
        spare.sort(key=lambda pair: pair[0].idle_since, reverse=True)
        for rank, (worker, crew) in enumerate(spare):
            stale = len(crew.workers) > 1 and time.monotonic() - worker.idle_since > _EXTRA_WORKER_IDLE_SECONDS
            if stale or rank >= _IDLE_WORKERS_KEPT:
                crew.dismiss(worker, grace=2)

    def _on_commit(self, saved: Sequence[JobRecord], events: Sequence[Event]) -> None:
        for key in {(job.flow, job.element) for job in saved if job.status == "waiting" and job.due is None}:
            if lane := self._lanes.get(key):
                lane.may_have_jobs = True
                self.attend(lane)
        if self._watchers:
            self._tell_watchers(saved)
        if events:
            self._plugins.announce(events)
            self.observer.committed(events)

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
        self._next_chores = 0.0
        self._woken.set()

    def _on_outside_change(self) -> None:
        self.halts.refresh(self.database)
        for lane in self._lanes.values():
            lane.may_have_jobs = True
            self.attend(lane)
            if isinstance(lane, ScriptLane):
                for run in lane.runs:
                    run.abandon_if_cancelled()

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            self._failure = self._failure or task.exception()
        self._woken.set()

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(crew.close() for crew in self._crews))
        for lane in self._lanes.values():
            lane.close()
        # Threads that still move or delete files must end before another host may start.
        await asyncio.get_running_loop().shutdown_default_executor()


async def _all(work: Iterable[Coroutine[Any, Any, FlowRefused | None]]) -> list[FlowRefused | None]:
    """Like gather, but an exception waits for the others, so that no worker is left half started."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException) and not isinstance(result, FlowRefused):
            raise result
    return results  # type: ignore[return-value]
