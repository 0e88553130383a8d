"""One slot of a pool's worker, as the engine sees it."""

import asyncio
import mmap
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from stepwell.engine.staffing import Roster
from stepwell.engine.worker import Worker
from stepwell.files import trees
from stepwell.protocol import Answer, Batch, JobRecord, Results, Tidy
from stepwell.recorder import IDLE, Recorder
from stepwell.store.folder import StateFolder
from stepwell_plugins.nats import transfer
from stepwell_plugins.nats.line import BEAT_SECONDS, Line, LineDown, explain
from stepwell_plugins.nats.messages import Hired, Packing, Parcel, Progress, Reply
from stepwell_plugins.nats.parcels import Outgoing
from stepwell_sandbox.policy import KILLED, lies_in
from stepwell_sandbox.process import ProcessEnded

_TURN_SECONDS = 2.0  # then the slot goes back to the queue, so that elements and hosts share a pool
_IDLE_SECONDS = 0.05
_BATCH_BYTES = 32 << 20
_LOG_BYTES = 64 << 10


class Seat(Worker):
    def __init__(self, roster: Roster, state: StateFolder, line: Line, name: str, hired: Hired) -> None:
        super().__init__(roster, state)
        with suppress(OSError):  # a full disk shows when there are outputs
            os.makedirs(self.outputs)
        self.recorder = Recorder(mmap.mmap(-1, _LOG_BYTES))
        self._line = line
        self._name = name
        self._keeps_state = hired.loaded.serial
        self._sends_references = not hired.sees_references
        self._readable = roster.grants.read
        self._payloads = state.payloads(roster.flow.name)
        self._disk_limit = roster.work.limits.disk
        self._reaches_outside = roster.grants.reach_outside
        self._turn_ends = time.monotonic() + _TURN_SECONDS
        self._order: Batch | Answer | Tidy | None = None
        self._given: set[bytes] = set()  # the files that the worker has for this batch
        self._delay = 0.0
        self._transfer_began: float | None = None
        self._idling: asyncio.TimerHandle | None = None
        self._wait_for_work()

    @property
    def ended(self) -> bool:
        return self._line.ending is not None

    def rest(self) -> None:
        super().rest()
        if time.monotonic() > self._turn_ends:
            self._give_up_slot()
        self._wait_for_work()

    def _wait_for_work(self) -> None:
        if self._idling:
            self._idling.cancel()
        self._idling = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._give_up_slot)

    def _give_up_slot(self) -> None:
        if not (self.busy or self._keeps_state):
            self._line.close("was stopped")

    def send(self, message: Batch | Answer | Tidy) -> None:
        self._order = message
        if isinstance(message, Batch):
            self._given.clear()
            self.take_delay()

    async def receive(self) -> Reply:
        try:
            try:
                async with self._line.in_use():
                    await self._deliver()
                    return await self._reply()
            except (OSError, ValueError) as error:
                raise LineDown(f"could not exchange files with the host: {explain(error)}") from None
            except LineDown as down:
                if self._line.ending and not down.last_word and (reply := await self._unread_reply()):
                    return reply
                raise
        except LineDown as down:
            if down.last_word and down.last_word.progress:
                self._record(down.last_word.progress)
            self._line.close(str(down))
            await self.stop(0)
            cause, newline, output = str(down).partition("\n")
            raise ProcessEnded(f"{cause} (on {self._name}){newline}{output}") from None

    async def _unread_reply(self) -> Reply | None:
        """What the worker said just before the line closed still counts."""
        while self._line.has_unread:
            if not isinstance(message := await self._line.receive(), Progress):
                return message if isinstance(message, Results | Tidy) else None
        return None

    async def _deliver(self) -> None:
        order, self._order = self._order, None
        assert order
        async with self._transferring():
            sources: dict[bytes, str] = {}
            if isinstance(order, Batch) and len(order.jobs) > 1 and any(map(self._files_of, order.jobs)):
                order = await asyncio.to_thread(self._shortened, order)
            if not isinstance(order, Tidy):
                order = replace(order, jobs=[self._pack(job, sources) for job in order.jobs])
            if sources:
                await transfer.send(self._line, await asyncio.to_thread(Outgoing, sources))
            elif self._reaches_outside and isinstance(order, Batch):
                await transfer.send(self._line, Outgoing({}))  # a worker that is dead already must interrupt no step
            if isinstance(order, Batch) and len(order.jobs) <= 1:
                self.recorder.begin(0)  # it may start without our ever hearing of it
            await self._line.send(order)

    def _shortened(self, batch: Batch) -> Batch:
        """Large files go one at a time, because a worker starts no further step after a slow one."""
        size = 0
        for position, job in enumerate(batch.jobs):
            for path in self._files_of(job).values():
                with suppress(FileNotFoundError):
                    size += sum(status.st_size for _, status in trees.walk_files(path))
            if position and size > _BATCH_BYTES:
                return replace(batch, jobs=batch.jobs[:position], more_waiting=True)
        return batch

    def _files_of(self, job: JobRecord) -> dict[bytes, str]:
        stored = filter(None, (job.payload, *job.attachments.split()))
        files = {os.fsencode(name): os.path.join(self._payloads, name) for name in stored}
        if job.reference and self._sends_references:
            # No sandbox reads it here, so a link in its place is not followed, nor one that leads out on the way.
            folder, name = os.path.split(os.fsdecode(job.reference))
            if lies_in(path := os.path.join(os.path.realpath(folder), name), self._readable):
                files[_name_of_reference(job)] = path
        return files

    def _pack(self, job: JobRecord, sources: dict[bytes, str]) -> JobRecord:
        files = self._files_of(job)
        sources |= {name: path for name, path in files.items() if name not in self._given}
        self._given.update(files)
        return replace(job, reference=_name_of_reference(job)) if job.reference and self._sends_references else job

    async def _reply(self) -> Reply:
        while isinstance(message := await self._line.receive(), Progress):
            if message.position != IDLE:
                self._record(message)
        if isinstance(message, Packing):
            async with self._transferring():
                parcel = await self._line.expect(Parcel)
                if sum(entry.size for entry in parcel.entries) > self._disk_limit:
                    raise LineDown(f"passed the disk limit of {self._disk_limit >> 20} MiB; `disk:` sets it")
                await transfer.receive(self._line, parcel, self.outputs)
                message = await self._line.receive()
        if not isinstance(message, Reply):
            raise LineDown("sent a reply out of turn")
        return message

    def _record(self, progress: Progress) -> None:
        self.recorder.begin(progress.position)
        for entry in progress.log:
            self.recorder.note(entry)

    @asynccontextmanager
    async def _transferring(self) -> AsyncIterator[None]:
        self._transfer_began = time.monotonic()
        try:
            yield
        finally:
            self._delay += time.monotonic() - self._transfer_began
            self._transfer_began = None

    def take_delay(self) -> float:
        delay = self._delay + self._line.stalled_seconds
        self._delay = self._line.stalled_seconds = 0.0
        if self._transfer_began is not None:
            delay += time.monotonic() - self._transfer_began
            self._transfer_began = time.monotonic()
        return max(delay, BEAT_SECONDS) if self._transfer_began is not None or self._line.is_stalled else delay

    def kill(self) -> None:
        self._line.close(KILLED)

    async def stop(self, grace: float) -> None:
        """Wait until the worker knows, if it can hear us, so that a retry does not overlap the step that it ends."""
        self._line.close("was stopped")
        if self._line.farewell and not self._line.is_stalled:
            await asyncio.wait([self._line.farewell])


def _name_of_reference(job: JobRecord) -> bytes:
    """Where a file that a job only refers to lies in the worker's payload folder."""
    return b"reference-%d/%s" % (job.id, os.path.basename(job.reference or b""))
