"""The conversation of one host with one slot of one worker.

It uses NATS requests, which the server does not store, so jobs and secrets stay off its disk. Each request is
repeated until it is confirmed, so a restart of the server only delays it. A line that has closed never opens again:
nothing that a worker says afterwards can be committed.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from msgspec import msgpack
from nats.errors import Error

from stepwell_plugins.nats.messages import Ended, Frame, Spoken, encode
from stepwell_sandbox.channel import MAX_MESSAGE
from stepwell_sandbox.policy import KILLED

if TYPE_CHECKING:
    from stepwell_plugins.nats.station import Station


NATS_ERRORS = (Error, OSError)
PART_BYTES = 256 << 10
BEAT_SECONDS = 1.0
SILENT_BEATS = 8  # then the peer counts as dead
_OUTAGE_BEATS = 120  # without the server, for which running steps are kept
_MOST_UNREAD_BYTES = 2 * MAX_MESSAGE
_MOST_UNREAD_MESSAGES = 1000
_CONFIRM_SECONDS = 2
_PATIENCE_SECONDS = 1800  # for a peer that is alive but does not go on, outside a step
_decode = msgpack.Decoder(Spoken).decode


def explain(error: BaseException) -> str:
    cause = getattr(error, "description", None) or str(error).removeprefix("nats: ")
    return cause or ("timed out" if isinstance(error, TimeoutError) else type(error).__name__)


def heed_cancellation() -> None:
    """Call it after the client: that swallows a cancellation which comes in the same moment as its reply."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


class LineDown(Exception):
    """The message completes "The worker ..."."""

    def __init__(self, cause: str, last_word: Ended | None = None) -> None:
        super().__init__(cause)
        self.last_word = last_word


class Line:
    def __init__(self, station: Station, line_id: str, peer: str, state: str) -> None:
        self.station = station
        self.id = line_id
        self.peer = peer
        self.state = state
        self.bucket = f"{bucket_prefix(state)}{line_id}"
        self.ending: str | None = None
        self.farewell: asyncio.Task[None] | None = None  # done once the peer knows that we have closed
        self.silent_beats = 0
        self.stalled_seconds = 0.0
        self._outage_beats = 0
        self._sent = self._heard = self._unread_bytes = 0
        self._parts = bytearray()
        self._inbox: asyncio.Queue[bytearray] = asyncio.Queue()
        self._use: asyncio.Timeout | None = None
        station.lines[line_id] = self

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Whatever the block waits for, it ends with LineDown as soon as the line closes."""
        try:
            if not self.ending:
                async with asyncio.timeout(None) as self._use:
                    yield
                return
        except TimeoutError:
            if not self.ending:
                raise
        finally:
            self._use = None
        raise LineDown(self.ending)

    async def send(self, message: Spoken) -> None:
        data = encode(message)
        for start in range(0, len(data), PART_BYTES):
            self._sent += 1
            end = start + PART_BYTES
            frame = Frame(self.id, self.station.id, "part" if end < len(data) else "last", self._sent, data[start:end])
            while not await self._is_confirmed(frame):
                heed_cancellation()
                await asyncio.sleep(BEAT_SECONDS / 4)
            heed_cancellation()

    async def _is_confirmed(self, frame: Frame) -> bool:
        if self.station.is_up:
            with suppress(*NATS_ERRORS):
                await self.station.client.request(self.station.subject(self.peer), encode(frame), _CONFIRM_SECONDS)
                return True
        return False

    async def receive(self) -> Spoken:
        data = await self._inbox.get()
        self._unread_bytes -= len(data)
        try:
            message: Spoken = _decode(data)
        except (ValueError, RecursionError) as error:
            raise LineDown(f"sent a malformed message ({error})") from None
        if isinstance(message, Ended):
            raise LineDown(message.cause, message)
        return message

    async def expect[Kind](self, *kinds: type[Kind]) -> Kind:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            message = await self.receive()
        if not isinstance(message, kinds):
            raise LineDown("sent a message out of turn")
        return message

    @property
    def has_unread(self) -> bool:
        return not self._inbox.empty()

    @property
    def is_stalled(self) -> bool:
        return self.silent_beats > 1 or self._outage_beats > 0

    def hear(self, frame: Frame) -> None:
        self.silent_beats = 0
        if frame.kind == "bye":
            self.close(f"{KILLED} or stopped", tell_peer=False)
        elif frame.kind in ("part", "last") and frame.number == self._heard + 1:  # or else it is a repeat
            self._heard += 1
            self._parts += frame.body
            self._unread_bytes += len(frame.body)
            if self._unread_bytes > _MOST_UNREAD_BYTES or self._inbox.qsize() >= _MOST_UNREAD_MESSAGES:
                self.close(f"sent more than the limit of {_MOST_UNREAD_BYTES >> 20} MiB")
            elif frame.kind == "last":
                self._inbox.put_nowait(self._parts)
                self._parts = bytearray()

    def count_beat(self, server_is_up: bool) -> None:
        """Beats are counted, not seconds, so that a process that was itself suspended blames no other."""
        self.silent_beats = self.silent_beats + 1 if server_is_up else 0
        self._outage_beats = 0 if server_is_up else self._outage_beats + 1
        self.stalled_seconds += BEAT_SECONDS * self.is_stalled
        if self.silent_beats > SILENT_BEATS:
            self.close(f"{KILLED} or cut off: it was silent for {SILENT_BEATS * BEAT_SECONDS:g} s")
        elif self._outage_beats > _OUTAGE_BEATS:
            self.close(f"{KILLED} or cut off: the NATS server was away for {_OUTAGE_BEATS * BEAT_SECONDS:g} s")

    def close(self, cause: str, tell_peer: bool = True) -> None:
        if self.ending:
            return
        self.ending = cause
        del self.station.lines[self.id]
        if self._use:
            self._use.reschedule(0)
        if tell_peer:
            self.farewell = self.station.spawn(self._say_bye())

    async def _say_bye(self) -> None:
        """Once is enough: the peer's next beat gets the same reply."""
        await self._is_confirmed(Frame(self.id, self.station.id, "bye"))


def bucket_prefix(state: str) -> str:
    return f"stepwell-{state}-"
