"""One batch of steps, from the moment that it has a worker until its commit."""

import asyncio
import os
import time
from typing import TYPE_CHECKING

from stepwell.engine.queries import look_up
from stepwell.engine.settlement import Report, Settlement
from stepwell.engine.worker import GRACE_SECONDS, Worker
from stepwell.protocol import (
    BATCH_SECONDS,
    MAX_MESSAGE_LENGTH,
    Answer,
    Batch,
    Glance,
    JobRecord,
    Query,
    Results,
    StepResult,
    Ticket,
    Tidy,
)
from stepwell.reads import Reads, batch_may_go_on, left_by
from stepwell.recorder import IDLE
from stepwell.store.transaction import Transaction
from stepwell_sandbox.process import ProcessEnded

if TYPE_CHECKING:
    from stepwell.engine.script_lane import ScriptLane

_OVERDUE_SECONDS = 5 * BATCH_SECONDS
_MANY_STEPS = 16
_MAX_READS = 100_000


class BatchRun:
    def __init__(self, lane: ScriptLane, worker: Worker, jobs: list[JobRecord]) -> None:
        self._lane = lane
        self._ledger = lane.engine.ledger
        self._worker = worker
        self._jobs = jobs
        # The steps that are still ours, by position. A timer's step has no job.
        self._open: dict[int, JobRecord | None] = dict(enumerate(jobs)) if jobs else {0: None}
        self._reported = 0
        self._reads: Reads = {}
        self.has_locks = True
        self._has_turn = False
        self._has_core = False
        self._timed_out = False
        self._cancelled: int | None = None  # the position of the step that has been told to stop
        self._cut_short = False
        self._is_called_off = False
        self._deadline: asyncio.TimerHandle | None = None

    def claim_core(self) -> None:
        self._has_core = True
        self._lane.engine.free_cores -= 1

    def abandon_if_cancelled(self, is_grace_over: bool = False) -> None:
        """The step gets a timeout's grace to clean up, and is then killed."""
        job = self._open.get(position := self._worker.recorder.position)
        if not (job and self._deadline and self._ledger.is_superseded(job)):
            return
        if is_grace_over:
            self._worker.kill()
        elif self._cancelled != position:
            self._worker.cancel(position)
            self._cancelled = position
            asyncio.get_running_loop().call_later(GRACE_SECONDS, self.abandon_if_cancelled, True)

    async def run(self) -> None:
        lane, worker = self._lane, self._worker
        if lane.reaches_outside and self._jobs:
            await self._ledger.commit(self._mark_running)  # so that a crash from here on is known as an interruption
        reports: list[Report] = []
        reusable = True
        if not (self._jobs and self._ledger.is_superseded(self._jobs[0])):
            reports, reusable = await self._converse()
        settlement = Settlement(lane, reports, worker.outputs)
        if len(reports) >= _MANY_STEPS and not self._cut_short and settlement.is_plain():
            keeps_worker = self._let_go(reports, reusable)
            for _ in range(2):  # a turn for the engine and one for the next batch, which then runs while we judge
                await asyncio.sleep(0)
            await settlement.prepare()
        else:
            await settlement.prepare()
            keeps_worker = self._let_go(reports, reusable)

        def commit(changes: Transaction) -> None:
            settlement.commit(changes)
            for job in self._open.values():
                if job and not self._ledger.is_superseded(job):
                    lane.run_again(changes, job)

        only_moves_jobs = not (lane.reaches_outside or self._reads or any(each.result.extras for each in reports))
        await self._ledger.commit(commit, can_wait=only_moves_jobs)
        if keeps_worker:
            lane.release(worker, reusable and (not settlement.wants_tidying or await self._tidy()))
        if self._has_turn:
            lane.shared_turn.release()
        lane.give_back(job for job in (*self._open.values(), *(report.job for report in reports)) if job)

    def _let_go(self, reports: list[Report], reusable: bool) -> bool:
        """Free what need not wait for the commit. Return whether the worker must."""
        lane, worker = self._lane, self._worker
        if self._cut_short and reusable:  # steps that we no longer waited for may have left outputs
            self._ledger.throw_away([entry.path for entry in os.scandir(worker.outputs)])
        self._free_core()
        self._keep_only(IDLE)  # those that did not get their turn go back first, or later jobs would overtake them
        # The element's next batch must not overtake a halt, nor find files that are about to be deleted.
        if any(each.result.extras and (each.result.extras.halt or each.result.extras.tidies) for each in reports):
            return True
        if lane.keeps_order and self._reads:  # the step may yet have to run again
            return True
        lane.release(worker, reusable)
        if not (lane.reaches_outside or self._reads or self._open):  # nothing can tell, so don't wait for the disk
            lane.unlock(self)
        return False

    async def _converse(self) -> tuple[list[Report], bool]:
        """Return the reports that are left to commit, and whether the worker can go on."""
        lane, worker, loop = self._lane, self._worker, asyncio.get_running_loop()
        started = time.monotonic()
        worker.recorder.begin(IDLE)
        worker.send(
            Batch(
                lane.element.name,
                self._jobs,
                lane.engine.clock.shift,
                lane.timer_interval,
                lane.serial and lane.has_jobs(),
                lane.may_read_on,
            )
        )
        self._overdue = loop.call_later(_OVERDUE_SECONDS, self._on_overdue)
        self._set_deadline(loop.time() + (lane.timeout or 1e9) + GRACE_SECONDS)
        try:
            while isinstance(reply := await worker.receive(), Query | Glance):
                await (self._answer(reply) if isinstance(reply, Query) else self._answer_glance(reply))
            if not isinstance(reply, Results) or not reply.steps:
                raise ProcessEnded("sent a reply out of turn")
            lane.note_pace(len(reply.steps), sum(each.seconds for each in reply.steps))
            is_spent = reply.worn_out or self._is_called_off or self._timed_out or self._cancelled is not None
            return self._reports(reply.steps), not is_spent
        except ProcessEnded as ended:
            return self._casualty(ended, time.monotonic() - started), False
        finally:
            assert self._deadline
            self._overdue.cancel()
            self._deadline.cancel()
            self._deadline = None

    async def _tidy(self) -> bool:
        """Return whether the worker can go on."""
        self._worker.send(Tidy())
        try:
            async with asyncio.timeout(self._lane.timeout):
                reply = await self._worker.receive()
            trouble = reply.trouble if isinstance(reply, Tidy) else "the worker sent a reply out of turn"
        except (ProcessEnded, TimeoutError) as ended:
            trouble = f"the worker {str(ended) or 'timed out'}"
        if trouble:
            self._lane.notify("warning", f"files that were sent could not be deleted: {self._worker.mask(trouble)}")
        return not trouble

    def _reports(self, results: list[StepResult]) -> list[Report]:
        if self._reported + len(results) > max(len(self._jobs), 1):
            raise ProcessEnded("reported more steps than it was given")
        if results[1:] and not batch_may_go_on(self._reads):
            raise ProcessEnded("sent a reply out of turn")
        reports = []
        for position, result in enumerate(results, self._reported):
            if position in self._open:
                reports.append(Report(self._open.pop(position), result, self._reads or None))
            if self._reads:
                self._reads = left_by(result, self._reads)
        self._reported += len(results)
        return reports

    async def _answer_glance(self, glance: Glance) -> None:
        await self._ledger.settle()  # what this worker's last step has written may be on its way
        engine = self._lane.engine
        if glance.kind == "shared":
            self._worker.send(look_up(engine.database, self._lane.flow, "", "shared", glance.key))
            return
        if glance.kind == "facts":
            self._worker.send(Answer(engine.deployments.facts(self._lane.flow.shared_scope, glance.key)))
            return
        flow = engine.flows.get(glance.key)
        elements = [glance.element] if glance.element else list(flow.elements if flow else ())
        self._worker.send(Answer(b"%d" % engine.database.count_under_way(glance.key, elements)))

    async def _answer(self, query: Query) -> None:
        lane = self._lane
        if query.finished or not self._has_turn:
            await self._await_turn(self._reports(query.finished))
        if (question := (query.kind, query.key)) not in self._reads:
            if len(self._reads) >= _MAX_READS:
                raise ProcessEnded(f"asked more than {_MAX_READS:,} questions in one step")
            self._reads[question] = look_up(lane.engine.database, lane.flow, lane.element.name, *question)
        self._worker.send(self._reads[question])

    async def _await_turn(self, finished: list[Report]) -> None:
        """The steps before the one that asks are committed first. None of this counts against its timeout."""
        lane, loop = self._lane, asyncio.get_running_loop()
        assert self._deadline
        time_left = self._deadline.when() - loop.time()
        self._deadline.cancel()
        if finished:
            settlement = Settlement(lane, finished, self._worker.outputs)
            await settlement.prepare()
            await self._ledger.commit(settlement.commit)
            lane.give_back(report.job for report in finished if report.job)
        if not self._has_turn:
            self._free_core()
            await self._ledger.settle()  # the trail of the job's last steps may be on its way
            await lane.shared_turn.acquire()
            self._has_turn = True
        self._set_deadline(loop.time() + time_left)

    def _casualty(self, ended: ProcessEnded, seconds: float) -> list[Report]:
        """Charge the worker's end to the step that was running, and to no other."""
        lane, position = self._lane, self._worker.recorder.position
        if self._is_called_off:
            return []
        if not 0 <= position < max(len(self._jobs), 1):  # it ended before or between steps
            lane.note_lost_batch()
            if ended.from_outside or len(self._open) != 1:
                return []
            (position,) = self._open
        if position not in self._open:
            return []
        job = self._open[position]
        if self._timed_out:
            cause = f"timed out after {lane.timeout:g} s; `timeout:` sets the limit"
        else:
            cause = self._worker.mask(f"the worker {ended}")
        interrupted = ended.from_outside and not self._timed_out
        if job and interrupted and lane.may_run_again(job):
            return []
        error = f"{lane.script_name}: {cause}"[:MAX_MESSAGE_LENGTH]
        verdicts = []
        if job and interrupted:
            verdicts = [lane.interrupted(job, cause)]
        elif job:
            verdicts = [lane.router.failure(job, Ticket.of(job), error)]
        result = StepResult([], self._worker.recorder.log, seconds, error=error)
        return [Report(self._open.pop(position), result, verdicts=verdicts, final=True)]

    def _set_deadline(self, when: float) -> None:
        self._deadline = asyncio.get_running_loop().call_at(when, self._on_deadline)

    def _on_deadline(self) -> None:
        if delay := self._worker.take_delay():
            self._set_deadline(asyncio.get_running_loop().time() + delay)
            return
        self._timed_out = True
        self._worker.kill()

    def _on_overdue(self) -> None:
        """One step is slow. It must hold up neither the rest of its batch nor other elements."""
        position = self._worker.recorder.position
        if position == IDLE or self._jobs[1:]:  # a worker that is late may yet start another step
            self._overdue = asyncio.get_running_loop().call_later(_OVERDUE_SECONDS, self._on_overdue)
        if position == IDLE:
            return
        if self._reads and position > self._reported:
            # It rests on earlier steps' shared values, which cannot be committed while the worker is busy.
            self._lane.note_slow_reader()
            self._overdue.cancel()
            self._is_called_off = True
            self._worker.kill()
            return
        self.abandon_if_cancelled()
        if not self._lane.keeps_order:
            self._keep_only(position)
        self._free_core()
        if (job := self._open.get(position)) and job.status != "running":
            self._ledger.commit_later(lambda changes: self._mark_running(changes, position))

    def _keep_only(self, position: int) -> None:
        others = {each: job for each, job in self._open.items() if each != position and job and job.status != "running"}
        self._open = {each: job for each, job in self._open.items() if each not in others}
        self._cut_short |= bool(others)
        self._lane.give_back(others.values())

    def _mark_running(self, changes: Transaction, position: int = 0) -> None:
        if (job := self._open.get(position)) and not self._ledger.is_superseded(job):
            job.status = "running"
            changes.save(job)

    def _free_core(self) -> None:
        if self._has_core:
            self._has_core = False
            self._lane.engine.free_cores += 1
            self._lane.engine.attend(self._lane)
