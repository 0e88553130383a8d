"""Decides when an item in a hot folder is complete."""

import heapq
import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from stepwell.files import durable, trees
from stepwell_plugins.folders.writers import Writers

_BUSY_RECHECK = 0.25
_EMPTY_RECHECK = 2.0


class Item(NamedTuple):
    name: str
    path: str
    fingerprint: str
    entries: list[tuple[str, os.stat_result]]

    @property
    def files(self) -> list[tuple[str, os.stat_result]]:
        return [entry for entry in self.entries if stat.S_ISREG(entry[1].st_mode)]


def look_at(folder: str, name: str) -> Item:
    entries = durable.plain_entries(path := os.path.join(folder, name))
    return Item(name, path, trees.fingerprint(path, entries), entries)


class Settling:
    """The items that have been seen but not taken, each with the time at which to look at it again."""

    def __init__(self, writers: Writers) -> None:
        self.seconds = 0.0
        self.silence = 0.0
        self.is_remote = False
        self._listening_since = time.time()
        self.foreign_folders: dict[str, list[str]] = {}  # in which only close events can show a writer
        self._writers = writers
        self._unchanged: dict[str, tuple[str, float]] = {}  # the fingerprint, and since when
        self._due: dict[str, float] = {}
        self._order: list[tuple[float, str]] = []
        self._empty: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._due

    @property
    def expects_items(self) -> bool:
        return len(self._due) > len(self._empty)

    @property
    def next_look(self) -> float | None:
        """On the monotonic clock."""
        while self._order and self._due.get(self._order[0][1]) != self._order[0][0]:
            heapq.heappop(self._order)
        return self._order[0][0] if self._order else None

    def notice(self, item: Item) -> None:
        """Queue an item that is new or may have changed."""
        self._look_again(item.name, self._settled_at(item))

    def due_names(self, limit: int) -> Iterator[str]:
        now = time.monotonic()
        for _ in range(limit):
            if (due := self.next_look) is None or due > now:
                return
            yield heapq.heappop(self._order)[1]

    def is_complete(self, item: Item) -> bool:
        """If not, the item is queued again."""
        now = time.monotonic()
        self._empty.discard(item.name)
        if (settled := self._settled_at(item)) > now + 0.001:
            self._look_again(item.name, settled)
        elif not item.files:  # someone has made a folder, and has yet to fill it
            self._empty.add(item.name)
            self._look_again(item.name, now + _EMPTY_RECHECK)
        elif self.has_writer(item):
            self._look_again(item.name, now + _BUSY_RECHECK)
        else:
            return True
        return False

    def forget(self, folder: str, name: str) -> None:
        self._unchanged.pop(name, None)
        self._due.pop(name, None)
        self._empty.discard(name)
        self.foreign_folders.pop(os.path.join(folder, name), None)

    def _look_again(self, name: str, when: float) -> None:
        self._due[name] = when
        heapq.heappush(self._order, (when, name))

    def _settled_at(self, item: Item) -> float:
        fingerprint, since = self._unchanged.get(item.name, ("", 0.0))
        if fingerprint != item.fingerprint:
            # A share's times come from another machine's clock, so there we trust only what we have seen.
            age = 0.0 if self.is_remote else time.time() - max(status.st_ctime for _, status in item.entries)
            since = time.monotonic() - max(age, 0.0)
            self._unchanged[item.name] = item.fingerprint, since
            if stat.S_ISDIR(item.entries[0][1].st_mode) and item.entries[0][1].st_uid != os.geteuid():
                self.foreign_folders[item.path] = [
                    path for path, status in item.entries if stat.S_ISDIR(status.st_mode)
                ]
        return since + self.seconds

    def has_writer(self, item: Item) -> bool:
        for path, status in item.files:
            leased = None if self.is_remote else durable.has_writer(path)
            if self._writers.is_open(path) if leased is None else leased:
                return True
            # Whoever opened it before we listened has left no event, so only a long silence can tell.
            if leased is None and time.time() - self.silence < status.st_ctime < self._listening_since:
                return True
        return False
