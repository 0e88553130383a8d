"""Leads what scripts and their programs print into the job's log."""

import codecs
import io
import os
import select
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from stepwell.protocol import MAX_LOG_BYTES, Level

_LEVELS: dict[int, Level] = {1: "info", 2: "warning"}


class LineLog(io.TextIOBase):
    """A text stream that logs each line."""

    def __init__(self, log: Callable[[Level, str], None], level: Level) -> None:
        self._log = log
        self._level = level
        self._unfinished = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            self._log(self._level, line.removesuffix("\r"))
        if len(self._unfinished) > MAX_LOG_BYTES:
            self.finish()
        return len(text)

    def finish(self) -> None:
        if self._unfinished:
            self.write("\n")


class Output:
    """Python's standard streams and, where programs may run, the descriptors that they inherit."""

    def __init__(self, log: Callable[[Level, str], None], with_programs: bool) -> None:
        self._streams = [LineLog(log, level) for level in _LEVELS.values()]
        sys.stdout, sys.stderr = self._streams
        self._pipes: dict[int, tuple[LineLog, codecs.IncrementalDecoder]] = {}
        self._reading = threading.Lock()
        if with_programs:
            for descriptor, level in _LEVELS.items():
                reader, writer = os.pipe()
                os.dup2(writer, descriptor)
                os.close(writer)
                os.set_blocking(reader, False)
                self._streams.append(stream := LineLog(log, level))
                self._pipes[reader] = stream, codecs.getincrementaldecoder("utf-8")("replace")
            threading.Thread(target=self._pump, daemon=True).start()

    def finish(self) -> None:
        if self._pipes:
            self._read()
        for stream in self._streams:
            stream.finish()

    def _pump(self) -> None:
        while True:
            select.select(list(self._pipes), [], [])
            self._read()

    def _read(self) -> None:
        with self._reading:
            for reader, (stream, decoder) in self._pipes.items():
                with suppress(BlockingIOError):
                    stream.write(decoder.decode(os.read(reader, 1 << 20)))  # more than a pipe holds
