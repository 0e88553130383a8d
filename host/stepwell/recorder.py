"""Memory shared with a worker, which outlives it: which step was running, and the start of its log."""

import mmap
import struct
from contextlib import suppress

import msgspec

from stepwell.protocol import LogEntry

_HEADER = struct.Struct("<iI")  # position in the batch, end of the log
IDLE = -1


class Recorder:
    def __init__(self, memory: mmap.mmap) -> None:
        self._memory = memory

    def begin(self, position: int) -> None:
        _HEADER.pack_into(self._memory, 0, position, _HEADER.size)

    def note(self, entry: LogEntry) -> None:
        position, start = _HEADER.unpack_from(self._memory)
        line = msgspec.json.encode(entry) + b"\n"
        if (end := start + len(line)) <= len(self._memory):
            self._memory[start:end] = line
            _HEADER.pack_into(self._memory, 0, position, end)

    @property
    def position(self) -> int:
        position: int = _HEADER.unpack_from(self._memory)[0]
        return position

    @property
    def log(self) -> list[LogEntry]:
        end = _HEADER.unpack_from(self._memory)[1]
        with suppress(ValueError):  # the worker may have written anything here
            return msgspec.json.Decoder(LogEntry).decode_lines(self._memory[_HEADER.size : end])
        return []
