"""Notices saves for `try --watch`. It looks rather than listens, so shares and editors that save by renaming work."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stepwell import libraries, scripts
from stepwell.errors import StepwellError
from stepwell.files import trees
from stepwell.flow.model import Flow, ScriptWork
from stepwell.plugins import Plugins
from stepwell_sandbox.policy import lies_in

_PAUSE = 0.05


class Watcher:
    def __init__(self, plugins: Plugins, paths: Iterable[str | Path], out: str | None) -> None:
        """What holds `out` is not watched, or each run would start the next."""
        self._out = os.path.realpath(out) if out else ""
        self._plugins = plugins
        self._suffixes = (".yaml", ".yml", *(suffix for each in plugins.runtimes for suffix in each.suffixes))
        self._folders: set[Path] = set()  # their code files count, because one may be the module that is missing
        self._paths = set(map(os.path.realpath, paths))
        self._seen = self._look()

    def add_folder(self, folder: Path) -> None:
        self._folders.add(folder)
        self._seen = self._look() | self._seen

    def follow(self, flow: Flow) -> None:
        """Call it before the run, so that a save during the run is not missed."""
        self._paths.update(map(os.path.realpath, flow.files))
        for work in (each.work for each in flow.elements.values() if isinstance(each.work, ScriptWork)):
            for request in (work.script, *work.monitors):
                self._folders.update((request.path.parent, *libraries.folders(request)))
                self._paths.update(scripts.real_paths(request, *request.classpath))
                try:
                    self._paths.update(scripts.prepare(request, self._plugins).files)
                except StepwellError as error:  # the run will say so; the file at fault starts the message
                    self._paths.update(scripts.real_paths(request, str(error).partition(":")[0]))
        self._seen = self._look() | self._seen

    def wait(self) -> str:
        """Until something has changed and come to rest. Return its name."""
        started = time.monotonic()
        while (found := self._look()) == self._seen:
            time.sleep(_PAUSE + 4 * (time.monotonic() - started))  # a large input must not take a whole core
            started = time.monotonic()
        changed = min(path for path, _ in found.items() ^ self._seen.items())
        while found != self._seen:
            time.sleep(_PAUSE)
            self._seen, found = found, self._look()
        return os.path.relpath(changed)

    def _look(self) -> dict[str, str]:
        found = {}
        for path in (*self._paths, *self._neighbours()):
            with suppress(OSError):
                if not lies_in(self._out, [path]):
                    found[path] = trees.fingerprint(path)
        return found

    def _neighbours(self) -> Iterator[str]:
        for folder in self._folders:
            with suppress(OSError):
                visible = (name for name in os.listdir(folder) if not name.startswith("."))
                yield from (os.path.realpath(folder / name) for name in visible if name.endswith(self._suffixes))
