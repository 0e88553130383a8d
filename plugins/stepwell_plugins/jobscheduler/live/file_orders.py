"""A `file_order_source`. A path has one order at a time, and a file that has replaced another gets its own."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from stepwell import names
from stepwell.files import trees
from stepwell.flow.model import NextPoll
from stepwell.protocol import JobRecord
from stepwell_plugins.folders import taking
from stepwell_plugins.folders.intake import Intake, Look
from stepwell_plugins.jobscheduler.live.standing import standing_of
from stepwell_plugins.jobscheduler.spec import SeenFile

if TYPE_CHECKING:
    from stepwell.engine.port import Port

_LOOK_FOR_CANCELS = 5.0
_NO_FILE = b"-"  # the identity of none


class FileOrders(Intake):
    def __init__(self, folder: str, matches: Callable[[str], bool]) -> None:
        super().__init__(folder, matches, None, leave=True)
        self._under_way: set[bytes] = set()
        self._put_off: set[bytes] = set()
        self._left: list[JobRecord] = []
        self._ended: dict[str, SeenFile] = {}

    async def start(self, port: Port) -> None:
        await super().start(port)
        self._under_way = {job.name for job in port.database.unfinished(port.flow.name) if self._is_ours(job)}

    def left(self, jobs: list[JobRecord], port: Port) -> None:
        if ours := list(filter(self._is_ours, jobs)):
            self._left += ours
            port.wake()

    def _is_ours(self, job: JobRecord) -> bool:
        path = os.path.join(os.fsencode(self.folder), job.name)
        return job.reference == path or standing_of(job).id == names.readable(path)

    async def poll(self, port: Port) -> NextPoll:
        while self._left:
            job = self._left.pop()
            self._under_way.discard(job.name)
            if (seen := (standing := standing_of(job)).file) and seen.path == standing.id:
                self._ended[os.fsdecode(job.name)] = seen
        for name in list(self._put_off):
            if not any(map(self._is_ours, port.database.unfinished(port.flow.name, name))):
                self._put_off.discard(name)
                self._under_way.discard(name)
                self.look_again(os.fsdecode(name))
        again = await super().poll(port)
        return again._replace(time=min(again.time, port.now() + _LOOK_FOR_CANCELS)) if self._put_off else again

    def review(self, found: Look) -> None:
        while self._ended:
            with suppress(OSError):  # it has gone, as it should
                self._review(*self._ended.popitem(), found)

    def _review(self, name: str, seen: SeenFile, found: Look) -> None:
        """What an order leaves behind is taken again, unless it is the file that the order has worked on."""
        key, path = os.fsencode(name), os.path.join(self.folder, name)
        if trees.fingerprint(path) != seen.fingerprint:
            found.count_as_taken(name, _NO_FILE)
        elif (identity := taking.identity(path).encode()) != found.taken.get(key, identity):
            found.count_as_taken(name, identity)
            if seen.was_changed:
                found.warnings.append(f"{seen.path} was replaced under a job that may write it, and gets no new order")

    def holds_back(self, name: str) -> bool:
        if is_under_way := (key := os.fsencode(name)) in self._under_way:
            self._put_off.add(key)
        return is_under_way

    def took(self, name: str) -> None:
        self._under_way.add(os.fsencode(name))
