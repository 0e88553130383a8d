"""Turns what a script did to its jobs into the list of effects that the host commits."""

from stepwell.api.job import Job, PendingSend
from stepwell.api.step import Step
from stepwell.protocol import Effect, Send, StepResult, Ticket


def conclude(step: Step, skipped: bool, seconds: float) -> StepResult:
    try:
        effects = _effects(step, skipped)
    except (OSError, ValueError, RecursionError) as error:
        step.outcome.set_failed(str(error))
        step._others.clear()
        effects = []
        if job := step.job:
            step._void_sends()
            effects = [Effect(job.id, "fail", _last_good_ticket(job), error=job._error)]
    return StepResult(effects, step.logger._entries, seconds, skipped, step.outcome.message, step._extras)


def _last_good_ticket(job: Job) -> Ticket:
    try:
        return job._ticket()
    except ValueError:
        return Ticket(job._record.variables, job._record.notes, job._record.priority)


def _effects(step: Step, skipped: bool) -> list[Effect]:
    job = step.job
    if step.outcome.is_failed():
        step._void_sends()
    elif job and job._fate is None and not (step._extras and step._extras.halt):
        route = "skipped" if skipped and "skipped" in (step._element.routes or ()) else "success"
        job._sends.append(PendingSend(route, job._ticket(), None, None))
        job._fate = "move"
    jobs = [job] if job else []
    if step._others:
        failed = step.outcome.is_failed()
        jobs += [other for other in step._others if other._fate or (other.id and not failed and _is_changed(other))]
    paths = {path for each in jobs for path in _paths_of(each)}
    outputs = step._workspace.hand_over(paths) if paths else {}
    return [_effect(each, outputs, own=each is job) for each in jobs]


def _is_changed(job: Job) -> bool:
    record = job._record
    return bool(_changed_payload(job)) or job._ticket() != Ticket(record.variables, record.notes, record.priority)


def _changed_payload(job: Job) -> str | None:
    return job._step._workspace.copy_of(job._original_path()) if job._record.name else None


def _paths_of(job: Job) -> list[str]:
    if job._error is not None:
        return []
    paths = [send.path for send in job._sends if send.path]
    if (changed := _changed_payload(job)) and (job._fate != "move" or len(paths) < len(job._sends)):
        paths.append(changed)
    return paths


def _effect(job: Job, outputs: dict[str, int], own: bool) -> Effect:
    if job._error is not None:
        return Effect(job.id or None, job._fate or "fail", job._ticket(), error=job._error, delay=job._delay)
    changed = outputs.get(_changed_payload(job) or "") if outputs else None
    sends = [
        Send(send.route, send.ticket, outputs[send.path] if send.path else changed, send.name) for send in job._sends
    ]
    if job._fate == "move":
        return Effect(job.id or None, "move", sends[0].ticket if sends else job._ticket(), sends)
    fate = job._fate or ("stay" if own else "hold")
    return Effect(job.id or None, fate, job._ticket(), sends, changed, delay=job._delay)
