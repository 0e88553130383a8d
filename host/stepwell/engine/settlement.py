"""Checks what a worker says that steps did, and commits each step whole or not at all."""

import asyncio
import errno
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from stepwell import names, values
from stepwell.engine import outputs
from stepwell.engine.queries import still_hold
from stepwell.engine.routing import Verdict
from stepwell.errors import did_you_mean
from stepwell.files import durable
from stepwell.protocol import Effect, Extras, JobRecord, StepResult, Ticket, is_attachment
from stepwell.reads import Reads
from stepwell.store.database import Database
from stepwell.store.transaction import Transaction

if TYPE_CHECKING:
    from stepwell.engine.script_lane import ScriptLane


class Report(Struct, gc=False):
    """One step on its way to the commit."""

    job: JobRecord | None
    result: StepResult
    reads: Reads | None = None
    verdicts: list[Verdict] = []
    final: bool = False  # the verdicts are the host's own


class Settlement:
    """Of some steps that one worker has run."""

    def __init__(self, lane: ScriptLane, reports: Sequence[Report], outputs_folder: str) -> None:
        self._lane = lane
        self._reports = reports
        self._outputs_folder = outputs_folder
        self._staging: str | None = None
        self.wants_tidying = False  # known after the commit

    def is_plain(self) -> bool:
        """Whether `prepare` will need neither the worker's files nor a thread."""
        if any(len(targets) > 1 for targets in self._lane.element.routes.values()):
            return False
        for report in self._reports:
            effects = report.result.effects
            if report.result.extras or len(effects) != 1 or (effect := effects[0]).fate != "move":
                return False
            if len(effect.sends) != 1 or effect.output is not None or effect.sends[0].output is not None:
                return False
        return True

    async def prepare(self) -> None:
        """Afterwards the worker is no longer needed."""
        with_files = []
        for report in self._reports:
            if not report.final:
                self._judge(report)
            if self._staging or self._lane.router.needs_copies(report.verdicts):
                with_files.append(report)
        if with_files:
            await asyncio.to_thread(self._stage, with_files)
        for report in self._reports:
            self._keep_off_error_route_if_disk_is_full(report)

    def _keep_off_error_route_if_disk_is_full(self, report: Report) -> None:
        """A full state disk is no fault of the job's, which must not be rejected for it."""
        own = report.verdicts[0] if report.job and report.verdicts else None
        if not (own and own.outcome == "failed" and own.exits and os.strerror(errno.ENOSPC) in (own.error or "")):
            return
        if not self._lane.reaches_outside or self._lane.engine.database.folder.disk_trouble():
            own.exits, own.stays = [], "failed"
            own.error = f"{own.error}; make room on the state folder's disk, then `stepwell retry` the job"

    def _judge(self, report: Report) -> None:
        try:
            report.verdicts = self._verdicts(report)
        except ValueError as error:
            self._refuse(report, str(error))

    def _verdicts(self, report: Report) -> list[Verdict]:
        job, result, lane = report.job, report.result, self._lane
        held = (answer for (kind, _), answer in report.reads.items() if kind == "held") if report.reads else ()
        known = {each.id: each for answer in held for each in answer.jobs}
        if job:
            if not result.effects or result.effects[0].job != job.id:
                raise ValueError("the worker's reply leaves out the step's own job")
            known[job.id] = job
        if result.extras:
            self._check_extras(result.extras, report.reads or {})
        verdicts = []
        for effect in result.effects:
            if effect.job is None:
                subject = JobRecord(0, lane.flow.name, lane.element.name, parent=job.id if job else None)
            elif effect.job in known:
                subject = known.pop(effect.job)
            else:
                raise ValueError(f"the worker's reply names job {effect.job}, which is not the step's to change")
            verdicts.append(lane.router.decide(subject, effect, self._check_effect(effect), result.skipped))
            verdicts[-1].origin = effect.origin
        return verdicts

    def _check_effect(self, effect: Effect) -> dict[int, str]:
        """Return where its outputs will lie."""
        checked = effect.ticket
        _check_ticket(checked)
        numbers = [effect.output]
        for send in effect.sends:
            numbers.append(send.output)
            if send.ticket != checked:
                _check_ticket(checked := send.ticket)
        return {number: f"{self._staging_folder()}/{number}" for number in numbers if number is not None}

    def _check_extras(self, extras: Extras, reads: Reads) -> None:
        for key, value in extras.shared.items():
            if ("shared", key) not in reads:
                raise ValueError("the worker's reply sets a shared value out of turn")
            if value is not None:
                values.parse(value)
        if extras.attachments:
            self._staging_folder()
        flows = self._lane.engine.flows
        for each in extras.submissions:
            values.check_object(each.variables)
            if each.flow not in flows:
                raise ValueError(f"cannot submit to flow '{each.flow}'{did_you_mean(each.flow, flows)}")
            if each.element not in (None, *(elements := flows[each.flow].elements)):
                raise ValueError(
                    f"cannot submit to element '{each.element}'{did_you_mean(each.element or '', elements)}"
                )

    def _refuse(self, report: Report, cause: str) -> None:
        """Fail the step, and keep its log and what is sound of its variables."""
        report.result.error = cause = f"{self._lane.script_name}: {cause}"
        report.result.extras, report.verdicts = None, []
        if job := report.job:
            try:
                _check_ticket(ticket := report.result.effects[0].ticket)
            except IndexError, ValueError:
                ticket = Ticket.of(job)
            if ticket.attachments != job.attachments:  # the new ones are not stored
                ticket.notes, ticket.attachments = job.notes, job.attachments
            report.verdicts = [self._lane.router.failure(job, ticket, cause)]

    def _staging_folder(self) -> str:
        if self._staging is None:
            self._staging = self._lane.engine.database.folder.new_staging_path()
        return self._staging

    def _stage(self, reports: list[Report]) -> None:
        """Runs in a thread."""
        router = self._lane.router
        with self._lane.engine.database.explaining_errors():
            folder = durable.ensure_folder(self._staging_folder())
            adopted: list[str] = []
            for report in reports:
                try:
                    adopted += self._adopt(report, folder)
                except OSError as error:
                    self._refuse(report, str(error))
            durable.sync_trees(adopted)
            for report in reports:
                try:
                    router.make_copies(report.verdicts, folder)
                except OSError as error:
                    if job := report.job:  # not along the error route, which may need the same copies
                        report.verdicts = [Verdict(job, "failed", Ticket.of(job), [], "failed", error=str(error))]
                    else:
                        report.verdicts = []
                    report.result.error, report.result.extras = str(error), None

    def _adopt(self, report: Report, folder: str) -> list[str]:
        files = {verdict.file: verdict.job.name for verdict in report.verdicts}
        files |= {leaving.file: leaving.name for verdict in report.verdicts for leaving in verdict.exits}
        mine = {file: name for file, name in files.items() if file and os.path.dirname(file) == folder}
        payloads = self._lane.engine.database.folder.payloads(self._lane.flow.name)
        for attachment, number in report.result.extras.attachments.items() if report.result.extras else ():
            if f"{folder}/{number}" in mine or os.path.lexists(f"{payloads}/{attachment}"):
                raise OSError("the worker's reply names a dataset that is there already")
            mine[f"{folder}/{number}"] = b"a dataset"
        room = self._lane.disk_limit
        for file, name in mine.items():
            try:
                if os.path.lexists(file):
                    raise OSError("another step has sent it")
                room -= outputs.adopt(os.path.join(self._outputs_folder, os.path.basename(file)), file)
                if room < 0:
                    raise OSError(
                        f"the outputs pass the disk limit of {self._lane.disk_limit >> 20} MiB; `disk:` sets it"
                    )
            except OSError as error:
                raise OSError(f"cannot send '{names.readable(name)}': {error.strerror or error}") from None
        return list(mine)

    def commit(self, changes: Transaction) -> None:
        lane = self._lane
        ledger, router = lane.engine.ledger, lane.router
        is_outdated = False  # then so are the later steps, which must not overtake it
        for report in self._reports:
            job, result = report.job, report.result
            if job and ledger.is_superseded(job):
                continue
            if report.reads and (is_outdated := is_outdated or not self._still_holds(changes.database, report)):
                if lane.reruns:
                    lane.run_again(changes, job)
                    continue
                self._interrupt(report, "a held job that it sent was changed while it ran")
            for verdict in report.verdicts:
                if verdict.job is job:
                    own = len(changes.events)
                    router.apply(changes, verdict, result.seconds, result.log)
                    changes.events[own].assumed = result.extras.assumed if result.extras else None
                else:
                    router.apply(changes, verdict)
            if result.extras:
                self._commit_extras(changes, result.extras, job)
            if job is None:
                lane.ticked(result)
        if self._staging:
            changes.discard(self._staging)

    def _interrupt(self, report: Report, cause: str) -> None:
        report.result.error, report.result.extras = cause, None
        report.verdicts = [self._lane.interrupted(report.job, cause)] if report.job else []

    def _still_holds(self, database: Database, report: Report) -> bool:
        assert report.reads
        if self._lane.reaches_outside:  # it cannot run again, so only a real clash counts
            others = (verdict.job for verdict in report.verdicts if verdict.job.id and verdict.job is not report.job)
            return all(database.job(job.id) == job for job in others)
        return still_hold(database, self._lane.flow, self._lane.element.name, report.reads)

    def _commit_extras(self, changes: Transaction, extras: Extras, job: JobRecord | None) -> None:
        lane = self._lane
        for key, value in extras.shared.items():
            changes.share(lane.flow.shared_scope, key, value)
        for attachment, number in extras.attachments.items():
            changes.store_attachment(lane.flow.name, attachment, f"{self._staging}/{number}")
        self.wants_tidying = extras.tidies
        for each in extras.submissions:
            element = each.element or lane.engine.flows[each.flow].first
            new = JobRecord(0, each.flow, element, variables=each.variables, parent=job.id if job else None)
            lane.engine.flows[each.flow].elements[element].admit(new, changes.now, each.delay)
            changes.record(changes.add(new), element, "submitted", detail=f"by {lane.flow.name}/{lane.element.name}")
        if extras.timer_interval:
            lane.timer_interval = extras.timer_interval
        if halt := extras.halt:
            lane.engine.halts.begin(changes, lane, halt.reason, halt.seconds)


def _check_ticket(ticket: Ticket) -> None:
    values.check_object(ticket.variables)
    values.check_object(ticket.notes)
    if ticket.attachments and not all(map(is_attachment, ticket.attachments.split())):
        raise ValueError("the worker's reply names a dataset that cannot be")
