"""Delivers each payload to a folder exactly once, whole, and over nothing that is there.

The intent is committed first, naming a staged file; then that file is renamed into place. After a crash,
the staged file's absence proves the delivery, even if a consumer has emptied the folder since.
"""

import asyncio
import errno
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from stepwell import names
from stepwell.files import durable, mounts, trees
from stepwell.files.pins import Pins, pinned, pinned_entry
from stepwell.flow.model import Behaviour, Flow
from stepwell.protocol import JobRecord
from stepwell.store.transaction import Transaction
from stepwell_plugins.folders.location import reach
from stepwell_sandbox.policy import lies_in

if TYPE_CHECKING:
    from stepwell.engine.port import Port

_INTENT = "intent"
_STORED = b"stored"  # the intent to rename the stored payload itself; any other names a copy
_THIS_JOBS_FAULT = (errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG, errno.EFBIG)


@dataclass
class _Parcel:
    job: JobRecord
    source: str | None
    intent: bytes | None
    delivered: str | None = None  # what to note in the trail
    error: str | None = None

    @property
    def key(self) -> bytes:
        return b"%d" % self.job.id

    @property
    def staged(self) -> str:
        return (self.source or "") if self.intent == _STORED else os.fsdecode(self.intent or b"")


class Delivery(Behaviour):
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.folders = (folder,)
        self._can_rename = True

    def summary(self, flow: Flow) -> str:
        return f"delivers to {flow.shorten(self.folder)}/"

    def check(self, flow: Flow) -> Iterator[str]:
        if self.folder == os.path.realpath(flow.folder):
            yield "a job delivered beside the flow's file could be loaded as a flow or a module; choose a subfolder"

    async def start(self, port: Port) -> None:
        # Copies are staged in a folder of their own: if that is gone too, someone else removed them.
        self._staging = os.path.join(self.folder, f".stepwell-{port.state_id}-{port.element_id}")
        await reach(self.folder, port)
        if not port.marks(_INTENT):
            await asyncio.to_thread(self._remove_staging)

    async def handle(self, jobs: list[JobRecord], port: Port) -> None:
        mount = await reach(self.folder, port)
        intents = port.marks(_INTENT)
        parcels = [
            _Parcel(
                job,
                port.payload_path(job) or os.fsdecode(job.reference or b"") or None,
                intents.pop(b"%d" % job.id, None),
            )
            for job in jobs
        ]

        def intend(changes: Transaction) -> None:
            for parcel in parcels:
                if port.is_cancelled(parcel.job) and not parcel.delivered:
                    parcel.intent = None
            port.mark(changes, _INTENT, {parcel.key: parcel.intent for parcel in parcels})

        def conclude(changes: Transaction) -> None:
            port.mark(changes, _INTENT, dict.fromkeys(parcel.key for parcel in parcels))
            for parcel in parcels:
                if parcel.delivered:
                    port.finish(changes, parcel.job, "delivered", parcel.delivered)

        await asyncio.to_thread(self._look_for_proof, parcels)
        if any(parcel.intent for parcel in parcels):  # staging anew must not be mistaken for proof
            await port.commit(conclude)
            if not intents:
                await asyncio.to_thread(self._remove_staging)
            return
        trouble = await asyncio.to_thread(_with_pins, self._stage, parcels, mounts.mount_of(port.state.path) == mount)
        await port.commit(intend)
        trouble = await asyncio.to_thread(_with_pins, self._hand_over, parcels) or trouble
        await port.commit(conclude)
        for parcel in parcels:
            if parcel.error:
                await port.fail(parcel.job, parcel.error)
        if not intents:
            await asyncio.to_thread(self._remove_staging)
        if trouble:
            raise OSError(trouble.errno, trouble.strerror, self.folder) from trouble

    def _look_for_proof(self, parcels: list[_Parcel]) -> None:
        for parcel in parcels:
            if parcel.intent and _was_renamed(parcel, self.folder):
                parcel.delivered = f"to {names.readable(os.fsencode(self.folder))}"

    def _stage(self, parcels: list[_Parcel], same_mount: bool, pins: Pins) -> OSError | None:
        """Return the trouble that stopped it, if any. The parcels before that go out."""
        trouble = staging = None
        for parcel in parcels:
            try:
                if parcel.source is None:
                    parcel.delivered = "nothing: the job has no payload"
                elif not os.path.lexists(parcel.source):
                    parcel.error = f"{names.readable(os.fsencode(parcel.source))} is gone"
                elif same_mount and self._can_rename and parcel.job.payload and _is_unshared(parcel.source):
                    parcel.intent = _STORED
                else:
                    staging = staging or durable.ensure_real_folder(self._staging)
                    copy = os.path.join(staging, os.urandom(8).hex())
                    with pins.entry(parcel.source) as source, pins.entry(copy) as target:
                        durable.copy(source, target)
                    parcel.intent = os.fsencode(copy)
            except OSError as error:
                if trouble := _unless_own_fault(parcel, error):
                    break
        durable.sync_trees(parcel.staged for parcel in parcels if parcel.intent not in (None, _STORED))
        return trouble

    def _hand_over(self, parcels: list[_Parcel], pins: Pins) -> OSError | None:
        trouble = None
        for parcel in (each for each in parcels if each.intent):
            try:
                parcel.delivered = f"to {names.readable(os.fsencode(self._rename(parcel, pins)))}"
            except OSError as error:
                if error.errno in (errno.EXDEV, errno.EACCES) and parcel.intent == _STORED:
                    self._can_rename = error.errno != errno.EXDEV and not os.access(self.folder, os.W_OK)
                    if not self._can_rename:
                        continue  # it comes again, and is copied
                if trouble := _unless_own_fault(parcel, error):
                    break
        if any(parcel.delivered for parcel in parcels):
            with suppress(FileNotFoundError), pinned(self.folder) as folder:  # a consumer took the whole folder
                durable.sync([folder])
        return trouble

    def _rename(self, parcel: _Parcel, pins: Pins) -> str:
        name = names.check(parcel.job.name)
        for attempt in count():
            suffix = "" if attempt == 0 else f"-{parcel.job.id}" + f"-{attempt}" * (attempt > 1)
            target = os.path.join(self.folder, os.fsdecode(names.decorate(name, after=suffix)))
            with suppress(FileExistsError), pins.entry(parcel.staged) as staged, pins.entry(target) as free:
                durable.rename_new(staged, free)
                break
        return target

    def _remove_staging(self) -> None:
        with suppress(OSError), pinned_entry(self._staging) as staging:
            trees.remove(staging)


