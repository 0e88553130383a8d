"""What a worker's machine offers to flows: its folder, its plugins and the most that it grants."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points

from stepwell import scripts
from stepwell.engine.vetting import planted
from stepwell.errors import StepwellError
from stepwell.files import trees
from stepwell.flow.model import Overrides
from stepwell.plugins import Plugins
from stepwell.store.folder import locked
from stepwell_plugins.nats.worker.cache import Cache
from stepwell_sandbox.policy import Grants, lies_in

_PREFIX = "stepwell-worker-"


@dataclass
class Premises:
    folder: str
    cache: Cache
    overrides: Overrides
    plugins: Plugins

    @cached_property
    def packages(self) -> set[str]:
        """Those that a script's loader may come from. A sandbox imports them before its walls are up."""
        return {entry.module.split(".")[0] for entry in entry_points(group="stepwell")}

    def permit(self, asked: Grants) -> Grants:
        """Return them as they resolve here. Raise StepwellError if that is more than this worker allows."""
        cap = self.overrides.grants
        read, write, run = (tuple(map(os.path.realpath, paths)) for paths in (asked.read, asked.write, asked.exec))
        lacking = [
            *(f"--allow-read {path}" for path in read if not lies_in(path, (*cap.read, *cap.write, *cap.exec))),
            *(f"--allow-write {path}" for path in write if not lies_in(path, cap.write)),
            *(f"--allow-exec {path}" for path in run if not lies_in(path, cap.exec)),
            *(["--allow-net"] if asked.net and not cap.net else []),
            *(f"--allow-env {name}" for name in asked.env if name not in cap.env),
        ]
        if lacking:
            raise StepwellError(f"it was started without {' '.join(lacking)}")
        return Grants(read, write, run, asked.net, asked.env)


@contextmanager
def occupied(
    parent: str | None, cache_size: int, overrides: Overrides, plugins: Plugins, private_files: list[str]
) -> Iterator[Premises]:
    """Take a folder for as long as the worker runs, and remove those that killed workers have left."""
    parent = os.path.realpath(parent or scripts.cache_folder() / "workers")
    granted = (*overrides.grants.read, *overrides.grants.write, *overrides.grants.exec)
    for symlink in overrides.symlinks:
        if cause := planted(symlink, overrides.grants.write):
            raise StepwellError(cause)
    for path in granted:
        if not os.path.exists(path):
            raise StepwellError(f"a grant names {path}, which does not exist")
        if lies_in(parent, [path]) or lies_in(path, [parent]):
            raise StepwellError(
                f"the grant on {path} would open {parent}, and with it other flows' jobs; "
                "grant a narrower folder, or move that one with --work"
            )
        if exposed := next((file for file in private_files if lies_in(file, [path])), None):
            raise StepwellError(f"the grant on {path} would let scripts read {exposed}; move that file")
    try:
        os.makedirs(parent, 0o700, exist_ok=True)
        with locked(parent, fcntl.LOCK_EX):
            for entry in os.scandir(parent):
                if entry.name.startswith(_PREFIX):
                    with suppress(OSError), locked(entry.path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        trees.remove(entry.path)
            folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
            fcntl.flock(claim := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    except OSError as error:
        raise StepwellError(f"cannot work in {parent}: {error.strerror}; --work moves it") from None
    try:
        yield Premises(folder, Cache(os.path.join(folder, "cache"), cache_size), overrides, plugins)
    finally:
        with suppress(OSError):
            trees.remove(folder)
        os.close(claim)
