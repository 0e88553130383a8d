"""Lays a workflow's nested instructions out as the elements of a flow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from msgspec import structs

from stepwell import values
from stepwell.errors import ConfigurationError, Problem, did_you_mean
from stepwell.flow.model import Behaviour, Element, LockUse, Region, ScriptRequest, ScriptWork
from stepwell.protocol import MAX_DELAY
from stepwell.reading import too_large
from stepwell_plugins.js7.definition import OPTION, Control, Site
from stepwell_plugins.js7.expressions.evaluation import Expression
from stepwell_plugins.js7.workflow import jobs
from stepwell_plugins.js7.workflow.document import Node
from stepwell_plugins.js7.workflow.inventory import Inventory, expression, expressions, short
from stepwell_plugins.porting.sidecar import Sidecar
from stepwell_sandbox.policy import Grants

_DISPLAY_KEYS = ("position", "positionString", "sourcePos", "state", "title")
_MOST_WORKERS = 256
_MAX_WRITTEN_OUT = 64 << 20


@dataclass(frozen=True)
class Surroundings:
    """What the blocks around an instruction mean for it. Names are those of elements."""

    end: str  # of the workflow, or of the branch
    on_error: str | None = None
    on_uncatchable: str | None = None
    is_branch: bool = False
    attempt: str | None = None
    max_tries: int | None = None
    retry: tuple[str, list[float]] | None = None  # within a catch: where the try block starts, and the delays
    locks: tuple[str, ...] = ()


@dataclass(frozen=True)
class At:
    node: Node
    name: str
    position: str
    next: str
    around: Surroundings


class Layout:
    def __init__(self, workflow: Node, site: Site, inventory: Inventory, sidecar: Sidecar) -> None:
        self.elements: dict[str, Element] = {}
        self.jobs: dict[str, ScriptRequest] = {}
        self._names: set[str] = set()
        self._size = 0
        self._site = site
        self._inventory = inventory
        self._sidecar = sidecar
        self._job_nodes = workflow.child("jobs")
        self._resources = workflow.each("jobResourceNames|jobResourcePaths", str)
        self._kinds = {
            **dict.fromkeys(("Execute.Named", "Execute.Anonymous"), self._execute),
            **dict.fromkeys(("If", "CaseWhen"), self._choose),
            "Try": self._try,
            "Retry": self._retry,
            "Fail": self._fail,
            "Finish": self._finish,
            "Lock": self._lock,
            "Sleep": self._sleep,
            "Fork": self._fork,
        }

    def build(self, workflow: Node, preparation: Control) -> str:
        """Return the name of the first element, which takes new orders."""
        start, self._end = self.claim("start"), self.claim("end")
        around = Surroundings(self._end)
        self.elements[start] = Element(start, workflow.place(), Behaviour())  # keeps it first
        first = self._block(workflow, "", self._end, around)
        self._control(At(workflow, start, "0", first, around), preparation)
        self.elements[self._end] = Element(self._end, workflow.place(), Behaviour(), open_routes=True)
        return start

    def claim(self, wanted: str, position: str = "") -> str:
        name = f"{wanted} at {position}" if wanted in self._names and position else wanted
        while name in self._names:
            name += "'"
        self._names.add(name)
        return name

    def _block(self, block: Node, prefix: str, after: str, around: Surroundings) -> str:
        """Return where an order enters the block."""
        nodes = list(self._flattened(block))
        positions = [f"{prefix}{number}" for number in range(len(nodes))]
        names = [
            self.claim(node.take("label", str) or node.take("jobName", str) or f"{node.get('TYPE')} at {where}", where)
            for node, where in zip(nodes, positions, strict=True)
        ]
        for node, name, position, following in zip(nodes, names, positions, [*names, after][1:], strict=True):
            kind = node.need("TYPE", str, "")
            if kind in self._kinds:
                self.elements[name] = Element(name, node.place(), Behaviour())  # keeps it ahead of its blocks
                self._kinds[kind](At(node, name, position, following, around))
                node.finish(kind, _DISPLAY_KEYS)
            elif kind:
                known = ", ".join(sorted((*self._kinds, "Segment")))
                node.complain("TYPE", f"the instruction {kind} is not supported; these are: {known}")
        return names[0] if names else after

    def _flattened(self, block: Node) -> Iterator[Node]:
        for node in block.each("instructions", Node):
            if node.get("TYPE") == "Segment":
                yield from self._flattened(inner := node.child("block"))
                inner.finish("a block")
                node.finish("Segment", ("TYPE", "label", *_DISPLAY_KEYS))
            elif node.get("TYPE") != "ImplicitEnd":
                yield node

    def _inner(self, at: At, block: Node, branch: str, after: str | None = None, **changes: Any) -> str:
        entry = self._block(block, f"{at.position}/{branch}:", after or at.next, replace(at.around, **changes))
        block.finish("a block", ("TYPE",))
        return entry

    def _site_at(self, at: At, used: list[Expression], named: list[str], **fields: Any) -> Site:
        return structs.replace(
            self._site,
            position=at.position,
            label=at.node.take("label", str, ""),
            attempt=at.around.attempt,
            max_tries=at.around.max_tries,
            resources=self._inventory.resources(named, used, at.node),
            **fields,
        )

    def _add(self, at: At, work: ScriptWork | Behaviour, routes: Mapping[str, str | None], **fields: Any) -> None:
        if isinstance(work, ScriptWork):
            self._size += len(work.script.options[OPTION]) + len(work.script.source.text if work.script.source else "")
        if self._size > _MAX_WRITTEN_OUT:
            cause = f"with its jobs and resources written out at each use, {too_large(_MAX_WRITTEN_OUT)}"
            raise ConfigurationError(Problem(at.node.place(), f"the workflow cannot be loaded: {cause}"))
        targets = {"success": at.next, "error": at.around.on_error, **routes}
        listed = {route: (target,) for route, target in targets.items() if target}
        self.elements[at.name] = Element(at.name, at.node.place(), work, listed, **fields)

    def _control(self, at: At, control: Control, **routes: str | None) -> None:
        """It gets the folder's environment for `env()`, and no other grant."""
        site, place = self._site_at(at, control.expressions, [], control=control), at.node.place()
        request = ScriptRequest(str(place), self._sidecar.folder, place, runtime="js7", options=site.as_options())
        whole = self._sidecar.apply("", ScriptWork(request))
        self._add(at, ScriptWork(request, grants=Grants(env=whole.grants.env), env=whole.env), routes)

    def _execute(self, at: At) -> None:
        if at.node["TYPE"] == "Execute.Anonymous":
            name, job = at.name, at.node.child("job")
        elif (name := at.node.need("jobName", str, "")) in self._job_nodes:
            job = self._job_nodes.member(name) if self._job_nodes[name] is not None else at.node.child("job")
        else:
            at.node.key("defaultArguments")
            at.node.complain("jobName", f"there is no job '{name}'{did_you_mean(name, self._job_nodes)}")
            return
        definition = jobs.definition_of(name, job, at.node, self._resources)
        site = self._site_at(at, definition.expressions, definition.resources, job=definition)
        instance = f"{self._site.workflow}:{name}"
        work = jobs.work_of(job, site, instance, self._inventory, self._sidecar)
        self.jobs[name] = work.script
        limit = LockUse(f"job {instance}", 1, definition.parallelism)
        self._add(at, work, {}, locks=(limit,), parallel=min(definition.parallelism, _MOST_WORKERS))

    def _choose(self, at: At) -> None:
        node = at.node
        cases = node.each("cases|ifThens", Node) or [node]
        routes = {}
        for number, case in enumerate(cases, 1):
            if case.get(case.key("predicate")) in (None, ""):
                case.complain("", "'predicate' is missing")
            routes[f"then{number}"] = self._inner(at, case.child("then"), "then" if number == 1 else f"then+{number}")
            if case is not node:
                case.finish("a case", ("TYPE",))
        otherwise = self._inner(at, node.child("else"), "else")
        predicates = [expression(case, "predicate", lenient=False) for case in cases if case.get("predicate") != ""]
        self._control(at, Control("If", str(node.place()), predicates), success=otherwise, **routes)

    def _try(self, at: At) -> None:
        node, place = at.node, str(at.node.place())
        catch = self.claim(f"Catch at {at.position}")
        delays = node.each("retryDelays", float)
        if not all(0 <= each <= MAX_DELAY for each in delays):
            node.complain("retryDelays", "retryDelays: expected seconds, from 0 to 100 years")
        within = {"attempt": at.position, "max_tries": node.positive("maxTries", int)}
        first = self._inner(at, node.child("try"), "try+0", on_error=catch, retry=None, **within)
        handler = self._inner(at, node.child("catch"), "catch+0", retry=(first, delays), **within)
        self._control(at, Control("Try", place), success=first)
        self._control(replace(at, name=catch), Control("Catch", place), success=handler)

    def _retry(self, at: At) -> None:
        if not at.around.retry:
            at.node.complain("TYPE", "Retry can only stand in the catch block of a Try")
            return
        first, delays = at.around.retry
        self._control(at, Control("Retry", str(at.node.place()), delays=delays), success=first)

    def _fail(self, at: At) -> None:
        node = at.node
        message = expression(node, "message") if node.get(node.key("message")) else None
        outcome = node.child("outcome|namedValues")
        variables = outcome.child("namedValues") if "TYPE" in outcome else outcome
        on_error = at.around.on_uncatchable if node.take("uncatchable", bool, False) else at.around.on_error
        returned = {"returnCode": 1} | values.plain(variables, -100)
        control = Control("Fail", str(node.place()), expression=message, variables=returned)
        self._control(at, control, error=on_error)

    def _finish(self, at: At) -> None:
        node, around = at.node, at.around
        outcome = node.child("outcome")  # the engine's form
        text = node.take("message", str) or outcome.take("message", str)
        if not (node.take("unsuccessful", bool, False) or outcome.get("TYPE") == "Failed"):
            self._add(at, Behaviour(), {"success": around.end, "error": None})
            return
        message = Expression(["constant", text], "") if text else None
        control = Control("Finish", str(node.place()), expression=message, variables={"returnCode": 1})
        self._control(at, control, error=around.end if around.is_branch else None)

    def _lock(self, at: At) -> None:
        uses = []
        for demand in at.node.each("demands", Node) or [at.node]:
            name = short(demand.need("lockName|lockId|lockPath", str, ""))
            limit = self._inventory.limit_of(name, demand)
            count = demand.positive("count", int) or limit
            if count > limit:
                demand.complain("count", f"the lock '{name}' has a limit of {limit}, so no order would get {count}")
            if name in at.around.locks:
                demand.complain("", f"the order holds the lock '{name}' already, and would wait for itself")
            if demand is not at.node:
                demand.finish("a lock's demand")
            uses.append(LockUse(name, count, limit))
        before = len(self.elements)
        locks = (*at.around.locks, *(use.name for use in uses))
        first = self._inner(at, at.node.child("lockedWorkflow"), "lock", locks=locks)
        inside = tuple(islice(reversed(self.elements), len(self.elements) - before))[::-1]
        self._add(at, Behaviour(), {"success": first}, guards=tuple(Region(use, inside) for use in uses if inside))

    def _sleep(self, at: At) -> None:
        if at.node.get(at.node.key("duration")) in (None, ""):
            at.node.complain("", "'duration' is missing")
        self._control(at, Control("Sleep", str(at.node.place()), expression=expression(at.node, "duration")))

    def _fork(self, at: At) -> None:
        """The order waits at this element, and its branches come back to it."""
        on_error = at.name if at.node.take("joinIfFailed", bool, False) else None
        at.node.key("agentName|agentPath")
        around = vars(Surroundings(at.name, on_error, on_error, is_branch=True, locks=at.around.locks))
        results, routes = {}, {}
        for branch in at.node.need("branches", list, []) and at.node.each("branches", Node):
            name, block = branch.need("id", str, ""), branch.child("workflow")
            if name in results:
                branch.complain("id", f"there are two branches '{name}'")
            results[name] = expressions(branch.child("result")) | expressions(block.child("result"))
            routes[f"branch {name}"] = self._inner(at, block, f"fork+{name}", at.name, **around)
            branch.finish("a branch")
        self._control(
            at, Control("Fork", str(at.node.place()), branches=results), join=at.name, end=self._end, **routes
        )
