"""A hot folder: each file or folder that is put there becomes a job once it is complete."""

import asyncio
import os
import time
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from stepwell import names
from stepwell.errors import StepwellError
from stepwell.files import durable
from stepwell.files.pins import Pins, pinned
from stepwell.flow.model import Arrival, Behaviour, Flow, NextPoll, ScriptWork
from stepwell.reading.patterns import TooSlow
from stepwell.store.transaction import Transaction
from stepwell_plugins.folders import taking
from stepwell_plugins.folders.delivery import Delivery
from stepwell_plugins.folders.events import Change, events
from stepwell_plugins.folders.location import reach
from stepwell_plugins.folders.rivals import TAKEN, turn_at
from stepwell_plugins.folders.settling import Item, Settling, look_at
from stepwell_plugins.folders.writers import Writers
from stepwell_sandbox.policy import lies_in

if TYPE_CHECKING:
    from stepwell.engine.port import Port

LOCAL_SETTLE, REMOTE_SETTLE = 2.0, 30.0
_LOCAL_RESCAN, _REMOTE_RESCAN, _UNWATCHED_RESCAN = 30.0, 5.0, 1.0
_ITEMS_PER_COMMIT = 500


@dataclass
class Look:
    """What one look at the folder has come to."""

    claims: str
    taken: dict[bytes, bytes]  # by name, what tells each item that is a job, and still lies there, from a newcomer
    taken_by_rivals: Container[tuple[bytes, bytes]]
    pins: Pins = field(default_factory=Pins)
    arrivals: list[Arrival] = field(default_factory=list)
    marks: dict[bytes, bytes | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def count_as_taken(self, name: str, identity: bytes) -> None:
        """With `leave`: a file of this name gets a job only if its `taking.identity` is another."""
        key = os.fsencode(name)
        self.marks[key] = self.taken[key] = identity


class Intake(Behaviour):
    """A source with rules of its own overrides `review`, `holds_back` and `took`, and may call `look_again`."""

    def __init__(self, folder: str, matches: Callable[[str], bool], settle: float | None, leave: bool) -> None:
        self.folder = folder
        self.folders = (folder,)
        self.references = (folder,) if leave else ()
        self._matches = matches
        self._settle = settle
        self._leave = leave
        self._writers = Writers()
        self._settling = Settling(self._writers)
        self._taken: dict[bytes, bytes] = {}
        self._changed: set[str] = set()
        self._complaints: dict[str, str] = {}
        self._too_slow: set[str] = set()  # names on which the user's pattern has run out of time
        self._warnings: list[str] = []
        self._next_scan = 0.0

    def summary(self, flow: Flow) -> str:
        return f"watches {flow.shorten(self.folder)}/"

    def check(self, flow: Flow) -> Iterator[str]:
        kept = {os.path.realpath(flow.folder): "the flow itself"}
        for element in flow.elements.values():
            if isinstance(element.work, Delivery) and self.would_take(element.work.folder):
                yield f"it would take what '{element.name}' delivers, over and over; choose separate folders"
            elif isinstance(element.work, Intake) and element.work.folder != self.folder:
                kept[element.work.folder] = f"the folder of '{element.name}'"
            elif isinstance(element.work, ScriptWork):
                for each in (element.work.script, *element.work.monitors):
                    kept[os.path.realpath(each.path)] = each.target
                for name, secret in element.work.secrets.items():
                    if secret.file:
                        kept[os.path.realpath(secret.file)] = f"the file of the secret '{name}'"
        if swallowed := next((what for path, what in kept.items() if self.would_take(path)), None):
            yield f"it would take {swallowed} as a job; watch a folder of its own"

    def review(self, found: Look) -> None:
        """Called before each look at the folder. It runs in a thread, as do the next two."""

    def holds_back(self, name: str) -> bool:
        """Whether a complete item gets no job for now. It comes up again at the next scan, or on `look_again`."""
        return False

    def took(self, name: str) -> None:
        """The item is about to be committed as a job."""

    def look_again(self, name: str) -> None:
        """At the next poll."""
        self._changed.add(name)

    def would_take(self, path: str) -> bool:
        top = os.path.relpath(path, self.folder).partition("/")[0]
        return lies_in(path, [self.folder]) and (top == "." or self._wants(top))

    async def start(self, port: Port) -> None:
        self._port = port
        await reach(self.folder, port)

    async def poll(self, port: Port) -> NextPoll:
        try:
            async with nullcontext(()) if self._leave else turn_at(self.folder, port) as taken_by_rivals:
                await self._poll(port, taken_by_rivals)
        except BaseException:
            self._next_scan = 0.0  # start afresh from what the folders and the database say
            self._settling = Settling(self._writers)
            raise
        soonest = 0.0 if self._changed else min(self._next_scan, self._settling.next_look or self._next_scan)
        expects_jobs = bool(self._changed) or self._settling.expects_items
        return NextPoll(port.now() + max(0.0, soonest - time.monotonic()), expects_jobs, can_wait=True)

    async def _poll(self, port: Port, taken_by_rivals: Container[tuple[bytes, bytes]]) -> None:
        if self.would_take(port.state.path):
            raise StepwellError(f"the state folder lies in the hot folder {self.folder}; move it with --state")
        home = port.state.private(port.element_id)
        if whole := time.monotonic() >= self._next_scan:
            await self._recover(port, home)
            await self._prepare_scan(port)
        changed, self._changed = self._changed, set()
        found = Look(os.path.join(home, os.urandom(8).hex()), self._taken, taken_by_rivals)
        await asyncio.to_thread(self._look_and_let_go, found, changed, whole)
        self._writers.follow(self._settling.foreign_folders)
        earlier, self._warnings = self._warnings, []
        for warning in (*earlier, *found.warnings):
            port.warn(warning)
        if any(value is None for value in found.marks.values()):
            await reach(self.folder, port)  # items are not gone just because their share is

        def also(changes: Transaction) -> None:
            port.mark(changes, TAKEN, found.marks)
            if os.path.isdir(found.claims):
                changes.discard(found.claims)

        if found.arrivals or found.marks or os.path.isdir(found.claims):
            origin = names.readable(os.fsencode(self.folder))
            await port.admit([arrival._replace(origin=origin) for arrival in found.arrivals], also)
        for key, value in found.marks.items():
            if value is None:
                del self._taken[key]
            else:
                self._taken[key] = value
                self._changed.add(os.fsdecode(key))  # the next look removes the original

    async def _recover(self, port: Port, home: str) -> None:
        """What was claimed but never committed is a job still to be made."""
        for entry in list(os.scandir(home)):
            claimed = [Arrival(os.fsencode(each.name), each.path) for each in os.scandir(entry)]
            await asyncio.to_thread(durable.sync_trees, [arrival.file or "" for arrival in claimed])
            await port.admit(claimed, lambda changes, folder=entry.path: changes.discard(folder))  # type: ignore[misc]

    async def _prepare_scan(self, port: Port) -> None:
        is_remote = self._settling.is_remote = (await reach(self.folder, port)).is_remote
        self._settling.seconds = (
            (REMOTE_SETTLE if is_remote else LOCAL_SETTLE) if self._settle is None else self._settle
        )
        self._settling.silence = REMOTE_SETTLE if self._settle is None else 0.0
        self._taken = port.marks(TAKEN)
        pause = _REMOTE_RESCAN if is_remote else _LOCAL_RESCAN
        try:
            events().watch(self.folder, self._on_event)
        except OSError:  # the kernel's limit on watches is reached
            pause = _UNWATCHED_RESCAN
        self._next_scan = time.monotonic() + pause

    def _on_event(self, name: str, change: Change) -> None:
        if change == "unknown":
            self._next_scan = 0.0
        elif self._wants(name):
            self._writers.note(self.folder, name, change)
            if name in self._settling:  # it will be looked at in its time
                return
            self._changed.add(name)
        else:
            return
        self._port.wake()

    def _wants(self, name: str) -> bool:
        in_progress = name.startswith((".", "~$")) or name.lower().endswith(
            (".part", ".tmp", ".crdownload", ".filepart")
        )
        try:
            return not in_progress and name not in self._too_slow and self._matches(name)
        except TooSlow as error:
            self._too_slow.add(name)
            self._warnings.append(f"{names.readable(os.fsencode(name))} is left in {self.folder}: {error}")
            return False

    def _look_and_let_go(self, found: Look, changed: set[str], whole: bool) -> None:
        """Runs in a thread, as do the methods below."""
        with closing(found.pins):
            self._look(found, changed, whole)

    def _look(self, found: Look, changed: set[str], whole: bool) -> None:
        self.review(found)
        if whole:
            present = taking.list_and_tidy(self.folder, self._taken, partial(self._complain, found))
            changed.update(filter(self._wants, present))
            changed.update(map(os.fsdecode, self._taken))
        for name in changed:
            if name not in self._settling:
                with self._minding(name, found):
                    self._notice(name, found)
        complete = []
        for name in self._settling.due_names(_ITEMS_PER_COMMIT):
            with self._minding(name, found):
                if self._settling.is_complete(item := look_at(self.folder, name)):
                    self._settling.forget(self.folder, name)
                    complete.append(item)
        for item in sorted(complete, key=lambda item: (item.entries[0][1].st_mtime_ns, item.name)):
            with self._minding(item.name, found):
                self._take(item, found)
        durable.sync_trees(arrival.file for arrival in found.arrivals if arrival.file)
        if found.arrivals or found.marks:
            with pinned(self.folder) as folder:
                durable.sync([folder])

    def _notice(self, name: str, found: Look) -> None:
        key = os.fsencode(name)
        if self._leave and key in self._taken and self._taken[key] == taking.identity(f"{self.folder}/{name}").encode():
            return
        item = look_at(self.folder, name)
        if self._taken.get(key) == item.fingerprint.encode() and not self._settling.has_writer(item):
            taking.remove_original(item, found.pins)
            found.marks[key] = None
        else:
            self._settling.notice(item)

    def _take(self, item: Item, found: Look) -> None:
        key = os.fsencode(item.name)
        if self.holds_back(item.name) or (key, item.fingerprint.encode()) in found.taken_by_rivals:
            return
        if self._leave:
            if (identity := taking.identity(item.path).encode()) == self._taken.get(key):
                return
            found.marks[key] = identity
            found.arrivals.append(Arrival(key, reference=os.fsencode(item.path)))
        elif self._taken.get(key) == item.fingerprint.encode():  # it was opened, but left as we copied it
            taking.remove_original(item, found.pins)
            found.marks[key] = None
            return
        elif claimed := taking.claim(item, durable.ensure_folder(found.claims), found.pins):
            found.arrivals.append(Arrival(key, claimed))
        else:
            found.arrivals.append(Arrival(key, taking.copy(item, self._port.state.new_staging_path(), found.pins)))
            found.marks[key] = item.fingerprint.encode()
        self._complaints.pop(item.name, None)
        self.took(item.name)

    @contextmanager
    def _minding(self, name: str, found: Look) -> Iterator[None]:
        """Trouble with one item holds up no other. It stays where it is, and is tried again at the next scan."""
        try:
            yield
        except OSError as error:
            self._settling.forget(self.folder, name)
            if not os.path.lexists(os.path.join(self.folder, name)):
                self._complaints.pop(name, None)
                if os.fsencode(name) in self._taken:
                    found.marks[os.fsencode(name)] = None
            elif isinstance(error, BlockingIOError | FileNotFoundError):  # still changing
                self._changed.add(name)
            else:
                self._complain(found, name, error)

    def _complain(self, found: Look, name: str, error: OSError) -> None:
        if self._complaints.get(name) != (cause := error.strerror or str(error)):
            self._complaints[name] = cause
            found.warnings.append(f"{names.readable(os.fsencode(name))!r} is left in {self.folder}: {cause}")

    def close(self) -> None:
        self._writers.follow({})
        with suppress(OSError):
            events().forget(self._on_event)
