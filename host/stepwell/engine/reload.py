"""Notices that flows or scripts have changed on disk, and puts the new versions in, if they are sound."""

import asyncio
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.engine.deployments import Deployment
from stepwell.engine.observer import Notice
from stepwell.errors import ConfigurationError, Place, Problem, StepwellError
from stepwell.extensions import Loader
from stepwell.flow.loading import load_project
from stepwell.flow.model import Behaviour, Flow, Origin, Project, ScriptWork
from stepwell.store.topics import HALT

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

LOOK_SECONDS = 1.0
_REST_FOR_WORK = 20  # so that looking at very many files takes a twentieth of a core at most
_START_MARGIN_NS = 20_000_000  # file times come from a coarser clock

# A path, and whether a change of content counts, or only that it has become another file or folder.
type Watch = tuple[str, bool]
type Stamps = dict[Watch, tuple[int, ...] | None]
type Errors = dict[str, list[Problem]]  # by absolute path


class Reloader:
    """A service for the engine. Make it before the project is loaded, so that it misses no edit."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded_at = time.time_ns() - _START_MARGIN_NS
        self._tried: dict[str, Stamps] = {}  # by flow: its files when it was last loaded, well or not
        self._complaints: set[str] = set()
        self._mentioned: set[str] = set()
        self._behaviours: dict[tuple[str, str], Behaviour] = {}  # the latest of each element, even if it has gone

    async def __call__(self, engine: Engine) -> None:
        self._engine = engine
        self._loader = self._loader_now()
        self._origin = _origin_of(engine.flows.values())
        self._watched = {name: self._files_of(flow) for name, flow in engine.flows.items()}
        settled = previous = await self._note(engine.flows, self._loaded_at, {})
        pause = 0.0
        while True:
            await asyncio.sleep(max(LOOK_SECONDS, pause))
            current, seconds = await asyncio.to_thread(self._look)
            pause = seconds * _REST_FOR_WORK
            # Twice the same, so that a file that is still being saved is not taken for the new version.
            if current != settled and current == previous:
                started = time.time_ns() - _START_MARGIN_NS
                settled = await self._note(await self._reload(), started, current)
            previous = current

    async def _note(self, flows: Iterable[str], loaded_at: int, before: Stamps) -> Stamps:
        """Take it that these flows have been made from the files as they were then."""
        self._everything = await asyncio.to_thread(self._all_watches)
        stamps, _ = await asyncio.to_thread(self._look, loaded_at)
        self._tried |= {name: {each: stamps[each] for each in self._watched[name]} for name in flows}
        # What the load has not seen may be in a folder that was moved here meanwhile, with its old times.
        return stamps | dict.fromkeys(stamps.keys() - self._everything - before.keys(), ())

    def _all_watches(self) -> set[Watch]:
        """With the folders, in which new files may appear."""
        shared = self._origin.files if self._origin else ()
        watches = {(file, True) for file in (*self._mentioned, *shared)}.union(*self._watched.values())
        folders = {os.path.dirname(path) for path, content in watches if content}
        return watches | {(folder, True) for folder in (*folders, os.path.abspath(self._path))}

    def _look(self, trusted_before: int | None = None) -> tuple[Stamps, float]:
        """And the processor time that it took."""
        started = time.thread_time()
        listed = {(file, True) for file in (self._origin.listing() if self._origin else ())}
        return _stamps(self._everything | listed, trusted_before), time.thread_time() - started

    def _files_of(self, flow: Flow) -> set[Watch]:
        """But for those of its origin, for which its version stands."""
        work = [element.work for element in flow.elements.values() if isinstance(element.work, ScriptWork)]
        grants = [self._engine.overrides.grants, *(each.grants for each in work)]
        # A worker's grant is tied to the very file or folder, so one that has been replaced needs new workers.
        granted = [*flow.references, *(path for each in grants for path in (*each.read, *each.write, *each.exec))]
        waiting = (each for name, each in flow.behaviours.items() if flow.elements[name].lacks)
        granted += (folder for each in waiting for folder in each.folders)
        read = [*flow.files, *(secret.file for each in work for secret in each.secrets.values() if secret.file)]
        for request in (request for each in work for request in (each.script, *each.monitors)):
            read += (request.folder / name for name in (request.target, *request.libraries, *request.classpath))
        if deployment := self._engine.deployments.running.get(flow.name):
            read += (Path(file) for crew in deployment.crews for script in crew.roster.scripts for file in script.files)
        paths = set(map(os.path.abspath, read))
        if flow.origin:
            paths -= {name for file in flow.files for name in (os.path.abspath(file), os.path.realpath(file))}
        return {(path, False) for path in granted} | {(path, True) for path in paths}

    def _loader_now(self) -> Loader | None:
        return next((loader for loader in self._engine.plugins.loaders if loader.accepts(self._path)), None)

    def _load(self) -> Project:
        try:
            if self._loader_now() not in (self._loader, None):  # a script may have written the file that does this
                raise StepwellError("a new file makes this another kind of project; remove it, or restart the host")
            return load_project(self._path, self._engine.plugins, self._engine.overrides)
        except ConfigurationError as error:
            return Project((), error.problems)
        except Exception as error:  # not even a fault in a loader may end the host
            return Project((), (Problem(Place(str(self._path)), str(error) or repr(error)),))

    async def _reload(self) -> list[str]:
        """Return the flows that have been replaced."""
        engine, project = self._engine, await asyncio.to_thread(self._load)
        errors: Errors = {}
        for problem in (problem for problem in project.problems if not problem.warning):
            errors.setdefault(os.path.abspath(problem.place.file), []).append(problem)
        self._mentioned = set(errors)
        if origin := _origin_of(project.flows):
            self._origin = origin
            for former in {flow.origin for flow in engine.flows.values() if flow.origin}:
                former.files = origin.files
        loaded = {flow.name: flow for flow in project.flows if not self._is_maimed(flow, errors)}
        self._mind_the_missing([flow for name, flow in engine.flows.items() if name not in loaded], project, errors)

        changed = await asyncio.to_thread(self._changed, self._without_splinters(loaded))
        for flow in changed:
            self._pass_on_behaviours(flow)
        ready = []
        for flow, outcome in zip(changed, await engine.deployments.prepare(changed), strict=True):
            if isinstance(outcome, Deployment):
                self._end_timed_halts(flow.name)
                ready.append(outcome)
            else:
                self._tried.pop(flow.name, None)
                self._complain(flow.name, str(outcome))
        engine.deployments.activate(ready)
        for flow in (each.flow for each in ready):
            engine.notify(Notice("info", flow.name, "", "reloaded"))
            for problem in flow.lacks:
                engine.notify(Notice("warning", flow.name, "", str(problem)))
            self._watched[flow.name] = self._files_of(flow)
        if changed:
            engine.deployments.warn_of_stranded_jobs(engine.database.queues())
        return [each.flow.name for each in ready]

    def _pass_on_behaviours(self, flow: Flow) -> None:
        if former := self._engine.flows.get(flow.name):
            self._behaviours |= {(flow.name, name): each for name, each in former.behaviours.items()}
        for name, each in flow.behaviours.items():
            if before := self._behaviours.get((flow.name, name)):
                each.succeed(before)

    def _without_splinters(self, loaded: dict[str, Flow]) -> list[Flow]:
        """A part of a flow that is broken for now must not start as a new flow, beside the last good version."""
        running = self._engine.deployments.running
        parts = {file for name in running.keys() - loaded.keys() for file in running[name].flow.files}
        parts -= {file for name in running.keys() & loaded.keys() for file in loaded[name].files}
        return [
            flow
            for name, flow in loaded.items()
            if name in running or not flow.origin or Path(os.path.abspath(flow.place.file)) not in parts
        ]

    def _changed(self, flows: list[Flow]) -> list[Flow]:
        self._watched |= {flow.name: self._files_of(flow) for flow in flows}
        stamps = _stamps(set[Watch]().union(*self._watched.values()))
        running = self._engine.deployments.running
        return [
            flow
            for flow in flows
            if flow.name not in running
            or flow.version != running[flow.name].flow.version
            or {each: stamps[each] for each in self._watched[flow.name]} != self._tried.get(flow.name)
        ]

    def _is_maimed(self, flow: Flow, errors: Errors) -> bool:
        """Whether it loads only because a part that it has had is left out for its errors."""
        former = self._engine.deployments.running.get(flow.name)
        lost = set(former.flow.files) - set(flow.files) if former and errors else ()
        return any(os.path.abspath(file) in errors for file in lost)

    def _mind_the_missing(self, flows: Iterable[Flow], project: Project, errors: Errors) -> None:
        engine, unclaimed = self._engine, dict(errors)
        loadable = {flow.name for flow in project.flows}
        for flow in flows:
            files = {*map(os.path.abspath, flow.files), *(path for path, _ in self._watched.get(flow.name, ()))}
            own = sorted(files & errors.keys())
            for file in own:
                unclaimed.pop(file, None)
            if project.left_out is None:
                is_broken = bool(errors) and os.path.exists(flow.place.file)
            else:
                is_broken = flow.name in project.left_out or flow.name in loadable
            self._tried.pop(flow.name, None)
            if is_broken:
                self._complain(flow.name, "\n".join(str(each) for file in own or errors for each in errors[file]))
            else:
                self._retire(flow)
        complaints = {problems[0].place.file: problems for problems in unclaimed.values()}
        for file in self._complaints | complaints.keys():
            engine.report(file, "", "\n".join(map(str, complaints.get(file, ()))) or None)
        self._complaints = set(complaints)

    def _retire(self, flow: Flow) -> None:
        engine, gone = self._engine, f"{flow.place.file} no longer describes this flow"
        if flow.name in engine.deployments.running:
            self._end_timed_halts(flow.name)
            engine.deployments.retire(flow.name)
            engine.on_lanes_changed()
            engine.deployments.hand_over()
            engine.notify(Notice("info", flow.name, "", "removed"))
        # Among many flows, to remove one is routine. A flow's own folder may have gone by mistake.
        is_trouble = not flow.origin or engine.database.unfinished(flow.name)
        engine.report(flow.name, "", f"{gone}; its jobs are kept" if is_trouble else None, quietly=not is_trouble)

    def _end_timed_halts(self, flow: str) -> None:
        """They go with the version that is being replaced, which would never report their end."""
        if former := self._engine.deployments.running.get(flow):
            for element in former.flow.elements:
                self._engine.report(flow, element, None, HALT, quietly=True)

    def _complain(self, flow: str, reason: str) -> None:
        is_running = flow in self._engine.deployments.running
        self._engine.report(flow, "", reason + ("\nthe last good version keeps running" if is_running else ""))


def _origin_of(flows: Iterable[Flow]) -> Origin | None:
    return next((flow.origin for flow in flows), None)


def _stamps(watched: set[Watch], trusted_before: int | None = None) -> Stamps:
    """What has changed since `trusted_before` may have been read half way, and gets a stamp that matches nothing."""
    stamps: Stamps = {}
    for path, content in watched:
        try:
            status = os.stat(path)
        except OSError:
            stamps[path, content] = None
            continue
        stamps[path, content] = status.st_dev, status.st_ino, *((status.st_size, status.st_ctime_ns) if content else ())
        if content and trusted_before and trusted_before <= status.st_ctime_ns <= time.time_ns():
            stamps[path, content] = ()
    return stamps
