"""Knows from close events which files are being written. This is for other users' files, where leases say nothing."""

import os
import time
from contextlib import suppress
from functools import partial

from stepwell_plugins.folders.events import Change, Listener, events

_FORGET_AFTER = 600.0  # a new link or a changed time looks like a write, and is never followed by a close


class Writers:
    def __init__(self) -> None:
        self._last_write: dict[str, float] = {}
        self._inner: dict[str, dict[str, Listener]] = {}

    def note(self, folder: str, name: str, change: Change) -> None:
        path = os.path.join(folder, name)
        if change == "written":
            self._last_write[path] = time.monotonic()
        else:
            self._last_write.pop(path, None)

    def is_open(self, path: str) -> bool:
        return time.monotonic() - self._last_write.get(path, -_FORGET_AFTER) < _FORGET_AFTER

    def follow(self, items: dict[str, list[str]]) -> None:
        """Listen inside exactly these folder jobs, each given with all its folders."""
        for item in self._inner.keys() - items.keys():
            for listener in self._inner.pop(item).values():
                events().forget(listener)
            self._last_write = {path: at for path, at in self._last_write.items() if not path.startswith(item + "/")}
        for item, folders in items.items():
            listeners = self._inner.setdefault(item, {})
            for folder in set(folders) - listeners.keys():
                with suppress(OSError):  # gone, or past the kernel's limit; settling still applies
                    events().watch(folder, listener := partial(self.note, folder))
                    listeners[folder] = listener
