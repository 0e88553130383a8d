"""Reads all of a live folder. Each job chain becomes a flow, and so does each job that takes no orders."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.flow.model import Flow, Origin, Overrides, Project
from stepwell_plugins.jobscheduler.live.chains import Chains
from stepwell_plugins.jobscheduler.live.code import Scripts
from stepwell_plugins.jobscheduler.live.entries import Entry, files_in
from stepwell_plugins.jobscheduler.live.flows import Flows
from stepwell_plugins.jobscheduler.live.folder import Folder, absolute
from stepwell_plugins.jobscheduler.live.inputs import Inputs
from stepwell_plugins.jobscheduler.live.jobs import Job, Jobs
from stepwell_plugins.jobscheduler.live.orders import Orders
from stepwell_plugins.jobscheduler.live.schedules import Schedules
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.preparing import problems_of_unused
from stepwell_plugins.jobscheduler.spec import Settled, look_up
from stepwell_plugins.porting.sidecar import Sidecar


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
        chains = Chains(folder, self._jobs)
        self._orders = Orders(folder, self._schedules, chains)
        self._make = Flows(folder, self._jobs, chains, self._orders)
        self._common = Inputs()
        self._flows: list[Flow] = []
        self._left_out: set[str] = set()

    def load(self) -> Project:
        folder = self._folder
        with folder.tracker.apart() as self._common:
            self._read_configuration()
        self._read_shared_objects()
        jobs = [job for entry in folder.all("job") if (job := folder.make(entry, self._jobs.read))]
        orders: dict[Entry | None, list[Entry]] = {}
        for entry in folder.all("order"):
            folder.make(entry, self._orders.read)
            orders.setdefault(folder.find("job_chain", entry.name.partition(",")[0], entry.folder), []).append(entry)
        for entry in folder.all("job_chain"):
            self._add_flow(entry.path, partial(self._make.of_chain, entry, orders.get(entry, [])))
        in_chains = self._jobs_in_chains()
        for entry in (entry for entry in folder.all("job") if entry.path.lower() not in in_chains):
            name = entry.path + ".job" * bool(folder.find("job_chain", entry.path, ""))
            if (job := folder.make(entry, self._jobs.read)) and job.request.job.entry.takes_orders:
                folder.warn(job.tag, "no job chain has this job, so it does not run")
            else:
                self._add_flow(name, partial(self._make.of_job, entry, name))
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

    def _read_shared_objects(self) -> None:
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
        folder = self._folder
        return {
            absolute(job, entry.folder).lower()
            for entry in folder.all("job_chain")
            for job in folder.references(entry, "job")
        }


def _bad_commands(job: Job, targets: Mapping[str, Mapping[str, object]]) -> Iterator[Problem]:
    """Their targets may be unusable for now, which must not stop this job."""
    for command in (each for group in job.tag.all("commands") for each in group):
        for attribute in filter(command.get, targets):
            try:
                kind, folder = attribute.replace("_", " "), job.path.rpartition("/")[0]
                look_up(targets[attribute], kind, command.need(attribute), folder)
            except LookupError as error:
                yield Problem(command.place, f"{error}, so this command will fail", warning=True)


def _unread(configuration: Tag) -> Iterator[Problem]:
    for tag in configuration.all("base", "commands", "scheduler_script", "script"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml is not supported")
    for tag in configuration.all("plugins", "web_services", "http_server", "cluster"):
        yield Problem(tag.place, f"<{tag.name}> in scheduler.xml has no effect here", warning=True)
