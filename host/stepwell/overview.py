"""Where the jobs are and what is wrong: what `status`, the console and the metrics show."""

import base64
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from stepwell import names, values
from stepwell.flow.model import Element, Flow, ScriptWork
from stepwell.protocol import JobRecord, Status
from stepwell.store.database import Database
from stepwell.store.topics import HALT, PAUSED, PLANNED, PROBLEM, TIMED_HALT, WORKERS

STATUSES: tuple[Status, ...] = ("waiting", "running", "held", "failed", "done")

Health = Literal["ok", "paused", "halted", "broken", "removed"]
type Census = Mapping[tuple[str, str], Counter[Status]]


class ElementState(Struct):
    name: str
    summary: str
    health: Health
    reason: str | None
    jobs: dict[Status, int]
    routes: Mapping[str, tuple[str, ...]] = {}
    monitors: list[str] = []
    next_start: datetime | None = None


class FlowState(Struct):
    name: str
    health: Health
    reason: str | None
    jobs: dict[Status, int]
    elements: list[ElementState]


class Trouble(Struct):
    flow: str
    element: str | None
    health: Health
    reason: str


class Overview(Struct):
    running: bool  # whether a host is
    jobs: dict[Status, int]
    flows: list[FlowState]
    problems: list[Trouble]
    workers: list[dict[str, Any]]


def overview(
    database: Database, flows: Mapping[str, Flow], census: Census, now: float, unloaded: Mapping[str, str] | None = None
) -> Overview:
    """`unloaded` has the errors of files that the asker could not load, by file."""
    running = database.folder.ring()
    problems = {key: text.decode() for key, text in database.marked(PROBLEM).items()} if running else {}
    # The mark of a timed halt outlasts it. It holds only while the host reports it.
    holding = {
        flows[flow].halt_key(element)
        for flow, element in problems
        if flow in flows and element in flows[flow].elements and HALT.encode() in database.marks(PROBLEM, flow, element)
    }
    timed = {key: text for key, text in database.marked(TIMED_HALT).items() if key in holding}
    halts = {key: text.decode() for key, text in (timed | database.marked(HALT)).items()}
    planned = database.marked(PLANNED) if running else {}
    said = "\n".join(problems.values())
    problems |= {(file, ""): text for file, text in (unloaded or {}).items() if text not in said}
    occupied: dict[str, list[str]] = {name: [] for name in (*flows, *(flow for flow, _ in problems))}
    for flow_name, element in census:
        occupied.setdefault(flow_name, []).append(element)

    def element_state(flow: Flow, element: Element) -> ElementState:
        key, work = (flow.name, element.name), element.work
        halt = halts.get(flow.halt_key(element.name))
        problem = problems.get(key) or "\n".join(map(str, element.lacks)) or None
        health: Health = "paused" if halt == PAUSED else "halted" if halt else "broken" if problem else "ok"
        state = ElementState(element.name, "", health, halt or problem, _total([census.get(key, {})]), element.routes)
        if isinstance(work, ScriptWork):
            state.summary, state.monitors = work.script.target, [each.target for each in work.monitors]
        else:
            state.summary = work.summary(flow)
            starts = work.next_start(now), float(planned.get(key, 0))
            if not element.lacks and (start := min((each for each in starts if each and each > now), default=None)):
                state.next_start = datetime.fromtimestamp(start, ZoneInfo(flow.timezone))
        return state

    def flow_state(name: str) -> FlowState:
        flow, problem = flows.get(name), problems.get((name, ""))
        elements = [element_state(flow, each) for each in flow.elements.values()] if flow else []
        for element in occupied[name]:
            counts = _total([census[name, element]])
            kept = sum(counts.values()) - counts["done"]
            if flow is None and unloaded:  # it may well be in the version that runs
                elements.append(ElementState(element, "", "ok", None, counts))
            elif kept and not (flow and element in flow.elements):
                reason = f"no flow has this element any more; jobs kept at it: {kept:,}"
                elements.append(ElementState(element, "removed", "removed", reason, counts))
        healths = {each.health for each in elements}
        worst: list[Health] = [each for each in ("broken", "halted", "removed", "paused") if each in healths]
        jobs = _total(census[name, element] for element in occupied[name])
        return FlowState(name, "broken" if problem else worst[0] if worst else "ok", problem, jobs, elements)

    states = [state for state in map(flow_state, occupied) if state.elements or state.reason]
    troubles = [Trouble(flow.name, None, "broken", flow.reason) for flow in states if flow.reason]
    troubles += (
        Trouble(flow.name, each.name, each.health, each.reason)
        for flow in states
        for each in flow.elements
        if each.reason and each.health != "paused"
    )
    workers = list(map(values.decode_object, database.marks(WORKERS, "", "").values())) if running else []
    return Overview(running, _total(census.values()), states, troubles, workers)


def _total(counts: Iterable[Mapping[Status, int]]) -> dict[Status, int]:
    parts = list(counts)
    return {status: sum(each.get(status, 0) for each in parts) for status in STATUSES}


def moment(timestamp: float) -> datetime:
    """In the machine's zone."""
    return datetime.fromtimestamp(timestamp).astimezone()


def describe(job: JobRecord) -> dict[str, Any]:
    """A job as `--json` shows it."""
    name = names.readable(job.name)
    return {
        "id": job.id,
        "name": name,
        **({} if name.encode() == job.name else {"name_base64": base64.b64encode(job.name).decode()}),
        "flow": job.flow,
        "element": job.element,
        "status": job.status,
        "variables": values.decode_object(job.variables),
        "error": job.error,
        "priority": job.priority,
        "attempt": job.attempt,
        "parent": job.parent,
        "updated": moment(job.updated),
        "due": job.due and moment(job.due),
    }
