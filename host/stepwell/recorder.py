"""Memory shared with a worker, which outlives it: which step was running, and the start of its log."""

import mmap
import struct
from contextlib import suppress

import msgspec

from stepwell.protocol import LogEntry

_HEADER = struct.Struct("<iI")  # position in the batch, end of the log
_CANCELLED = struct.Struct("<?i")  # whether a step has been cancelled, and its position; only the host writes it
_LOG_START = _HEADER.size + _CANCELLED.size
IDLE = -1


class Recorder:
    def __init__(self, memory: mmap.mmap) -> None:
        self._memory = memory

    def begin(self, position: int) -> None:
        _HEADER.pack_into(self._memory, 0, position, _LOG_START)

    def cancel(self, position: int) -> None:
        _CANCELLED.pack_into(self._memory, _HEADER.size, True, position)

    @property
    def is_cancelled(self) -> bool:
        if not self._memory[_HEADER.size]:  # asked several times in each step
            return False
        return _CANCELLED.unpack_from(self._memory, _HEADER.size) == (True, self.position)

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
            return msgspec.json.Decoder(LogEntry).decode_lines(self._memory[_LOG_START:end])
        return []
