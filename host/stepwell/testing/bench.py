"""What the `stepwell` fixture is."""

import asyncio
import os
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from stepwell import scripts, trial, values
from stepwell.clock import Clock
from stepwell.errors import ConfigurationError, Place, StepwellError, did_you_mean
from stepwell.flow.loading import load_project
from stepwell.flow.model import Element, Flow, Overrides, ScriptRequest, ScriptWork, Secret
from stepwell.flow.settings import SandboxSettings
from stepwell.operations import NewJob, Operations
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.testing.running import RunningFlow


class Bench:
    def __init__(self, folder: Path, scratch: Path, confined: bool = True) -> None:
        self._folder = folder
        self._scratch = scratch
        self._overrides = Overrides(confined=confined)
        self._plugins = Plugins(warnings.warn)
        self._open = ExitStack()

    def close(self) -> None:
        self._open.close()

    def file(self, name: str, content: str | bytes) -> Path:
        """Write an input for this test, outside the project."""
        return _write(self._new_folder() / name, content)

    def folder(self, name: str, files: Mapping[str, str | bytes]) -> Path:
        """Write a job folder for this test. The files' names may have subfolders."""
        folder = self._new_folder() / name
        folder.mkdir(parents=True)
        for each, content in files.items():
            _write(folder / each, content)
        return folder

    def run(
        self,
        script: str | Path,
        file: str | Path | None = None,
        *,
        variables: Mapping[str, Any] | None = None,
        args: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
        before: str | Sequence[str] = (),
        at: datetime | str | None = None,
        timezone: str | None = None,
        **settings: Any,
    ) -> trial.Trial:
        """One step, with every route open. `settings` are an element's keys, such as `allow` and `libraries`."""
        __tracebackhide__ = True
        given = SandboxSettings.model_validate(_plain(settings))
        options = {"java_options": given.java_options}
        body, *monitors = requests = [
            ScriptRequest(each, self._folder, Place(each), (*given.libraries,), (*given.classpath,), options=options)
            for each in map(str, (script, *([before] if isinstance(before, str) else before)))
        ]
        for request in requests:
            scripts.runtime_for(request, self._plugins).check(request)
        work = ScriptWork(body, tuple(monitors), _plain(args or {}), secrets=self._sources(secrets or {}))
        flow = trial.flow_around(given.apply(work, self._folder))
        flow = replace(flow, timezone=timezone or flow.timezone)
        clock = Clock(trial.timestamp(at, flow) if at else None)
        job = NewJob(values.pack(values.plain(variables or {})), self._folder / file if file else None)
        with closing(Database(StateFolder(self._new_folder()), durable=False)) as database:
            Operations(database).submit(flow, [job], now=clock.now())
            try:
                return trial.run(
                    flow, database, self._plugins, self._overrides, clock, lambda it: asyncio.run(it.run(True))
                )
            except StepwellError as error:  # the engine's frames would bury the cause
                raise error.with_traceback(None) from None

    def flow(
        self,
        path: str | Path = ".",
        *,
        name: str | None = None,
        at: datetime | str | None = None,
        args: Mapping[str, Mapping[str, Any]] | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> RunningFlow:
        """Start the flows at `path`, on a clock that stands still. `args` are by element; `name` picks the flow."""
        __tracebackhide__ = True
        project = load_project(self._folder / path, self._plugins, self._overrides)
        if errors := [problem for problem in project.problems if not problem.warning]:
            raise ConfigurationError(*errors)
        known = {element for flow in project.flows for element in flow.elements}
        if unknown := next((element for element in args or () if element not in known), None):
            raise LookupError(f"there is no element '{unknown}'{did_you_mean(unknown, known)}")
        sources = self._sources(secrets or {})
        flows = {
            flow.name: replace(
                flow,
                elements={
                    key: _for_test(each, (args or {}).get(key, {}), sources) for key, each in flow.elements.items()
                },
            )
            for flow in project.flows
        }
        chosen = _chosen(flows, name)
        start = trial.timestamp(at, chosen) if at else time.time()
        state = StateFolder(self._new_folder())
        running = RunningFlow(chosen, list(flows.values()), state, self._plugins, self._overrides, start, self._folder)
        self._open.callback(running.close)
        running.advance(0)
        return running

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _sources(self, secrets: Mapping[str, str]) -> dict[str, Secret]:
        return {name: Secret(file=self.file("secret", value)) for name, value in secrets.items()}


def _write(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _plain(value: object) -> Any:
    """Tests have their paths as `Path`s."""
    return values.plain(msgspec.to_builtins(value, enc_hook=os.fspath))


def _chosen(flows: Mapping[str, Flow], name: str | None) -> Flow:
    if name is None and len(flows) == 1:
        return next(iter(flows.values()))
    if name is None or name not in flows:
        raise LookupError(f"say which flow with name={did_you_mean(name or '', flows)}")
    return flows[name]


def _for_test(element: Element, arguments: Mapping[str, Any], secrets: Mapping[str, Secret]) -> Element:
    """No test takes from a hot folder or delivers into a real one."""
    work = element.work
    if isinstance(work, ScriptWork):
        sources = {name: secrets.get(name, source) for name, source in work.secrets.items()}
        return replace(element, work=replace(work, arguments={**work.arguments, **_plain(arguments)}, secrets=sources))
    return element.harmless()
