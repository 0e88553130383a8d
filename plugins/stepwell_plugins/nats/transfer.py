"""Moves files over a line, piece by piece. A small piece rides on the line; a large one takes the object store."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from nats.js import api
from nats.js.object_store import OBJ_CHUNKS_PRE_TEMPLATE, OBJ_STREAM_TEMPLATE

from stepwell_plugins.nats.line import NATS_ERRORS, PART_BYTES, Line, LineDown, explain
from stepwell_plugins.nats.messages import Got, Parcel, Piece, Span, Want
from stepwell_plugins.nats.parcels import PIECE_BYTES, Incoming, Outgoing

if TYPE_CHECKING:
    from stepwell_plugins.nats.worker.cache import Cache

_OBJECT = "piece"
_ATTEMPTS = 5
_ORPHAN_SECONDS = 3600  # then the server drops a piece that nobody has lived to delete


async def send(line: Line, files: Outgoing) -> None:
    await line.send(files.parcel)
    async with _Bucket(line) as bucket:
        while isinstance(want := await line.expect(Want, Got), Want):
            piece = await asyncio.to_thread(files.read, want.spans)
            if piece.data and len(piece.data) > PART_BYTES:
                try:
                    await bucket.put(piece.data)
                except NATS_ERRORS as error:
                    piece.trouble = explain(error)[:1000]
                piece.data = None
            await line.send(piece)


async def receive(line: Line, parcel: Parcel, folder: str, cache: Cache | None = None) -> None:
    """With a cache, it is a worker's end, where a file that has left the host meanwhile is simply not there."""
    files = await asyncio.to_thread(Incoming, parcel, folder, cache)
    async with _Bucket(line) as bucket:
        for spans in files.wants():
            data, gone = await _fetch(line, bucket, spans)
            await asyncio.to_thread(files.write, spans, data, gone if cache else [])
    await asyncio.to_thread(files.finish)
    await line.send(Got())


async def _fetch(line: Line, bucket: _Bucket, spans: list[Span]) -> tuple[bytes | bytearray, list[int]]:
    for attempt in range(_ATTEMPTS):
        await asyncio.sleep(attempt / 2)
        bucket.may_exist |= sum(span.size for span in spans) > PART_BYTES
        await line.send(Want(spans))
        piece = await line.expect(Piece)
        if not (trouble := piece.trouble):
            try:
                return await bucket.get() if piece.data is None else piece.data, piece.gone
            except NATS_ERRORS as error:
                trouble = explain(error)
    raise LineDown(f"could not pass files through the NATS object store: {trouble}")


class _Bucket:
    """One line's own, so two attempts at a step share no object. Either end deletes it, with any half-written one."""

    def __init__(self, line: Line) -> None:
        self.may_exist = False
        self._station = line.station
        self._name = line.bucket

    async def __aenter__(self) -> _Bucket:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.may_exist and failure:
            self._station.spawn(self._delete())
        elif self.may_exist:
            await self._delete()

    async def _delete(self) -> None:
        with suppress(*NATS_ERRORS):
            async with self._station.jetstream() as jetstream:
                await jetstream.delete_object_store(self._name)

    async def put(self, data: bytes) -> None:
        self.may_exist = True
        async with self._station.jetstream() as jetstream:
            store = await jetstream.create_object_store(self._name, ttl=_ORPHAN_SECONDS)
            await store.put(_OBJECT, data, api.ObjectMeta(options=api.ObjectMetaOptions(max_chunk_size=PART_BYTES)))

    async def get(self) -> bytearray:
        """Chunk by chunk. The client's own `get` has no timeout, and pauses half a second for flow control."""
        data, after = bytearray(), 0
        async with self._station.jetstream() as jetstream:
            info = await (await jetstream.object_store(self._name)).get_info(_OBJECT)
            stream = OBJ_STREAM_TEMPLATE.format(bucket=self._name)
            chunks = OBJ_CHUNKS_PRE_TEMPLATE.format(bucket=self._name, obj=info.nuid)
            for _ in range(min(info.chunks or 0, PIECE_BYTES // PART_BYTES)):
                chunk = await jetstream.get_msg(stream, after + 1, chunks, direct=True, next=True)
                data += chunk.data or b""
                after = chunk.seq or 0
        if len(data) != info.size:
            raise OSError("the object came in part")
        return data
