"""Moves files over a line, piece by piece. A small piece rides on the line; a large one takes the object store."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from nats.aio.client import Client
from nats.js import api

from stepwell.errors import StepwellError
from stepwell_plugins.nats.line import NATS_ERRORS, PART_BYTES, Line, LineDown, explain
from stepwell_plugins.nats.messages import Got, Parcel, Piece, Span, Want
from stepwell_plugins.nats.parcels import PIECE_BYTES, Incoming, Outgoing
from stepwell_plugins.nats.station import shut

if TYPE_CHECKING:
    from stepwell_plugins.nats.worker.cache import Cache

_OBJECT = "piece"
_ATTEMPTS = 5
_PIECE_SECONDS = 120
_ORPHAN_SECONDS = 3600  # then the server drops a piece that nobody has lived to delete
_STORE_ERRORS = (*NATS_ERRORS, StepwellError)


async def send(line: Line, files: Outgoing) -> None:
    await line.send(files.parcel)
    async with _Bucket(line) as bucket:
        while isinstance(want := await line.expect(Want, Got), Want):
            piece = await asyncio.to_thread(files.read, want.spans)
            if piece.data and len(piece.data) > PART_BYTES:
                try:
                    await bucket.put(piece.data)
                except _STORE_ERRORS as error:
                    piece.trouble = explain(error)[:1000]
                piece.data = None
            await line.send(piece)


async def receive(line: Line, parcel: Parcel, folder: str, cache: "Cache | None" = None) -> None:
    """With a cache, it is a worker's end, where a file that has left the host meanwhile is simply not there."""
    files = await asyncio.to_thread(Incoming, parcel, folder, cache)
    async with _Bucket(line) as bucket:
        for spans in files.wants():
            data, gone = await _fetch(line, bucket, spans)
            await asyncio.to_thread(files.write, spans, data, gone if cache else [])
    await asyncio.to_thread(files.finish)
    await line.send(Got())


async def _fetch(line: Line, bucket: "_Bucket", spans: list[Span]) -> tuple[bytes | bytearray, list[int]]:
    for attempt in range(_ATTEMPTS):
        await asyncio.sleep(attempt / 2)
        bucket.may_exist |= sum(span.size for span in spans) > PART_BYTES
        await line.send(Want(spans))
        piece = await line.expect(Piece)
        if not (trouble := piece.trouble):
            try:
                return await bucket.get() if piece.data is None else piece.data, piece.gone
            except _STORE_ERRORS as error:
                trouble = explain(error)
    raise LineDown(f"could not pass files through the NATS object store: {trouble}")


class _Bucket:
    """One line's own, so two attempts at a step share no object. Either end deletes it, with any half-written one.

    It has its own connection: bulk must not delay the beats, and closing it ends whatever a failed read left behind.
    """

    def __init__(self, line: Line) -> None:
        self.may_exist = False
        self._line = line
        self._client: Client | None = None
        self._patience: asyncio.Timeout | None = None

    async def __aenter__(self) -> "_Bucket":
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.may_exist and failure:
            self._line.station.spawn(self._clear())
        elif self.may_exist:
            await self._clear()

    async def _clear(self) -> None:
        await self._hang_up()
        with suppress(*NATS_ERRORS):
            await self._line.station.client.jetstream().delete_object_store(self._line.bucket)

    async def _hang_up(self) -> None:
        client, self._client = self._client, None
        if client:
            await shut(client)

    async def _on_close(self) -> None:
        if self._patience and not self._patience.expired():
            self._patience.reschedule(0)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        self.may_exist = True
        self._client = self._client or await self._line.station.dial(allow_reconnect=False, closed_cb=self._on_close)
        try:
            async with asyncio.timeout(_PIECE_SECONDS) as self._patience:  # the client's reads have no limit
                try:
                    yield self._client
                finally:
                    self._patience = None
        except _STORE_ERRORS:
            await self._hang_up()
            raise

    async def put(self, data: bytes) -> None:
        async with self._connected() as client:
            store = await client.jetstream(timeout=30).create_object_store(self._line.bucket, ttl=_ORPHAN_SECONDS)
            await store.put(_OBJECT, data, api.ObjectMeta(options=api.ObjectMetaOptions(max_chunk_size=PART_BYTES)))

    async def get(self) -> bytearray:
        buffer = _PieceBuffer()
        async with self._connected() as client:
            store = await client.jetstream(timeout=30).object_store(self._line.bucket)
            if (await store.get_info(_OBJECT)).is_link():
                raise OSError("the object is a link")
            result = await store.get(_OBJECT, writeinto=buffer)
            if len(buffer.data) != result.info.size:
                raise OSError("the object came in part")
        return buffer.data


class _PieceBuffer(io.BufferedIOBase):
    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, chunk: Any) -> int:
        if len(self.data) + len(chunk) > PIECE_BYTES:
            raise OSError("the object is larger than a piece")
        self.data += chunk
        return len(chunk)
