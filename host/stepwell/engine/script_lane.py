"""An element whose steps run in workers."""

import asyncio
import math
import time
from collections import Counter
from typing import TYPE_CHECKING

from stepwell.engine.batch import BatchRun
from stepwell.engine.crew import Crew
from stepwell.engine.lane import Lane, Trouble
from stepwell.engine.routing import Verdict
from stepwell.engine.staffing import FlowRefused
from stepwell.engine.worker import GRACE_SECONDS, Worker
from stepwell.flow.model import Flow, LockUse, ScriptWork
from stepwell.protocol import BATCH_SECONDS, ElementSetup, JobRecord, StepResult, Ticket
from stepwell.store.transaction import Transaction

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

_LARGEST_BATCH = 512
_READING_SINGLY_SECONDS = 5.0
_LARGEST_POOL = 256
_MOST_HIRES = 8  # at a time, from a pool
_MOST_INTERRUPTIONS = 5  # then it is likely the job itself that gets its worker killed


class ScriptLane(Lane):
    def __init__(self, engine: Engine, flow: Flow, setup: ElementSetup, crew: Crew, shared_turn: asyncio.Lock) -> None:
        super().__init__(engine, flow, flow.elements[setup.name])
        work = self.element.work
        assert isinstance(work, ScriptWork)
        self.script_name = setup.script.name
        self.timeout = work.timeout
        self.disk_limit = work.limits.disk
        self.timer_interval = work.timer_interval
        self.arrives_again = setup.script.waits if work.arrive_again is None else work.arrive_again
        self._locks = (*self.element.locks, *map(LockUse, setup.script.locks))
        self.reaches_outside = crew.roster.grants.reach_outside or crew.roster.uses_data_folder
        self.reruns = not self.reaches_outside or (setup.script.rerun if work.rerun is None else work.rerun)
        self.shared_turn = shared_turn  # steps of a flow that ask for shared state go one at a time
        self.runs: set[BatchRun] = set()
        self._crew = crew
        self._takes_core = not (self.reaches_outside or crew.agency)
        by_default = _LARGEST_POOL if crew.agency else 1 if self.reaches_outside else max(2, engine.cores)
        self._parallel = self.element.parallel or by_default
        self._working = 0
        self._batch_size = 1
        self._reads_singly_until = 0.0
        self._awaits_locks = False
        self._interruptions: Counter[int] = Counter()
        self._trouble = Trouble(self, "workers")
        self._home: str | None = None  # of a serial script
        self.serial = self._first_tick_pending = self._knows_script = self._awaits_home = False
        self._learn_script()

    def _learn_script(self) -> None:
        if self._knows_script or not (loaded := self._crew.loaded.get(self.element.name)):
            return
        self._knows_script, self.serial = True, loaded.serial
        self._home = loaded.home if loaded.serial else None
        # With every route open, as in `try`, a script that can run a job is asked to do only that.
        self._first_tick_pending = loaded.has_tick and not (self.element.open_routes and loaded.has_run)
        if self._first_tick_pending:
            self.set_alarm(self.engine.clock.now() + self.timer_interval)

    @property
    def keeps_order(self) -> bool:
        """Then the finished steps of a batch must not run twice."""
        return self.serial or self._parallel == 1

    @property
    def is_quiet(self) -> bool:
        return not (self.runs or self._crew.hiring)

    def start_work(self) -> bool:
        engine, crew = self.engine, self._crew
        if self._first_tick_pending and not self.runs and not self.has_jobs():
            self.timer_due = True  # as soon as it can see the jobs that were waiting at the start
        if self._working >= self._parallel or self._trouble.pausing or self._awaits_home:
            return False
        if self._takes_core and engine.free_cores <= 0:
            return False
        worker = crew.idle_worker(self._home)
        if worker is None:
            if not self._wants_worker():
                return False
            crew.hiring += 1
            self._awaits_home = self.serial and bool(crew.workers)  # or it would move in with the one that is busy
            engine.spawn(self._hire(), vital=self._awaits_home or (crew.is_awaited and not crew.workers))
            return True
        if self._locks and not self._gets_locks():
            return False
        jobs = []
        if self.timer_due:
            self.timer_due = self._first_tick_pending = False
            self.alarm = math.inf
        elif not (jobs := self.take(1 if self.reaches_outside else self._batch_size)):
            return False
        if self._home is not None:
            crew.homes[self._home] = worker
        worker.busy = True
        self._working += 1
        engine.locks.take(self._locks)
        run = BatchRun(self, worker, jobs)
        if self._takes_core:
            run.claim_core()
        self.runs.add(run)
        engine.runs.add(run)
        engine.spawn(self._see_through(run, is_tick=not jobs))
        return True

    def start_unseen(self) -> bool:
        """For a job whose way here is not yet committed."""
        if self.reaches_outside or self._crew.agency or self.timer_due or not self._crew.idle_worker(self._home):
            return False
        self.may_have_jobs = True
        return self.wants_turn and self.start_work()

    def _gets_locks(self) -> bool:
        """Asking reserves them, so only an element with work asks. While it waits, it does not look again."""
        has_work = self._awaits_locks or self._has_work()
        self._awaits_locks = has_work and not self.engine.locks.are_free(self._locks)
        return has_work and not self._awaits_locks

    def _has_work(self) -> bool:
        return self.timer_due or self.has_jobs()

    def _wants_worker(self) -> bool:
        crew = self._crew
        if not self._knows_script:  # it may have a timer, so a worker is sought even with no job waiting
            crew.is_awaited |= self.has_jobs()
            return not crew.hiring
        crew.is_awaited = True
        if crew.hiring:
            most = min(self._parallel - self._working, _MOST_HIRES) if crew.agency and not self.serial else 1
            return crew.hiring < most and not self._locks and self._is_queued(crew.hiring + 1)
        if (self._home is not None and not crew.has_room_for(self._home)) or not self._has_work():
            return False
        return self.engine.locks.are_free(self._locks)  # or the worker would stand idle

    async def _hire(self) -> None:
        try:
            await self._crew.hire(lambda: self.state == "open" and not self.engine.is_stopping)
            self._learn_script()
            self._trouble.recover()
        except FlowRefused as error:
            self._trouble.suffer(str(error))
        finally:
            self._crew.hiring -= 1
            self._awaits_home = False
            self._crew.is_awaited = self._knows_script
            self.may_have_jobs = True
            self.engine.attend(self)

    async def _see_through(self, run: BatchRun, is_tick: bool) -> None:
        await run.run()
        self.runs.remove(run)
        self.engine.runs.remove(run)
        self.unlock(run)
        if is_tick and not self.timer_due:
            self.set_alarm(self.engine.clock.now() + self.timer_interval)

    def unlock(self, run: BatchRun) -> None:
        if run.has_locks:
            run.has_locks = False
            self.engine.locks.release(self._locks)

    def ticked(self, result: StepResult) -> None:
        """A timer's step has no job to keep its log."""
        for level, message in result.log:
            self.notify(level, message)
        self.engine.observer.ticked(self.flow.name, self.element.name, result.error)

    def release(self, worker: Worker, reusable: bool) -> None:
        """The worker can have its next batch while this one is committed."""
        self._working -= 1
        if reusable:
            self._crew.rest(worker)
        else:
            self._crew.dismiss(worker, GRACE_SECONDS if self.serial else 0)  # for a lasting script to close
        self.engine.attend(self)

    def note_pace(self, steps: int, seconds: float) -> None:
        """By the steps that were run: a batch that ends early has been read and sent for nothing."""
        fits = int(steps * BATCH_SECONDS * 0.75 / max(seconds, 1e-6))
        self._batch_size = max(1, min(fits, 4 * steps, _LARGEST_BATCH))

    @property
    def may_read_on(self) -> bool:
        return not self.serial and time.monotonic() >= self._reads_singly_until

    def note_slow_reader(self) -> None:
        """Its batch runs again, and for a while each step that reads shared values ends its batch."""
        self._reads_singly_until = time.monotonic() + _READING_SINGLY_SECONDS

    def note_lost_batch(self) -> None:
        """A worker ended and no step can be blamed. If it happens again, there will be only one to blame."""
        self._batch_size = 1

    def may_run_again(self, job: JobRecord) -> bool:
        """After its worker was killed from outside."""
        self._interruptions[job.id] += 1
        if self.reruns and self._interruptions[job.id] < _MOST_INTERRUPTIONS:
            return True
        del self._interruptions[job.id]
        return False

    def run_again(self, changes: Transaction, job: JobRecord | None) -> None:
        if job is None:
            self.timer_due = True
        elif job.status == "running":
            job.status = "waiting"
            changes.save(job)

    def interrupted(self, job: JobRecord, cause: str) -> Verdict:
        """It takes neither `retry` nor the error route: only a person can know what the step has done outside."""
        error = f"interrupted: {cause}; check what the step has done, then `stepwell retry` the job"
        return Verdict(job, "failed", Ticket.of(job), [], "failed", error=error)
