"""One inotify instance for all hot folders of a host. Events only say where to look."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal
from weakref import WeakKeyDictionary

from inotify_simple import INotify, flags

Change = Literal["written", "closed", "moved", "unknown"]
type Listener = Callable[[str, Change], None]  # given a name in the watched folder; with `unknown`, events were lost

_MASK = (
    flags.CREATE
    | flags.MODIFY
    | flags.CLOSE_WRITE
    | flags.MOVED_FROM
    | flags.MOVED_TO
    | flags.DELETE
    | flags.MOVE_SELF
    | flags.ONLYDIR
)
_READ_PAUSE = 0.005  # gathers the flood of events that a large copy makes


class Events:
    def __init__(self) -> None:
        self._inotify = INotify(nonblocking=True)
        self._listeners: dict[int, set[Listener]] = {}
        self._loop = asyncio.get_running_loop()
        self._listen()

    def watch(self, folder: str, listener: Listener) -> None:
        self._listeners.setdefault(self._inotify.add_watch(os.fsencode(folder), _MASK), set()).add(listener)

    def forget(self, listener: Listener) -> None:
        for watch, listeners in list(self._listeners.items()):
            listeners.discard(listener)
            if not listeners:
                del self._listeners[watch]
                with suppress(OSError):  # the folder is gone
                    self._inotify.rm_watch(watch)
        if not self._listeners and _instances.get(self._loop) is self:
            del _instances[self._loop]
            self._loop.remove_reader(self._inotify.fileno())
            self._inotify.close()

    def _listen(self) -> None:
        if not self._inotify.closed:
            self._loop.add_reader(self._inotify.fileno(), self._read)

    def _read(self) -> None:
        self._loop.remove_reader(self._inotify.fileno())
        self._loop.call_later(_READ_PAUSE, self._listen)
        for watch, mask, _, name in self._inotify.read(timeout=0):
            everyone = (each for listeners in self._listeners.values() for each in listeners)
            for listener in list(everyone if mask & flags.Q_OVERFLOW else self._listeners.get(watch, ())):
                listener(name, _change(mask, name))


def _change(mask: int, name: str) -> Change:
    if not name:
        return "unknown"
    if mask & flags.CLOSE_WRITE:
        return "closed"
    return "written" if mask & (flags.CREATE | flags.MODIFY) and not mask & flags.ISDIR else "moved"


_instances: WeakKeyDictionary[asyncio.AbstractEventLoop, Events] = WeakKeyDictionary()


def events() -> Events:
    loop = asyncio.get_running_loop()
    if loop not in _instances:
        _instances[loop] = Events()
    return _instances[loop]
