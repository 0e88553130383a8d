"""`N.job_chain.xml`. A nested chain's nodes become elements of the outer flow, named OUTER/INNER."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from msgspec import structs

from stepwell.errors import ConfigurationError, Problem
from stepwell.flow.model import Element, LockUse, Region
from stepwell_plugins.jobscheduler import builtin, times
from stepwell_plugins.jobscheduler.live.desk import End, Gate
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.folder import Folder, absolute
from stepwell_plugins.jobscheduler.live.jobs import Job, Jobs, wants_of
from stepwell_plugins.jobscheduler.markup import Tag, number, one_of
from stepwell_plugins.jobscheduler.spec import Chain, Node, NodeSpec, route_to
from stepwell_sandbox.policy import Grants

_NODES = ("job_chain_node", "job_chain_node.end", "job_chain_node.job_chain", "file_order_sink")
_MOST_NODES = 1000

type Routes = dict[str, tuple[str, ...]]


@dataclass
class Station:
    """A node, with what runs there."""

    tag: Tag
    node: Node
    job: Job | None = None
    spec: NodeSpec | None = None
    inner: LiveChain | None = None
    delay: float = 0.0
    holds: bool = False
    lacks: tuple[Problem, ...] = ()  # its job, its nested chain, or the folder of a sink
    awaited: tuple[str, ...] = ()  # that folder


@dataclass
class LiveChain:
    entry: Entry
    tag: Tag
    chain: Chain
    most_orders: int | None
    stations: list[Station] = field(default_factory=list)

    @property
    def jobs(self) -> list[Job]:
        inner = (job for each in self.stations if each.inner for job in each.inner.jobs)
        return [*(each.job for each in self.stations if each.job), *inner]

    @property
    def lacks_files(self) -> bool:
        return any(each.lacks or (each.inner and each.inner.lacks_files) for each in self.stations) or any(
            job.lacks for job in self.jobs
        )

    def guards(self, elements: Iterable[Element]) -> tuple[Region, ...]:
        if self.most_orders is None:
            return ()
        return (
            Region(LockUse(f"chain {self.entry.path}", 1, self.most_orders), tuple(each.name for each in elements)),
        )

    def check_state(self, tag: Tag, attribute: str) -> str | None:
        try:
            return self.chain.node(state).state if (state := tag.get(attribute)) else None
        except LookupError as error:
            tag.fail(f"{attribute}: {error}")


class Chains:
    def __init__(self, folder: Folder, jobs: Jobs) -> None:
        self._folder = folder
        self._jobs = jobs

    def read(self, entry: Entry) -> LiveChain:
        tag = self._folder.read(entry)
        if tag.flag("distributed"):
            self._folder.warn(tag, "distributed has no effect here: one host runs all the orders")
        tags = tag.all(*_NODES)
        if not 0 < len(tags) <= _MOST_NODES:
            tag.fail(f"a job chain needs from 1 to {_MOST_NODES:,} nodes")
        if _goes_on(tags[-1]) and not tags[-1].get("next_state"):
            tags.append(Tag.parse('<job_chain_node.end state="&lt;END_STATE&gt;"/>', tag.place.file))
        nodes = [_node(each, following) for each, following in zip(tags, [*tags[1:], None], strict=True)]
        live = LiveChain(entry, tag, Chain(entry.path, tag.get("title") or "", nodes), tag.read("max_orders", number()))
        with self._folder.needs() as lacks:
            locks = self._jobs.process_class(tag, entry)
        problems: list[Problem] = []
        for each, node in zip(tags, nodes, strict=True):
            try:
                if live.chain.node(node.state) is not node:
                    each.fail(f"there are two nodes with the state '{node.state}'")
                live.stations.append(self._station(live, each, node, locks, lacks))
            except ConfigurationError as error:
                problems += error.problems
        if problems:
            raise ConfigurationError(*problems)
        if sum(len(each.inner.stations) for each in live.stations if each.inner) > _MOST_NODES:
            tag.fail(f"the nested chains of a job chain may have {_MOST_NODES:,} nodes in all")
        return live

    def _station(self, live: LiveChain, tag: Tag, node: Node, locks: list[LockUse], lacks: list[Problem]) -> Station:
        """`locks` and `lacks` are those of the chain's process class."""
        station = Station(tag, node, delay=tag.read("delay", times.duration) or 0.0, holds=tag.flag("suspend"))
        if tag.name == "file_order_sink":
            station.job, station.spec = self._sink(live, tag), NodeSpec(live.entry.path, node.state)
            if (target := station.job.request.job.parameters.get("move_to")) and not os.path.isdir(target):
                cause = f"move_to: there is no folder {target}, and orders wait at the sink until it is there"
                station.job, station.lacks, station.awaited = None, (Problem(tag.place, cause),), (target,)
        if node.is_end:
            return station
        for attribute in ("next_state", "error_state"):
            live.check_state(tag, attribute)
        with self._folder.needs() as missing:
            if tag.name == "job_chain_node.job_chain":
                job, station.inner = None, self._inner(live, tag)
                if live.tag.get("process_class"):
                    self._folder.warn(tag, "the chain's process class has no effect on the jobs of this nested chain")
            else:
                job = self._job(tag, live.entry)
        station.lacks = tuple(missing)
        on_error = tag.read("on_error", one_of("suspend", "setback"))
        station.spec = NodeSpec(live.entry.path, node.state, on_error, list(_return_codes(live, tag)))
        if not job:
            return station
        if not job.tag.get("process_class"):
            job = replace(job, locks=(*job.locks, *locks), lacks=(*job.lacks, *lacks))
        station.job, node.job = job, job.path
        if on_error == "setback" and not job.tag.all("delay_order_after_setback"):
            self._folder.warn(tag, "the job has no <delay_order_after_setback>, so the first setback fails the order")
        if any(monitor.built_in == builtin.NODE_PARAMETERS for monitor in job.request.monitors):
            self._add_node_parameters(live, tag, station.spec)
        return station

    def _job(self, tag: Tag, chain: Entry) -> Job | None:
        path = absolute(tag.need("job"), chain.folder)
        if posixpath.basename(path) in ("JobChainStart", "JobChainEnd") and not self._folder.find("job", path, ""):
            return self._jobs.built_in(tag, path, builtin.NOTHING)
        job = self._folder.follow(tag, "job", "job", chain.folder, self._jobs.read)
        if job and not (job.request.job.entry.takes_orders or job.is_shell):
            tag.fail(f"SCHEDULER-147 job '{job.path}' needs order=\"yes\" to be in a job chain")
        return job

    def _inner(self, outer: LiveChain, tag: Tag) -> LiveChain | None:
        entry = self._folder.find("job_chain", tag.need("job_chain"), outer.entry.folder)
        nests = self._folder.make(entry, self._nests) if entry else False
        if nests:
            tag.fail("job chains can be nested one level deep only")
        return self._folder.follow(tag, "job_chain", "job_chain", outer.entry.folder, self.read)

    def _nests(self, entry: Entry) -> bool:
        return bool(self._folder.read(entry).all("job_chain_node.job_chain"))

    def _sink(self, live: LiveChain, tag: Tag) -> Job:
        if tag.flag("remove") == bool(tag.get("move_to")):
            tag.fail('<file_order_sink> needs either remove="yes" or move_to')
        sources = live.tag.all("file_order_source")
        folders = [self._folder.located(self._folder.expanded(each, "directory")) for each in sources]
        parameters = (
            {"move_to": self._folder.located(self._folder.expanded(tag, "move_to"))} if tag.get("move_to") else {}
        )
        job = self._jobs.built_in(tag, f"{live.entry.path}/{tag.need('state')}", builtin.SINK, parameters)
        return replace(job, grants=Grants(write=(*folders, *parameters.values())))

    def _add_node_parameters(self, live: LiveChain, tag: Tag, spec: NodeSpec) -> None:
        folder = self._folder
        if not (entry := folder.find("config", live.entry.path, "")):
            return
        settings = folder.make(entry, folder.read) or tag.fail(f"the node's parameters in {entry.file} cannot be read")
        for order in (each for chain in settings.all("job_chain") for each in chain.all("order")):
            processes = (each for each in order.all("process") if each.get("state") == spec.state)
            for target, holder in ((spec.chain_parameters, order), *((spec.parameters, each) for each in processes)):
                given = (each for group in holder.all("params") for each in folder.children(group, entry.folder))
                parameters = {each.need("name"): (each.get("value") or each.text, each) for each in given}
                folder.wants += wants_of(parameters, changes_files=False)
                target |= {name: value for name, (value, _) in parameters.items()}

    def elements(self, live: LiveChain) -> tuple[list[Element], Routes]:
        """And the routes that lead to them, by state."""
        routes: Routes = {route_to(state): (target,) for state, target in _targets(live)}
        found: list[Element] = []
        for station in live.stations:
            if station.inner:
                inner = [self._element(each, station.inner, routes, station.node) for each in _inner_stations(station)]
                gate = Element(
                    station.node.state,
                    station.tag.place,
                    Gate(),
                    {"success": (inner[0].name,)},
                    guards=station.inner.guards(inner),
                )
                found += [gate, *inner]  # even with no limit, for the orders that have waited here for the chain's file
            else:
                found.append(self._element(station, live, routes, None))
        return found, routes

    def _element(self, station: Station, live: LiveChain, routes: Routes, outer: Node | None) -> Element:
        node, prefix = station.node, f"{outer.state}/" if outer else ""
        if not (station.job and station.spec):
            work = Gate() if station.lacks else End()
            work.folders = station.awaited
            return Element(
                prefix + node.state,
                station.tag.place,
                work,
                delay=station.delay,
                holds=station.holds,
                lacks=station.lacks,
            )
        own = {"success": routes[route_to(prefix + node.next_state)]} if node.next_state else {}
        if node.error_state and not (outer and live.chain.node(node.error_state).is_end):
            own["error"] = routes[route_to(prefix + node.error_state)]
        elif outer and outer.error_state:
            own["error"] = routes[route_to(outer.error_state)]
        spec = station.spec
        if outer:
            spec = structs.replace(spec, outer_state=outer.state, outer_error_state=outer.error_state)
        return self._jobs.element(
            station.job,
            prefix + node.state,
            station.tag.place,
            spec,
            live.chain,
            routes=own | routes if own else {},
            delay=station.delay,
            holds=station.holds,
        )


