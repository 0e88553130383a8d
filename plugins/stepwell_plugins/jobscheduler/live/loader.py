"""Makes a flow of each job chain, and of each job that takes no orders."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.flow.model import Element, Flow, Origin, Overrides, Project, ScriptWork, Want
from stepwell.reading.patterns import Bounded
from stepwell_plugins.folders.intake import Intake
from stepwell_plugins.jobscheduler import builtin
from stepwell_plugins.jobscheduler.catalog import facts_about
from stepwell_plugins.jobscheduler.commands import read_order
from stepwell_plugins.jobscheduler.live.chains import Chains, LiveChain, Routes
from stepwell_plugins.jobscheduler.live.code import Scripts
from stepwell_plugins.jobscheduler.live.desk import Commands, Entrance, FileSource
from stepwell_plugins.jobscheduler.live.entries import Entry, files_in
from stepwell_plugins.jobscheduler.live.file_orders import FileOrders
from stepwell_plugins.jobscheduler.live.folder import Folder, absolute
from stepwell_plugins.jobscheduler.live.inputs import Inputs
from stepwell_plugins.jobscheduler.live.jobs import Job, Jobs, wants_of
from stepwell_plugins.jobscheduler.live.permanent import PermanentOrder
from stepwell_plugins.jobscheduler.live.schedules import Schedules
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.patterns import bounded
from stepwell_plugins.jobscheduler.preparing import JobRequest, problems_of_unused
from stepwell_plugins.jobscheduler.run_time import RunTime
from stepwell_plugins.jobscheduler.spec import COMMANDS, ENTRANCE, Command, JobEntry, Settled, look_up
from stepwell_plugins.porting.drafting import is_windows_path
from stepwell_plugins.porting.sidecar import Sidecar

_TO_ENTRANCE = {"success": (ENTRANCE,)}


class Permanent(NamedTuple):
    tag: Tag
    order: Command
    run_time: RunTime | None
    lacks: tuple[Problem, ...] = ()


def load(root: Path, overrides: Overrides) -> Project:
    try:
        return _Loader(Folder(root, Sidecar.read(root), overrides)).load()
    except ConfigurationError as error:  # in a file that concerns the whole folder
        return Project((), error.problems)


class _Loader:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._schedules = Schedules(folder)
        self._settled = Settled(os.path.abspath(folder.root))
        self._jobs = Jobs(folder, self._schedules, self._settled)
        self._chains = Chains(folder, self._jobs)
        self._common = Inputs()
        self._flows: list[Flow] = []
        self._left_out: set[str] = set()

    def load(self) -> Project:
        folder = self._folder
        with folder.tracker.apart() as self._common:
            self._read_configuration()
        self._read_the_rest()
        jobs = [job for entry in folder.all("job") if (job := folder.make(entry, self._jobs.read))]
        orders: dict[Entry | None, list[Entry]] = {}
        for entry in folder.all("order"):
            folder.make(entry, self._read_order)
            orders.setdefault(folder.find("job_chain", entry.name.partition(",")[0], entry.folder), []).append(entry)
        for entry in folder.all("job_chain"):
            self._add_flow(entry.path, partial(self._chain_flow, entry, orders.get(entry, [])))
        in_chains = self._jobs_in_chains()
        for entry in (entry for entry in folder.all("job") if entry.path.lower() not in in_chains):
            name = entry.path + ".job" * bool(folder.find("job_chain", entry.path, ""))
            if (job := folder.make(entry, self._jobs.read)) and job.request.job.entry.takes_orders:
                folder.warn(job.tag, "no job chain has this job, so it does not run")
            else:
                self._add_flow(name, partial(self._job_flow, entry, name))
        self._look_over(jobs, in_chains)
        return self._project()

    def _read_configuration(self) -> None:
        folder = self._folder
        if folder.configuration:
            parameters = folder.parameters(folder.configuration, "")
            self._settled.variables = {name: value for name, (value, _) in parameters.items()}
            folder.report(*_unread(folder.configuration))
        self._schedules.read_holidays()

    def _add_flow(self, name: str, make: Callable[[], Flow | None]) -> None:
        folder, flow = self._folder, None
        with folder.tracker.apart() as inputs:
            try:
                flow = make()
            except ConfigurationError as error:
                folder.report(*error.problems)
        if not flow:
            self._left_out.add(name)
            return
        files = self._common.files | inputs.files
        version = hashlib.sha256(repr((sorted(files.items()), flow.version)).encode()).hexdigest()
        self._flows.append(replace(flow, files=(*folder.sidecar.files, *map(Path, files)), version=version))

    def _look_over(self, jobs: Sequence[Job], in_chains: set[str]) -> None:
        folder = self._folder
        targets: dict[str, Mapping[str, object]] = {
            "job_chain": {flow.name.lower(): flow for flow in self._flows if folder.find("job_chain", flow.name, "")},
            "job": {job.path.lower(): job for job in jobs},
        }
        for job in jobs:
            job.request.job.entry.takes_orders |= job.path.lower() in in_chains
            folder.report(*_bad_commands(job, targets))
            if not job.request.job.entry.flow:  # so no worker will load it
                folder.report(*(problem for part in job.parts for problem in problems_of_unused(part)))
        folder.report(*folder.sidecar.unknown_jobs(entry.path for entry in folder.all("job")))

    def _project(self) -> Project:
        folder = self._folder
        of_elements = {problem for flow in self._flows for problem in flow.lacks}
        folder.report(*(problem for problem in folder.lacks if problem not in of_elements))
        if not self._flows and all(problem.warning for problem in folder.problems):
            cause = "nothing here can run: there is no job chain, and no job of its own"
            folder.report(Problem(Place(str(folder.root)), cause, warning=True))
        files = (*map(os.path.abspath, folder.sidecar.files), *folder.tracker.files)
        origin = Origin(files, partial(files_in, Path(self._settled.root)))
        flows = tuple(replace(flow, origin=origin) for flow in self._flows)
        return Project(flows, tuple(folder.problems), tuple(folder.wants), frozenset(self._left_out))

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

    def _read_order(self, entry: Entry) -> Permanent | None:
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
        if not live:
            return None
        for attribute in ("state", "end_state"):
            live.check_state(tag, attribute)
        built_in = {part.built_in for job in live.jobs for part in job.parts} - {None, builtin.NOTHING, builtin.SINK}
        parameters: dict[str, tuple[str, Tag]] = {}
        for holder in (*tag.all("payload"), tag):
            parameters |= folder.parameters(holder, entry.folder, keep_unknown=bool(built_in))
        folder.wants += wants_of(parameters, not built_in.isdisjoint(builtin.WRITERS.values()))
        order = read_order(tag, {name: value for name, (value, _) in parameters.items()})
        order.id = order_id
        with folder.needs() as lacks:
            run_time = self._schedules.run_time(given, entry) if (given := tag.one("run_time")) else None
        return Permanent(tag, order, run_time, tuple(lacks))

    def _chain_flow(self, entry: Entry, order_files: Sequence[Entry]) -> Flow | None:
        folder, orders = self._folder, []
        if not (live := folder.make(entry, self._chains.read)):
            return None
        for each in order_files:
            with folder.tracker.apart() as inputs:
                order = folder.make(each, self._read_order)
            if order:  # one with errors is no part of the flow
                folder.tracker.current.include(inputs)
                orders.append(order)
        nodes, routes = self._chains.elements(live)
        sources = [(tag, live.check_state(tag, "next_state")) for tag in live.tag.all("file_order_source")]
        routes = {"success": next(iter(routes.values())), **routes}
        return self._flow(entry.path, live.tag, nodes, routes, live.jobs, orders, sources, live)

    def _job_flow(self, entry: Entry, flow_name: str) -> Flow | None:
        if not (job := self._folder.make(entry, self._jobs.read)):
            return None
        name = job.path.rpartition("/")[2]
        element = self._jobs.element(job, name, job.tag.place, None, None)
        starts = job.run_time and job.is_enabled and (job.run_time.has_starts or job.run_time.plan.once)
        orders = (
            [Permanent(job.tag, Command(id=name), job.run_time, () if job.starts_itself else job.lacks)]
            if starts
            else []
        )
        sources = [(tag, None) for tag in job.tag.all("start_when_directory_changed")]
        return self._flow(flow_name, job.tag, [element], {"success": (name,)}, [job], orders, sources)

    def _flow(
        self,
        name: str,
        tag: Tag,
        nodes: Sequence[Element],
        routes: Routes,
        jobs: Sequence[Job],
        orders: Sequence[Permanent],
        sources: Sequence[tuple[Tag, str | None]],
        live: LiveChain | None = None,
    ) -> Flow:
        folder = self._folder
        watched = [self._file_source(*source) for source in sources]
        permanent = {each.order.id or "": each.order for each in orders}
        complete = {each.order.id or "": each.order for each in orders if not each.lacks}
        elements = [
            Element(
                ENTRANCE, tag.place, Entrance(permanent, watched), routes, guards=live.guards(nodes) if live else ()
            ),
            *nodes,
            *map(_order_element, orders),
            *_intakes(watched, [each for each, _ in sources]),
            Element(COMMANDS, tag.place, Commands(complete), routes),
        ]
        places = (*(each for each, _ in sources), *tag.all("file_order_sink"))
        blockers = [*(each for job in jobs for each in self._jobs.blockers(job)), *self._unmapped(places)]
        flow = Flow(
            name,
            tag.place,
            Path(self._settled.root),
            folder.timezone,
            {element.name: element for element in elements},
            scope="(live folder)",
            orders={order_id: f"(order {order_id})" for order_id in permanent},
            blockers=tuple(dict.fromkeys(blockers)),
            version=self._settings_of(jobs),
        )
        if problems := [
            Problem(flow.elements[at].place, cause)
            for at, each in flow.behaviours.items()
            for cause in each.check(flow)
        ]:
            raise ConfigurationError(*problems)
        return replace(flow, facts=facts_about([*([live.chain] if live else []), *_places(name, nodes)]))

    def _settings_of(self, jobs: Iterable[Job]) -> str:
        """What stepwell.yaml says that concerns them."""
        settings, paths = self._folder.sidecar.settings, {job.path.lower() for job in jobs}
        own = (each for name, each in settings.jobs.items() if name.strip("/").lower() in paths)
        return repr([each.model_dump(exclude={"jobs"}, exclude_unset=True) for each in (settings, *own)])

    def _file_source(self, tag: Tag, state: str | None) -> FileSource:
        tag.need("directory")
        path = self._folder.located(self._folder.expanded(tag, "directory"))
        return FileSource(path, tag.read("regex", bounded) or bounded(""), state)

    def _unmapped(self, tags: Iterable[Tag]) -> Iterator[Problem]:
        for tag in tags:
            path = self._folder.expanded(tag, "move_to" if tag.name == "file_order_sink" else "directory")
            if is_windows_path(self._folder.mapped(path)):
                self._folder.wants.append(Want(tag.place, "read", path))
                yield Problem(
                    tag.place, f"{path} is a Windows path; say where it lies here with `map_path:` or --map-path"
                )


def _bad_commands(job: Job, targets: Mapping[str, Mapping[str, object]]) -> Iterator[Problem]:
    """Their targets may be unusable for now, which must not stop this job."""
    for command in (each for group in job.tag.all("commands") for each in group):
        for attribute in filter(command.get, targets):
            try:
                kind, folder = attribute.replace("_", " "), job.path.rpartition("/")[0]
                look_up(targets[attribute], kind, command.need(attribute), folder)
            except LookupError as error:
                yield Problem(command.place, f"{error}, so this command will fail", warning=True)


def _places(flow: str, nodes: Iterable[Element]) -> Iterator[JobEntry]:
    for element in nodes:
        if isinstance(element.work, ScriptWork):
            request: JobRequest = element.work.script.options["job"]
            entry = request.job.entry
            if not entry.flow:
                entry.flow, entry.element = flow, element.name
            yield structs.replace(entry, flow=flow, element=element.name, takes_orders=bool(request.node))


def _unread(configuration: Tag) -> Iterator[Problem]:
    for tag in configuration.all("base", "commands", "scheduler_script", "script"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml is not supported")
    for tag in configuration.all("plugins", "web_services", "http_server", "cluster"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml has no effect here", warning=True)


def _order_element(permanent: Permanent) -> Element:
    order_id = permanent.order.id or ""
    identity = hashlib.sha256(permanent.tag.xml.encode()).hexdigest() if permanent.run_time is None else order_id
    work = PermanentOrder(order_id, permanent.run_time, identity)
    return Element(f"(order {order_id})", permanent.tag.place, work, _TO_ENTRANCE, lacks=permanent.lacks)


def _intakes(sources: Sequence[FileSource], tags: Sequence[Tag]) -> Iterator[Element]:
    """One for each folder, so that a file which two sources match makes one order."""
    for path, tag in {source.folder: tag for source, tag in zip(sources, tags, strict=True)}.items():
        patterns = [source.pattern for source in sources if source.folder == path]

        def matches(name: str, folder: str = path, patterns: list[Bounded] = patterns) -> bool:
            return any(pattern.search(name) for pattern in patterns) and not os.path.isdir(os.path.join(folder, name))

        work = FileOrders(path, matches) if tag.name == "file_order_source" else Intake(path, matches, None, leave=True)
        yield Element(f"(files in {tag.get('directory')})", tag.place, work, _TO_ENTRANCE)
