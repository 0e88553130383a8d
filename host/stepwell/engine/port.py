"""Elements that run in the host: how they are driven, and what they may ask of the engine."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from stepwell.engine.lane import Lane, Trouble
from stepwell.engine.ledger import Change
from stepwell.engine.routing import Verdict
from stepwell.errors import StepwellError
from stepwell.flow.model import Arrival, Behaviour, Element, Flow
from stepwell.protocol import Effect, JobRecord, Send, Ticket
from stepwell.store.database import Database, StoreError
from stepwell.store.folder import folder_name
from stepwell.store.transaction import Transaction

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine


class Port:
    """A Behaviour's view of the engine. Use it on the event loop only; do slow file work in a thread."""

    def __init__(self, lane: BehaviourLane) -> None:
        self.flow = lane.flow
        self.element = lane.element
        self.state = lane.engine.database.folder
        self.state_id = lane.engine.database.state_id
        self.element_id = folder_name(f"{lane.flow.name}/{lane.element.name}")
        self._lane = lane
        self._ledger = lane.engine.ledger

    def now(self) -> float:
        return self._lane.engine.clock.now()

    def wake(self) -> None:
        """Have `poll` called soon."""
        self._lane.timer_due = True
        self._lane.engine.attend(self._lane)

    def warn(self, message: str) -> None:
        self._lane.notify("warning", message)

    def payload_path(self, job: JobRecord) -> str | None:
        return self._ledger.database.payload_path(job)

    def marks(self, topic: str) -> dict[bytes, bytes]:
        """What this element has remembered with `mark`."""
        return self._ledger.database.marks(topic, self.flow.name, self.element.name)

    def mark(self, changes: Transaction, topic: str, marks: Mapping[bytes, bytes | None]) -> None:
        """None removes a mark."""
        for key, value in marks.items():
            changes.mark(topic, self.flow.name, self.element.name, key, value)

    async def commit(self, change: Change) -> None:
        await self._ledger.commit(change)

    def is_cancelled(self, job: JobRecord) -> bool:
        """Certain only within a commit."""
        return self._ledger.is_superseded(job)

    @property
    def database(self) -> Database:
        """For reading."""
        return self._ledger.database

    def is_taken(self, job_id: int) -> bool:
        """Whether an element is at work on the job, so that it must not be changed."""
        return self._ledger.is_held(job_id)

    def send(self, changes: Transaction, job: JobRecord, route: str) -> None:
        """Within a commit, move a job along one of this element's routes. The route must have one target at most."""
        router, ticket = self._lane.router, Ticket.of(job)
        router.apply(changes, router.decide(job, Effect(job.id, "move", ticket, [Send(route, ticket)]), {}))

    def set_halted(self, changes: Transaction, flow: str, element: str, reason: str | None) -> None:
        """Halt an element with its group, or with no reason resume it."""
        engine = self._lane.engine
        engine.halts.set(changes, engine.flows[flow].halt_key(element), reason)

    async def admit(self, arrivals: Sequence[Arrival], also: Change | None = None) -> None:
        """Make jobs and send them along `success`, in one commit with `also`."""
        verdicts = []
        for name, file, reference, variables, origin in arrivals:
            job = JobRecord(0, self.flow.name, self.element.name, name=name, reference=reference, variables=variables)
            verdicts.append(self._lane.router.passing(job, "arrived", file))
            verdicts[-1].origin = origin
        await self._route(verdicts, also)

    async def pass_on(self, jobs: Sequence[JobRecord]) -> None:
        await self._route([self._lane.router.passing(job, "success") for job in jobs], None)

    async def fail(self, job: JobRecord, error: str) -> None:
        await self._route([self._lane.router.failure(job, Ticket.of(job), error)], None)

    def finish(self, changes: Transaction, job: JobRecord, outcome: str, detail: str | None = None) -> None:
        """End a job and delete what is left of its payload. What has been done outranks a late cancel."""
        if self.is_cancelled(job):
            job = changes.database.job(job.id) or job
        changes.give_payload(job, None)
        changes.give_attachments(job, "")
        job.status = "done"
        changes.record(job, self.element.name, outcome, detail=detail)

    async def _route(self, verdicts: list[Verdict], also: Change | None) -> None:
        router = self._lane.router
        copies = self.state.new_staging_path() if router.needs_copies(verdicts) else None
        if copies:
            try:
                await asyncio.to_thread(router.make_copies, verdicts, copies)
            except OSError:
                self._ledger.throw_away([copies])
                raise

        def change(changes: Transaction) -> None:
            for verdict in verdicts:
                if not self.is_cancelled(verdict.job):
                    router.apply(changes, verdict)
            if copies:
                changes.discard(copies)
            if also:
                also(changes)

        await self.commit(change)


class BehaviourLane(Lane):
    def __init__(self, engine: Engine, flow: Flow, element: Element, behaviour: Behaviour) -> None:
        super().__init__(engine, flow, element)
        self.timer_due = True
        self.behaviour = behaviour
        self._port = Port(self)
        self._polling = self._handling = False
        self._poll_trouble, self._job_trouble = Trouble(self, "intake"), Trouble(self, "jobs")
        self._has_started = False

    @property
    def is_quiet(self) -> bool:
        return not (self._polling or self._handling)

    @property
    def watches_ends(self) -> bool:
        return type(self.behaviour).left is not Behaviour.left

    def jobs_left(self, jobs: list[JobRecord]) -> None:
        self.behaviour.left(jobs, self._port)

    async def start(self) -> None:
        try:
            await self._start_once()
        except (OSError, StepwellError) as error:
            _report(error, self._poll_trouble.suffer)

    async def _start_once(self) -> None:
        if not self._has_started:
            await self.behaviour.start(self._port)
            self._has_started = True

    def start_work(self) -> bool:
        if self.timer_due and not (self._polling or self._poll_trouble.pausing):
            self.timer_due, self._polling = False, True
            self.engine.spawn(self._poll())
            return True
        if self.may_have_jobs and self._has_started and not (self._handling or self._job_trouble.pausing):
            if jobs := self.take(self.behaviour.batch_size):
                self._handling = True
                self.engine.spawn(self._handle(jobs))
            return bool(jobs)
        return False

    async def _poll(self) -> None:
        self.expects_jobs = False
        self.alarm = math.inf
        try:
            await self._start_once()
            if again := await self.behaviour.poll(self._port):
                self.expects_jobs = again.expects_jobs
                self.set_alarm(again.time, again.can_wait)
            self._poll_trouble.recover()
        except (OSError, StepwellError) as error:
            self.timer_due = True
            _report(error, self._poll_trouble.suffer)
        self._polling = False
        self.engine.attend(self)

    async def _handle(self, jobs: list[JobRecord]) -> None:
        try:
            await self.behaviour.handle(jobs, self._port)
            self._job_trouble.recover()
        except (OSError, StepwellError) as error:
            _report(error, self._job_trouble.suffer)
        self._handling = False
        self.give_back(jobs)

    def close(self) -> None:
        super().close()
        self.behaviour.close()


def _report(error: Exception, suffer: Callable[[str], None]) -> None:
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, OSError) and error.filename:
        suffer(f"{error.filename2 or error.filename}: {error.strerror}")
    else:
        suffer(str(error))