def _goes_on(tag: Tag) -> bool:
    return bool(tag.get("job") or tag.get("job_chain"))


def _node(tag: Tag, following: Tag | None) -> Node:
    if re.fullmatch(r"\(.*\)", state := tag.need("state")):
        tag.fail("a state in parentheses is not supported: such names are kept for Stepwell's own elements")
    if not _goes_on(tag):
        return Node(state, is_end=True)
    return Node(
        state, None, tag.get("next_state") or (following.need("state") if following else None), tag.get("error_state")
    )


def _inner_stations(outer: Station) -> list[Station]:
    assert outer.inner
    if sink := next((each for each in outer.inner.stations if each.tag.name == "file_order_sink"), None):
        sink.tag.fail("a <file_order_sink> in a nested chain is not supported; put it in the outer one")
    return [each for each in outer.inner.stations if not each.node.is_end]


def _targets(live: LiveChain) -> Iterator[tuple[str, str]]:
    """Each state, with the element that an order in that state goes to."""
    entrances = {each.node.state: each.node.state for each in live.stations}
    nested = [(each, each.inner) for each in live.stations if each.inner]
    for station, inner in nested:
        if inner.stations[0].node.is_end:
            station.tag.fail("a nested chain must start with a job")
        if inner.most_orders is None:
            entrances[station.node.state] = f"{station.node.state}/{inner.chain.nodes[0].state}"
    yield from entrances.items()
    for station, inner in nested:
        for node in inner.chain.nodes:
            if (name := f"{station.node.state}/{node.state}") in entrances:
                station.tag.fail(f"the state '{name}' stands for a node of this nested chain; rename the other")
            yield name, entrances[station.node.next_state or ""] if node.is_end else name


def _return_codes(live: LiveChain, tag: Tag) -> Iterator[tuple[int, int, str]]:
    for rule in (each for group in tag.all("on_return_codes") for each in group):
        target = rule.one("to_state") or rule.fail("<on_return_code> needs a <to_state>")
        state = live.check_state(target, "state") or target.need("state")
        yield from ((lowest, highest, state) for lowest, highest in rule.require("return_code", _ranges))


def _ranges(text: str) -> list[tuple[int, int]]:
    bounds = (word.partition("..") for word in text.split())
    return [(number(-255)(lowest), number(-255)(highest or lowest)) for lowest, _, highest in bounds]
