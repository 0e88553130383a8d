"""Decides where a job goes after a step, and writes that down. Every element's jobs pass through here."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from stepwell import names, values
from stepwell.files import durable
from stepwell.flow.model import Element, Flow
from stepwell.protocol import Effect, JobRecord, LogEntry, Status, Ticket
from stepwell.store.database import Database
from stepwell.store.transaction import Transaction


class Unroutable(ValueError):
    pass


class Exit(Struct, gc=False):
    route: str
    target: str | None  # None: the job ends
    ticket: Ticket
    name: bytes
    file: str | None


class Verdict(Struct, gc=False):
    job: JobRecord
    outcome: str
    ticket: Ticket
    exits: list[Exit] = []
    stays: Status | None = None  # None: the first exit takes the job itself, and with none it is done
    delay: float | None = None
    error: str | None = None
    file: str | None = None  # the new payload of a job that stays
    origin: str | None = None  # of a new job
    uses_attempt: bool = False


class Router:
    """The routes of one element."""

    def __init__(self, flow: Flow, element: Element, database: Database, now: Callable[[], float]) -> None:
        self._now = now
        self._flow = flow
        self._element = element
        self._database = database

    def decide(self, job: JobRecord, effect: Effect, outputs: Mapping[int, str], skipped: bool = False) -> Verdict:
        """Raise Unroutable if a send has nowhere to go."""
        if effect.fate == "fail":
            return self.failure(job, effect.ticket, effect.error or "failed")
        if effect.fate == "retry":
            return Verdict(
                job, "retry", effect.ticket, [], "waiting", effect.delay, effect.error or "failed", uses_attempt=True
            )
        stored = self._database.payload_path(job)
        exits: list[Exit] = []
        for send in effect.sends:
            file = stored if send.output is None else outputs[send.output]
            name = job.name if send.name is None else names.check(send.name)
            exits += self._exits(send.route, send.ticket, name, file, send.target)
        if effect.fate == "move":
            return Verdict(job, "skipped" if skipped else "success", effect.ticket, exits)
        changed = None if effect.output is None else outputs[effect.output]
        if effect.fate == "stay":
            return Verdict(job, "retry", effect.ticket, exits, "waiting", error=effect.error, file=changed)
        delay = effect.delay if effect.fate == "hold" or job.due is None else max(job.due - self._now(), 0)
        return Verdict(job, "held", effect.ticket, exits, "held", delay, file=changed)

    def passing(self, job: JobRecord, outcome: str, file: str | None = None) -> Verdict:
        """Send a job along `success` as it is, or with a first payload."""
        ticket = Ticket.of(job)
        try:
            exits = self._exits("success", ticket, job.name, file or self._database.payload_path(job))
        except Unroutable as error:
            return Verdict(job, "failed", ticket, [], "failed", error=str(error), file=file)
        return Verdict(job, outcome, ticket, exits, error=job.error)

    def failure(self, job: JobRecord, ticket: Ticket, error: str) -> Verdict:
        retry = self._element.retry
        if job.id and job.attempt <= retry.times:
            return Verdict(job, "retry", ticket, [], "waiting", retry.delay, error, uses_attempt=True)
        if targets := self._element.on_error:
            exits = [Exit("error", target, ticket, job.name, self._database.payload_path(job)) for target in targets]
            return Verdict(job, "failed", ticket, exits, error=error)
        return Verdict(job, "failed", ticket, [], "failed", error=error)

    def _exits(self, route: str, ticket: Ticket, name: bytes, file: str | None, only: str | None = None) -> list[Exit]:
        element = self._element
        if file and not name:
            raise Unroutable("a payload needs a name")
        if targets := element.routes.get(route):
            if only is not None and only not in targets:
                raise Unroutable(f"route '{route}' does not lead to '{only}'")
            return [Exit(route, target, ticket, name, file) for target in (targets if only is None else (only,))]
        if element.open_routes or (not file and (route == "success" or not element.routes)):
            return [Exit(route, None, ticket, name, file)]
        what = f"'{names.readable(name)}'" if file else "the job"
        raise Unroutable(f"{what} has nowhere to go: element '{element.name}' has no route '{route}' under `to:`")

    def needs_copies(self, verdicts: Sequence[Verdict]) -> bool:
        return bool(self._exits_without_own_file(verdicts))

    def make_copies(self, verdicts: Sequence[Verdict], folder: str) -> None:
        """Give every job a payload of its own. They are hard links, which is safe while the store is read-only."""
        made = []
        for leaving in self._exits_without_own_file(verdicts):
            assert leaving.file
            made.append(f"{durable.ensure_folder(folder)}/copy-{id(leaving)}")
            durable.copy(leaving.file, made[-1], link=True)
            leaving.file = made[-1]
        durable.sync_trees(made)

    def _exits_without_own_file(self, verdicts: Sequence[Verdict]) -> list[Exit]:
        sharing = []
        taken = {verdict.file for verdict in verdicts}
        for verdict in verdicts:
            for position, leaving in enumerate(verdict.exits):
                if leaving.file:
                    # A stored payload goes on only with its own job, so that redoing a move can never cross two jobs.
                    keeps_job = position == 0 and verdict.stays is None
                    if leaving.file in taken or (
                        not keeps_job and leaving.file == self._database.payload_path(verdict.job)
                    ):
                        sharing.append(leaving)
                    taken.add(leaving.file)
        return sharing

    def apply(
        self, changes: Transaction, verdict: Verdict, seconds: float | None = None, log: Sequence[LogEntry] = ()
    ) -> None:
        job, exits, here = verdict.job, verdict.exits, self._element.name
        if not job.id:
            changes.add(job)
            if verdict.outcome != "arrived":
                changes.record(job, here, "created", detail=verdict.origin)
        first = exits[0] if exits and verdict.stays is None else None
        offspring = [
            (replace(job, parent=job.id, payload=None, attachments=""), each) for each in exits if each is not first
        ]
        job.error = verdict.error
        if first:
            self._take_exit(changes, job, first)
        else:
            self._keep(changes, job, verdict)
        detail = verdict.origin if verdict.outcome == "arrived" else verdict.error
        changes.record(job, here, verdict.outcome, first.route if first else None, detail, seconds, log)
        for child, leaving in offspring:
            changes.add(child).error = verdict.error
            self._take_exit(changes, child, leaving)
            child.family = child.family or job.id
            changes.record(child, here, "split", leaving.route, f"from job {job.id}")
        if verdict.outcome == "failed" and self._flow.on_failure:
            self._report_failure(changes, job, self._flow.on_failure)

    def _take_exit(self, changes: Transaction, job: JobRecord, leaving: Exit) -> None:
        changes.give_ticket(job, leaving.ticket)
        renamed, job.name = job.name != leaving.name, leaving.name
        if leaving.file and (renamed or leaving.file != self._database.payload_path(job)):
            changes.give_payload(job, leaving.file)
        job.due = None
        if leaving.target is None:
            job.status = "done"
            if job.attachments:
                changes.give_attachments(job, "")
        else:
            self._flow.elements[leaving.target].admit(job, changes.now)
            job.visit += 1

    def _keep(self, changes: Transaction, job: JobRecord, verdict: Verdict) -> None:
        changes.give_ticket(job, verdict.ticket)
        job.status = verdict.stays or "done"
        if verdict.stays is None:
            changes.give_attachments(job, "")
        if verdict.file or verdict.stays is None:
            changes.give_payload(job, verdict.file)
        job.due = None
        if verdict.delay or (verdict.delay is not None and verdict.stays == "held"):
            job.due = changes.now + verdict.delay
        if verdict.uses_attempt:
            job.attempt += 1

    def _report_failure(self, changes: Transaction, failed: JobRecord, handler: str) -> None:
        if b'"reports_failure"' in failed.notes:  # or a handler that fails would feed itself for ever
            return
        facts = {"job": failed.id, "name": names.readable(failed.name), "element": self._element.name}
        variables = values.encode({**facts, "error": failed.error})
        report = JobRecord(0, failed.flow, handler, variables=variables, notes=b'{"reports_failure":true}')
        report.parent = failed.id
        changes.record(changes.add(report), handler, "submitted", detail=f"for the failure of job {failed.id}")
