"""Puts a flow together: the nodes of a chain, or one job, with the ways in which orders get there."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from stepwell.errors import ConfigurationError, Problem
from stepwell.flow.model import Element, Flow, ScriptWork, Want
from stepwell.reading.patterns import Bounded
from stepwell_plugins.folders.intake import Intake
from stepwell_plugins.jobscheduler.catalog import facts_about
from stepwell_plugins.jobscheduler.live.chains import Chains, LiveChain, Routes
from stepwell_plugins.jobscheduler.live.desk import Commands, Entrance, FileSource
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.file_orders import FileOrders
from stepwell_plugins.jobscheduler.live.folder import Folder
from stepwell_plugins.jobscheduler.live.jobs import Job, Jobs
from stepwell_plugins.jobscheduler.live.orders import Orders, Permanent
from stepwell_plugins.jobscheduler.live.permanent import PermanentOrder
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.patterns import bounded
from stepwell_plugins.jobscheduler.preparing import JobRequest
from stepwell_plugins.jobscheduler.spec import COMMANDS, ENTRANCE, Command, JobEntry
from stepwell_plugins.porting.drafting import is_windows_path

_TO_ENTRANCE = {"success": (ENTRANCE,)}


class Flows:
    def __init__(self, folder: Folder, jobs: Jobs, chains: Chains, orders: Orders) -> None:
        self._folder = folder
        self._jobs = jobs
        self._chains = chains
        self._orders = orders

    def of_chain(self, entry: Entry, order_files: Sequence[Entry]) -> Flow | None:
        folder, orders = self._folder, []
        if not (live := folder.make(entry, self._chains.read)):
            return None
        for each in order_files:
            with folder.tracker.apart() as inputs:
                order = folder.make(each, self._orders.read)
            if order:  # one with errors is no part of the flow
                folder.tracker.current.include(inputs)
                orders.append(order)
        nodes, routes = self._chains.elements(live)
        sources = [(tag, live.check_state(tag, "next_state")) for tag in live.tag.all("file_order_source")]
        routes = {"success": next(iter(routes.values())), **routes}
        return self._flow(entry.path, live.tag, nodes, routes, live.jobs, orders, sources, live)

    def of_job(self, entry: Entry, flow_name: str) -> Flow | None:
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
            Path(os.path.abspath(folder.root)),
            folder.timezone,
            {element.name: element for element in elements},
            scope="(live folder)",
            orders={order_id: f"(order {order_id})" for order_id in permanent},
            blockers=tuple(dict.fromkeys(blockers)),
            version=self._settings_of(jobs),
        )
        if problems := flow.check():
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


def _places(flow: str, nodes: Iterable[Element]) -> Iterator[JobEntry]:
    for element in nodes:
        if isinstance(element.work, ScriptWork):
            request: JobRequest = element.work.script.options["job"]
            entry = request.job.entry
            if not entry.flow:
                entry.flow, entry.element = flow, element.name
            yield structs.replace(entry, flow=flow, element=element.name, takes_orders=bool(request.node))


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
