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
from stepwell.flow.loading import load_project
from stepwell.flow.model import Flow, Project, ScriptWork
from stepwell.store.topics import HALT

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

LOOK_SECONDS = 1.0
_START_MARGIN_NS = 20_000_000  # file times come from a coarser clock

# By path: whether a change of content counts, or only that it has become another file or folder.
Watched = dict[str, bool]
Stamps = dict[str, tuple[int, ...] | None]


class Reloader:
    """A service for the engine. Make it before the project is loaded, so that it misses no edit."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded_at = time.time_ns() - _START_MARGIN_NS
        self._tried: dict[str, Stamps] = {}  # by flow: its files when it was last loaded, well or not
        self._complaints: set[str] = set()

    async def __call__(self, engine: "Engine") -> None:
        self._engine = engine
        self._watched: dict[str, Watched] = {name: self._files_of(flow) for name, flow in engine.flows.items()}
        self._mentioned: set[str] = set()
        for name, watched in self._watched.items():
            self._tried[name] = await asyncio.to_thread(_stamps, watched, self._loaded_at)
        settled = previous = await asyncio.to_thread(_stamps, self._everything(), self._loaded_at)
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            current = await asyncio.to_thread(_stamps, self._everything())
            # Twice the same, so that a file that is still being saved is not taken for the new version.
            if current != settled and current == previous:
                started = time.time_ns() - _START_MARGIN_NS
                await self._reload(started)
                settled = await asyncio.to_thread(_stamps, self._everything(), started)
            previous = current

    def _everything(self) -> Watched:
        """With the folders, in which new files may appear."""
        files = {path: content for watched in self._watched.values() for path, content in watched.items()}
        files |= dict.fromkeys(self._mentioned, True)
        folders = {os.path.dirname(path) for path, content in files.items() if content}
        return files | dict.fromkeys((*folders, os.path.abspath(self._path)), True)

    def _files_of(self, flow: Flow) -> Watched:
        work = [element.work for element in flow.elements.values() if isinstance(element.work, ScriptWork)]
        grants = [self._engine.overrides.grants, *(each.grants for each in work)]
        # A worker's grant is tied to the very file or folder, so one that has been replaced needs new workers.
        granted = [*flow.references, *(path for each in grants for path in (*each.read, *each.write, *each.exec))]
        read = [*flow.files, *(secret.file for each in work for secret in each.secrets.values() if secret.file)]
        for request in (request for each in work for request in (each.script, *each.monitors)):
            read += (request.folder / name for name in (request.target, *request.libraries, *request.classpath))
        if deployment := self._engine.deployments.running.get(flow.name):
            read += (Path(file) for crew in deployment.crews for script in crew.roster.scripts for file in script.files)
        return dict.fromkeys(granted, False) | {os.path.abspath(path): True for path in read}

    async def _reload(self, started: int) -> None:
        engine = self._engine
        try:
            project = await asyncio.to_thread(load_project, self._path, engine.plugins, engine.overrides)
        except ConfigurationError as error:
            project = Project((), error.problems)
        except (StepwellError, OSError) as error:
            project = Project((), (Problem(Place(str(self._path)), str(error)),))
        errors = [problem for problem in project.problems if not problem.warning]
        self._mentioned = {os.path.abspath(problem.place.file) for problem in errors}
        loaded = {flow.name: flow for flow in project.flows}
        self._mind_the_missing([flow for name, flow in engine.flows.items() if name not in loaded], errors)

        changed = []
        for flow in loaded.values():
            watched = self._watched[flow.name] = self._files_of(flow)
            tried = self._tried.get(flow.name)
            if flow.name not in engine.deployments.running or await asyncio.to_thread(_stamps, watched) != tried:
                changed.append(flow)
        for flow, outcome in zip(changed, await engine.deployments.prepare(changed), strict=True):
            if isinstance(outcome, Deployment):
                self._end_timed_halts(flow.name)
                engine.deployments.activate([outcome])
                engine.notify(Notice("info", flow.name, "", "reloaded"))
                self._watched[flow.name] = self._files_of(flow)
                self._tried[flow.name] = await asyncio.to_thread(_stamps, self._watched[flow.name], started)
            else:
                self._tried.pop(flow.name, None)
                self._complain(flow.name, str(outcome))
        if changed:
            engine.deployments.warn_of_stranded_jobs(engine.database.queues())

    def _mind_the_missing(self, flows: Iterable[Flow], errors: list[Problem]) -> None:
        engine, unclaimed = self._engine, list(errors)
        for flow in flows:
            self._tried.pop(flow.name, None)
            own = [each for each in errors if os.path.abspath(each.place.file) in self._watched.get(flow.name, ())]
            unclaimed = [each for each in unclaimed if each not in own]
            if errors and os.path.exists(flow.place.file):
                self._complain(flow.name, "\n".join(map(str, own or errors)))
            else:
                self._end_timed_halts(flow.name)
                engine.deployments.retire(flow.name)
                engine.on_lanes_changed()
                engine.deployments.hand_over()
                engine.report(flow.name, "", f"{flow.place.file} no longer describes this flow; its jobs are kept")
        complaints = {problem.place.file for problem in unclaimed}
        for file in self._complaints | complaints:
            engine.report(file, "", "\n".join(str(each) for each in unclaimed if each.place.file == file) or None)
        self._complaints = complaints

    def _end_timed_halts(self, flow: str) -> None:
        """They go with the version that is being replaced, which would never report their end."""
        if former := self._engine.deployments.running.get(flow):
            for element in former.flow.elements:
                self._engine.report(flow, element, None, HALT, quietly=True)

    def _complain(self, flow: str, reason: str) -> None:
        is_running = flow in self._engine.deployments.running
        self._engine.report(flow, "", reason + ("\nthe last good version keeps running" if is_running else ""))


def _stamps(watched: Watched, trusted_before: int | None = None) -> Stamps:
    """What has changed since `trusted_before` may have been read half way, and gets a stamp that matches nothing."""
    stamps: Stamps = {}
    for path, content in watched.items():
        try:
            status = os.stat(path)
        except OSError:
            stamps[path] = None
            continue
        stamps[path] = status.st_dev, status.st_ino, *((status.st_size, status.st_ctime_ns) if content else ())
        if content and trusted_before and trusted_before <= status.st_ctime_ns <= time.time_ns():
            stamps[path] = ()
    return stamps
