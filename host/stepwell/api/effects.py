"""Turns what a script did to its jobs into the list of effects that the host commits."""

import os

from stepwell.api.job import Job
from stepwell.api.job.datasets import with_dataset
from stepwell.api.job.state import PendingSend
from stepwell.api.rare import Rare
from stepwell.api.step import Step
from stepwell.api.workspace import Sent
from stepwell.protocol import Effect, Send, StepResult, Ticket


def conclude(step: Step, skipped: bool, seconds: float) -> StepResult:
    try:
        effects = _effects(step, skipped)
    except (OSError, ValueError, RecursionError) as error:
        step.outcome.set_failed(str(error))
        step._void_sends()
        step._workspace.removals.clear()
        if step._extras:
            step._extras.attachments.clear()
        effects = [Effect(job.id, "fail", _last_good_ticket(job), error=job._error)] if (job := step._job) else []
    return StepResult(effects, step._logger._entries, seconds, skipped, step._outcome.message, step._extras)


def _last_good_ticket(job: Job) -> Ticket:
    try:
        ticket = job._ticket()
    except ValueError:
        return Ticket.of(job._record)
    if ticket.attachments != job._record.attachments:  # the new ones have not been handed over
        ticket.notes, ticket.attachments = job._record.notes, job._record.attachments
    return ticket


def _effects(step: Step, skipped: bool) -> list[Effect]:
    job, rare = step._job, step._rarities
    if rare:
        _finish(step, rare)
    if step._outcome.is_failed():
        step._void_sends()
    elif job and job._fate is None:
        _default_fate(step, job, skipped)
    jobs = [job] if job else []
    if step._others:
        failed = step._outcome.is_failed()
        jobs += [other for other in step._others if other._fate or other._sends or (not failed and _is_changed(other))]
    if not (step._workspace.has_copies or step._workspace.has_sent or step._rarities):
        return [_effect(each, {}) for each in jobs]
    return _effects_with_files(step, jobs)


def _finish(step: Step, rare: Rare) -> None:
    for finisher in rare.finishers:
        try:
            finisher()
        except Exception as error:
            step.outcome.set_failed(str(error))
    for job in step._jobs():
        if rare.taken and job.id and job._fate is None:  # another job may have sent this one's file
            taker = rare.taken.get(job._current_path()) or rare.taken.get(job._original_path())
            job._fate = "move" if taker and taker._error is None else None
        if rare.misdirected and job.id and job._fate == "move" and not job._sends:
            job._fate = "hold"  # its content may be in the output that had nowhere to go
            step.logger.warn(f"job {job.id} is kept, because a send of this step had no connection to take")
        goes_on_unasked = job is step._job and job._fate is None and (job in rare.misdirected or job in rare.unfinished)
        if goes_on_unasked or (job.id and job._fate == "move" and job in rare.unfinished):
            job._fate = "hold"
        for position, send in enumerate(job._sends):
            if send.awaits_log and (log := rare.logs.get((job, send.awaits_log[0]))):
                ticket = with_dataset(send.ticket, send.awaits_log[1], log[1], step._attachment_for(log[0].path))
                job._sends[position] = send._replace(ticket=ticket)


def _default_fate(step: Step, job: Job, skipped: bool) -> None:
    if step._extras and step._extras.halt:
        job._fate = "stay"
    elif step._element.script.waits and not skipped:
        job._fate = "hold"
    else:
        route = "skipped" if skipped and "skipped" in (step._element.routes or ()) else "success"
        job._sends.insert(0, PendingSend(route, job._ticket()))
        job._fate = "move"


def _effects_with_files(step: Step, jobs: list[Job]) -> list[Effect]:
    for job in jobs:
        job._ticket()  # notices datasets that were written to
    rare, workspace = step._rare(), step._workspace
    for path in rare.attachments:
        if not os.path.lexists(path):
            raise ValueError(f"the dataset {os.path.basename(path)} is attached, but its file was never written")
    failed = step._outcome.is_failed()
    workspace.plan_removals(
        path for path, job in rare.removals.items() if (job._fate and job._error is None if job else not failed)
    )
    if rare.attachments or workspace.removals:
        extras = step._open_extras()
        extras.tidies = bool(workspace.removals)
        extras.attachments = {name: workspace.hand_over_copy(path) for path, name in rare.attachments.items()}
    outputs = workspace.hand_over({path for job in jobs for path in _paths_of(job)})
    effects = [_effect(job, outputs) for job in jobs]
    for job, effect in zip(jobs, effects, strict=True):
        effect.origin = rare.origins.get(job)
    return effects


def _is_changed(job: Job) -> bool:
    has_new_payload = job._step._workspace.has_copies and _changed_payload(job)
    return bool(job.id) and bool(has_new_payload or job._ticket() != Ticket.of(job._record))


def _changed_payload(job: Job) -> str | None:
    return job._step._workspace.copy_of(job._original_path())


def _paths_of(job: Job) -> list[str]:
    if job._error is not None:
        return []
    paths = [send.output.path for send in job._sends if isinstance(send.output, Sent)]
    if (changed := _changed_payload(job)) and (job._fate != "move" or any(not send.output for send in job._sends)):
        paths.append(changed)
    return paths


def _number(output: Sent | str | None, outputs: dict[str, int], changed: int | None) -> int | None:
    return outputs[output.path] if isinstance(output, Sent) else None if output else changed


def _effect(job: Job, outputs: dict[str, int]) -> Effect:
    job_id = job._record.id or None
    if job._error is not None:
        return Effect(job_id, job._fate or "fail", job._ticket(), error=job._error, delay=job._delay)
    changed = outputs.get(_changed_payload(job) or "") if outputs else None
    sends = [
        Send(send.route, send.ticket, _number(send.output, outputs, changed), send.name, send.target)
        for send in job._sends
    ]
    if job._fate == "move" or not (job_id or job._fate):
        return Effect(job_id, "move", sends[0].ticket if sends else job._ticket(), sends)
    return Effect(job_id, job._fate or "keep", job._ticket(), sends, changed, delay=job._delay)
