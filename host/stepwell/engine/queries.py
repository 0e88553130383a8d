"""Answers what a step asks about the rest of its flow."""

from collections.abc import Iterator

from stepwell.flow.model import Flow, ScriptWork
from stepwell.protocol import Answer, Happening, JobRecord, Question
from stepwell.reads import Reads
from stepwell.store.database import Database

_MOST_ANCESTORS = 1000


def look_up(database: Database, flow: Flow, element: str, kind: Question, key: str) -> Answer:
    if kind == "held" and not key:
        return Answer(jobs=database.held(flow.name, element))
    if kind == "shared":
        return Answer(database.shared(flow.shared_scope, key))
    number = int(key) if key.isdecimal() and len(key) < 19 else 0
    if kind == "family":
        return Answer(jobs=database.family(flow.name, number))
    job = database.job(number)
    if kind == "held":
        return Answer(jobs=[job] if job and (job.flow, job.element, job.status) == (flow.name, element, "held") else [])
    return Answer(happenings=list(_history(database, flow, job)) if job and job.flow == flow.name else [])


def still_hold(database: Database, flow: Flow, element: str, reads: Reads) -> bool:
    """A job's family and trail are snapshots by contract, so they always do."""
    for (kind, key), answer in reads.items():
        if (kind, key) == ("held", ""):
            if database.held_versions(flow.name, element) != {job.id: job.version for job in answer.jobs}:
                return False
        elif kind in ("held", "shared") and look_up(database, flow, element, kind, key) != answer:
            return False
    return True


def _history(database: Database, flow: Flow, job: JobRecord) -> Iterator[Happening]:
    """The job's trail, after that of the jobs that it was split from."""
    trail, ancestor = database.trail(job.id), job
    for _ in range(_MOST_ANCESTORS):
        if not (trail and trail[0].outcome == "split" and (parent := database.job(ancestor.parent or 0))):
            break
        split, earlier, ancestor = trail[0], database.trail(parent.id), parent
        ends = (n + 1 for n, each in enumerate(earlier) if (each.time, each.element) == (split.time, split.element))
        trail = earlier[: max(ends, default=0)] + trail
    for position, entry in enumerate(trail):
        later = (trail[n].element for n in range(position + 1, len(trail)) if trail[n].outcome != "split")
        target = next(later, job.element) if entry.route else ""
        element = flow.elements.get(entry.element)
        module = element.work.script.target if element and isinstance(element.work, ScriptWork) else ""
        types = (link.type for link in (element.outgoing if element else ()) if link.element == target)
        yield Happening(entry.time, entry.element, module, entry.outcome, entry.detail or "", target, next(types, ""))
