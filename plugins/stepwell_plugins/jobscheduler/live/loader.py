"""Makes a flow of each job chain, and of each job that takes no orders."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.flow.model import Element, Flow, Overrides, Project, Region, ScriptWork, Want
from stepwell_plugins.folders.intake import Intake
from stepwell_plugins.jobscheduler import builtin
from stepwell_plugins.jobscheduler.commands import read_order
from stepwell_plugins.jobscheduler.live.chains import Chains, LiveChain, Routes
from stepwell_plugins.jobscheduler.live.code import Scripts
from stepwell_plugins.jobscheduler.live.desk import Commands, Entrance, FileSource
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.file_orders import FileOrders
from stepwell_plugins.jobscheduler.live.folder import Folder, absolute
from stepwell_plugins.jobscheduler.live.jobs import Job, Jobs, wants_of
from stepwell_plugins.jobscheduler.live.permanent import PermanentOrder
from stepwell_plugins.jobscheduler.live.schedules import Schedules
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.patterns import compiled
from stepwell_plugins.jobscheduler.preparing import problems_of_unused
from stepwell_plugins.jobscheduler.run_time import RunTime
from stepwell_plugins.jobscheduler.spec import COMMANDS, ENTRANCE, Catalog, Command, look_up
from stepwell_plugins.porting.drafting import is_windows_path
from stepwell_plugins.porting.sidecar import Sidecar

_TO_ENTRANCE = {"success": (ENTRANCE,)}


class Permanent(NamedTuple):
    tag: Tag
    order: Command
    run_time: RunTime | None


def load(root: Path, overrides: Overrides) -> Project:
    try:
        return _Loader(Folder(root, Sidecar.read(root), overrides)).load()
    except ConfigurationError as error:  # in a file that concerns the whole folder
        return Project((), error.problems)


class _Loader:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._schedules = Schedules(folder)
        self._jobs = Jobs(folder, self._schedules, lambda: self._packed_catalog)
        self._chains = Chains(folder, self._jobs)
        self._catalog = Catalog(os.path.abspath(folder.root))

    @cached_property
    def _packed_catalog(self) -> bytes:
        return msgspec.msgpack.encode(self._catalog)

    def load(self) -> Project:
        folder, catalog = self._folder, self._catalog
        if folder.configuration:
            parameters = folder.parameters(folder.configuration, "")
            catalog.variables = {name: value for name, (value, _) in parameters.items()}
            folder.report(*_unread(folder.configuration))
        self._read_the_rest()
        jobs = [job for entry in folder.all("job") if (job := folder.make(entry, self._jobs.read))]
        chains = [chain for entry in folder.all("job_chain") if (chain := folder.make(entry, self._chains.read))]
        orders: dict[str, list[Permanent]] = {}
        for path, order in filter(None, (folder.make(entry, self._read_order) for entry in folder.all("order"))):
            orders.setdefault(path, []).append(order)
        catalog.jobs = {job.path.lower(): job.request.job.entry for job in jobs}
        flows = []
        for live in chains:
            try:
                flows.append(self._chain_flow(live, orders.get(live.entry.path, [])))
            except ConfigurationError as error:
                folder.report(*error.problems)
        in_chains = self._jobs_in_chains()
        for job in (job for job in jobs if job.path.lower() not in in_chains):
            try:
                if job.request.job.entry.takes_orders:
                    folder.warn(job.tag, "no job chain has this job, so it does not run")
                else:
                    flows.append(self._job_flow(job))
            except ConfigurationError as error:
                folder.report(*error.problems)
        for job in jobs:
            job.request.job.entry.takes_orders |= job.path.lower() in in_chains
            folder.report(*self._bad_commands(job))
            if not job.request.job.entry.flow:  # so no worker will load it
                folder.report(*(problem for part in job.parts for problem in problems_of_unused(part)))
        folder.report(*folder.sidecar.unknown_jobs(entry.path for entry in folder.all("job")))
        if not flows and all(problem.warning for problem in folder.problems):
            folder.report(
                Problem(
                    Place(str(folder.root)), "nothing here can run: there is no job chain, and no job of its own", True
                )
            )
        return Project(tuple(flows), tuple(folder.problems), tuple(folder.wants))

    def _read_the_rest(self) -> None:
        """So that their errors show even if nothing refers to them."""
        folder = self._folder
        for entry in folder.all("lock"):
            folder.make(entry, self._jobs.read_lock)
        for entry in folder.all("process_class"):
            folder.make(entry, self._jobs.read_process_class)
        for entry in folder.all("schedule"):
            folder.make(entry, self._schedules.read)
        for entry in folder.all("monitor"):
            folder.make(entry, Scripts(folder, entry).named_monitor)

    def _jobs_in_chains(self) -> set[str]:
        """Of unusable chains too: a shell job in one must not be taken for a job of its own."""
        found: set[str] = set()
        for entry in self._folder.all("job_chain"):
            if tag := self._folder.make(entry, self._folder.parse):
                found |= {absolute(each.get("job") or "", entry.folder).lower() for each in tag}
        return found

    def _read_order(self, entry: Entry) -> tuple[str, Permanent]:
        folder = self._folder
        tag = folder.read(entry)
        chain_name, comma, order_id = entry.name.partition(",")
        if not (comma and order_id):
            tag.fail("the file must be called CHAIN,ID.order.xml")
        if tag.get("id") not in (None, order_id):
            tag.fail(f"SCHEDULER-436 the id must be '{order_id}', as in the file's name")
        if (
            absolute(tag.get("job_chain") or chain_name, entry.folder).lower()
            != absolute(chain_name, entry.folder).lower()
        ):
            tag.fail(f"SCHEDULER-437 the job chain must be '{chain_name}', as in the file's name")
        if tag.get("at"):
            tag.fail("`at` is not supported in an order file; write <run_time><at at=.../></run_time>")
        tag.element.set("job_chain", chain_name)
        live = folder.follow(tag, "job_chain", "job_chain", entry.folder, self._chains.read)
        for attribute in ("state", "end_state"):
            live.check_state(tag, attribute)
        built_in = {part.built_in for job in live.jobs for part in job.parts} - {None, builtin.NOTHING, builtin.SINK}
        parameters: dict[str, tuple[str, Tag]] = {}
        for holder in (*tag.all("payload"), tag):
            parameters |= folder.parameters(holder, entry.folder, keep_unknown=bool(built_in))
        folder.wants += wants_of(parameters, not built_in.isdisjoint(builtin.WRITERS.values()))
        order = read_order(tag, {name: value for name, (value, _) in parameters.items()})
        order.id = order_id
        run_time = self._schedules.run_time(given, entry) if (given := tag.one("run_time")) else None
        return live.entry.path, Permanent(tag, order, run_time)

    def _chain_flow(self, live: LiveChain, orders: Sequence[Permanent]) -> Flow:
        nodes, routes = self._chains.elements(live)
        sources = [(tag, live.check_state(tag, "next_state")) for tag in live.tag.all("file_order_source")]
        routes = {"success": next(iter(routes.values())), **routes}
        flow = self._flow(live.entry.path, live.tag, nodes, routes, live.jobs, orders, sources, live.guards(nodes))
        self._catalog.chains[live.entry.path.lower()] = live.chain
        return flow

    def _job_flow(self, job: Job) -> Flow:
        name = job.path.rpartition("/")[2]
        element = self._jobs.element(job, name, job.tag.place, None, ())
        starts = job.run_time and job.is_enabled and (job.run_time.has_starts or job.run_time.plan.once)
        orders = [Permanent(job.tag, Command(id=name), job.run_time)] if starts else []
        sources = [(tag, None) for tag in job.tag.all("start_when_directory_changed")]
        flow_name = job.path + ".job" * bool(self._folder.find("job_chain", job.path, ""))
        return self._flow(flow_name, job.tag, [element], {"success": (name,)}, [job], orders, sources)

    def _flow(
        self,
        name: str,
        tag: Tag,
        nodes: Sequence[Element],
        routes: Routes,
        jobs: Iterable[Job],
        orders: Sequence[Permanent],
        sources: Sequence[tuple[Tag, str | None]],
        guards: tuple[Region, ...] = (),
    ) -> Flow:
        folder = self._folder
        watched = [self._file_source(*source) for source in sources]
        permanent = {each.order.id or "": each.order for each in orders}
        elements = [
            Element(ENTRANCE, tag.place, Entrance(permanent, watched), routes, guards=guards),
            *nodes,
            *map(_order_element, orders),
            *_intakes(watched, [each for each, _ in sources]),
            Element(COMMANDS, tag.place, Commands(permanent), routes),
        ]
        places = (*(each for each, _ in sources), *tag.all("file_order_sink"))
        blockers = [*(each for job in jobs for each in self._jobs.blockers(job)), *self._unmapped(places)]
        writes = folder.overrides.grants.write or any(
            isinstance(each.work, ScriptWork) and each.work.grants.write for each in nodes
        )
        flow = Flow(
            name,
            tag.place,
            Path(self._catalog.root),
            folder.timezone,
            {element.name: element for element in elements},
            files=(*folder.sidecar.files, *(folder.files if writes else ())),
            scope="(live folder)",
            orders={order_id: f"(order {order_id})" for order_id in permanent},
            blockers=tuple(dict.fromkeys(blockers)),
        )
        if problems := [
            Problem(flow.elements[at].place, cause)
            for at, each in flow.behaviours.items()
            for cause in each.check(flow)
        ]:
            raise ConfigurationError(*problems)
        for element in nodes:
            if (
                isinstance(element.work, ScriptWork)
                and not (entry := element.work.script.options["job"].job.entry).flow
            ):
                entry.flow, entry.element = name, element.name
        return flow

    def _file_source(self, tag: Tag, state: str | None) -> FileSource:
        tag.need("directory")
        path = self._folder.located(self._folder.expanded(tag, "directory"))
        return FileSource(path, tag.read("regex", compiled) or compiled(""), state)

    def _unmapped(self, tags: Iterable[Tag]) -> Iterator[Problem]:
        for tag in tags:
            path = self._folder.expanded(tag, "move_to" if tag.name == "file_order_sink" else "directory")
            if is_windows_path(self._folder.mapped(path)):
                self._folder.wants.append(Want(tag.place, "read", path))
                yield Problem(
                    tag.place, f"{path} is a Windows path; say where it lies here with `map_path:` or --map-path"
                )

    def _bad_commands(self, job: Job) -> Iterator[Problem]:
        """Their targets may be unusable for now, which must not stop this job."""
        targets: dict[str, Mapping[str, object]] = {"job_chain": self._catalog.chains, "job": self._catalog.jobs}
        for command in (each for group in job.tag.all("commands") for each in group):
            for attribute in filter(command.get, targets):
                try:
                    look_up(
                        targets[attribute],
                        attribute.replace("_", " "),
                        command.need(attribute),
                        job.path.rpartition("/")[0],
                    )
                except LookupError as error:
                    yield Problem(command.place, f"{error}, so this command will fail", warning=True)


def _unread(configuration: Tag) -> Iterator[Problem]:
    for tag in configuration.all("base", "commands", "scheduler_script", "script"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml is not supported")
    for tag in configuration.all("plugins", "web_services", "http_server", "cluster"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml has no effect here", warning=True)


def _order_element(permanent: Permanent) -> Element:
    order_id = permanent.order.id or ""
    identity = hashlib.sha256(permanent.tag.xml.encode()).hexdigest() if permanent.run_time is None else order_id
    return Element(
        f"(order {order_id})", permanent.tag.place, PermanentOrder(order_id, permanent.run_time, identity), _TO_ENTRANCE
    )


def _intakes(sources: Sequence[FileSource], tags: Sequence[Tag]) -> Iterator[Element]:
    """One for each folder, so that a file which two sources match makes one order."""
    for path, tag in {source.folder: tag for source, tag in zip(sources, tags, strict=True)}.items():
        patterns = [source.pattern for source in sources if source.folder == path]

        def matches(name: str, folder: str = path, patterns: list[re.Pattern[str]] = patterns) -> bool:
            return any(pattern.search(name) for pattern in patterns) and not os.path.isdir(os.path.join(folder, name))

        work = FileOrders(path, matches) if tag.name == "file_order_source" else Intake(path, matches, None, leave=True)
        yield Element(f"(files in {tag.get('directory')})", tag.place, work, _TO_ENTRANCE)