def _with_pins(work: Callable[..., OSError | None], *arguments: object) -> OSError | None:
    with closing(Pins()) as pins:
        return work(*arguments, pins)


def _was_renamed(parcel: _Parcel, folder: str) -> bool:
    try:
        status = os.lstat(parcel.staged)
    except FileNotFoundError:
        return os.path.isdir(os.path.dirname(parcel.staged))
    if not (os.path.isfile(parcel.staged) and status.st_nlink > 1):
        return False
    with os.scandir(folder) as entries:  # where renaming takes a link and an unlink, the link may have been made
        return any(os.path.samestat(status, each.stat(follow_symlinks=False)) for each in entries)


def _is_unshared(payload: str) -> bool:
    return all(status.st_nlink == 1 for _, status in trees.walk_files(payload))


def _unless_own_fault(parcel: _Parcel, error: OSError) -> OSError | None:
    unreadable = error.filename2 is None and str(error.filename).startswith(parcel.source or "")
    if error.errno == errno.ELOOP and lies_in(parcel.source or "", [error.filename]):
        parcel.error = f"cannot deliver it from {names.readable(os.fsencode(error.filename))}: {error.strerror}"
        return None
    if error.errno in _THIS_JOBS_FAULT or error.errno is None or unreadable:
        parcel.error = f"cannot deliver it: {error.strerror or error}"
        return None
    return error
