"""Copies a state folder as it is at one moment, while a host works in it.

Files are copied first, round after round, until few are left that have changed. Those are copied under the write lock,
which also fixes the moment for the database. Hard links would be quicker, but delivery takes a second link as proof.
"""

import os
import sqlite3
import stat
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from stepwell.errors import StepwellError
from stepwell.files import durable, trees
from stepwell.protocol import Status
from stepwell.store.database import Database
from stepwell.store.search import census
from stepwell_sandbox.policy import lies_in

_MOST_ROUNDS = 5
_BRIEF_SECONDS = 0.2


class _Item(NamedTuple):
    path: str  # relative to the state folder
    places: list[str]  # where it is found, in the order in which promised moves take it there
    version: int | None  # while this stays, so does the content


def back_up(database: Database, target: str) -> Counter[Status]:
    """Make `target` a state folder, whole or not at all. Return how many jobs it has."""
    target = os.path.realpath(target)
    if lies_in(target, [database.folder.path]):
        raise StepwellError(f"{target} lies in the state folder")
    partial = f"{target}.partial-{os.urandom(4).hex()}"
    try:
        if os.path.exists(target) and os.listdir(target):
            raise StepwellError(f"{target} is not empty; a backup never overwrites")
        os.makedirs(partial, mode=0o700)
        counts = _fill(partial, database)
        durable.sync_trees([partial])
        os.rename(partial, target)
        durable.sync([os.path.dirname(target)])
    except (OSError, sqlite3.Error) as error:
        raise StepwellError(f"no backup was made in {target}: {error}") from None
    finally:
        with suppress(OSError):
            trees.remove(partial)
    return counts


def _fill(target: str, database: Database) -> Counter[Status]:
    with closing(Database(database.folder)) as snapshot:
        mirror = _Mirror(snapshot, target)
        for _ in range(_MOST_ROUNDS):
            started = time.monotonic()
            with snapshot.connection:
                snapshot.connection.execute("BEGIN")
                mirror.update()
            if time.monotonic() - started < _BRIEF_SECONDS:
                break
        snapshot.connection.execute("BEGIN")
        database.connection.execute("BEGIN IMMEDIATE")
        with database.connection:
            mirror.update()
        with closing(sqlite3.connect(f"{target}/{os.path.basename(database.folder.database)}")) as copy:
            copy.execute("PRAGMA locking_mode = EXCLUSIVE")  # needs no shared memory, which a network mount lacks
            snapshot.connection.backup(copy)
            with copy:
                copy.execute("DELETE FROM moves")  # the copy has its files where they belong
        return sum(census(snapshot).values(), Counter())


class _Mirror:
    def __init__(self, database: Database, target: str) -> None:
        self._database = database
        self._root = database.folder.path
        self._target = target
        self._copied: dict[str, tuple[int | None, str]] = {}  # with version and fingerprint

    def update(self) -> None:
        wanted = {item.path: item for item in self._items()}
        for path in self._copied.keys() - wanted.keys():
            self._drop(path)
        for item in wanted.values():
            if item.version is None or item.version != self._copied.get(item.path, (None,))[0]:
                self._copy(item)

    def _copy(self, item: _Item) -> None:
        target = f"{self._target}/{item.path}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        for place in item.places:
            with suppress(FileNotFoundError):  # it has moved on
                fingerprint = trees.fingerprint(source := f"{self._root}/{place}")
                if fingerprint != self._copied.get(item.path, (None, ""))[1]:
                    self._drop(item.path)
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    durable.copy(source, target)
                self._copied[item.path] = item.version, fingerprint
                return
        self._drop(item.path)  # it is being delivered, and its absence is the proof of that

    def _drop(self, path: str) -> None:
        self._copied.pop(path, None)
        with suppress(FileNotFoundError):
            trees.remove(f"{self._target}/{path}")
        # An empty folder that is left among an element's files could be taken for a job.
        while path.startswith("elements/") and (path := os.path.dirname(path)):
            with suppress(OSError):
                os.rmdir(f"{self._target}/{path}")

    def _items(self) -> Iterator[_Item]:
        execute, folder = self._database.connection.execute, self._database.folder
        moves = execute("SELECT source, target FROM moves ORDER BY id").fetchall()
        routes: dict[str, list[str]] = {}
        for source, target in ((os.fsdecode(a), os.fsdecode(b)) for a, b in moves if b):
            routes[target] = [*routes.pop(source, [source]), target]
        stored = """SELECT flow, payload, version FROM jobs WHERE payload IS NOT NULL
            UNION ALL SELECT DISTINCT flow, name, 0 FROM attachments"""
        for flow, name, version in execute(stored):
            path = f"{folder.payloads(flow)}/{name}"[len(self._root) + 1 :]
            yield _Item(path, routes.get(path, [path]), version)
        leaving = {os.fsdecode(source) for source, _ in moves}
        for kept in ("elements", "data"):
            yield from self._loose(kept, leaving)

    def _loose(self, path: str, leaving: set[str]) -> Iterator[_Item]:
        """Files that the database does not list. Those that a move names are payloads already, or rubbish."""
        with suppress(FileNotFoundError):
            mode = 0 if path in leaving else os.lstat(f"{self._root}/{path}").st_mode
            inside = os.listdir(f"{self._root}/{path}") if stat.S_ISDIR(mode) else []
            if stat.S_ISREG(mode):
                yield _Item(path, [path], None)
            for name in inside:
                yield from self._loose(f"{path}/{name}", leaving)
