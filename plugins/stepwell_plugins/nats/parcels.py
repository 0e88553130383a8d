"""The files of a transfer, on disk at either end. All of it runs in threads."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from io import BufferedReader
from typing import TYPE_CHECKING

from stepwell import names
from stepwell.files import trees
from stepwell.files.pins import open_pinned
from stepwell_plugins.nats.messages import MAX_FILES, Entry, Parcel, Piece, Span

if TYPE_CHECKING:
    from stepwell_plugins.nats.worker.cache import Cache

PIECE_BYTES = 8 << 20  # the most that memory or the server holds of a transfer, and that an outage makes it repeat


class Outgoing:
    def __init__(self, sources: Mapping[bytes, str]) -> None:
        """Each source is a file or folder, under the name that it gets at the other end. Missing ones are left out."""
        self.paths: list[str] = []
        self.parcel = Parcel([])
        for name, source in sources.items():
            if parent := os.path.dirname(name):
                self._add("", Entry(parent, "folder"))
            with suppress(FileNotFoundError):
                for path, status in trees.walk(source):
                    self._add(path, entry := _describe(name + os.fsencode(path[len(source) :]), path, status))
                    if entry.kind not in ("file", "folder"):
                        break  # which is enough for the whole to be refused

    def _add(self, path: str, entry: Entry) -> None:
        if len(self.paths) >= MAX_FILES:
            raise OSError(f"there are more than {MAX_FILES:,} files")
        self.paths.append(path)
        self.parcel.entries.append(entry)

    def read(self, spans: list[Span]) -> Piece:
        entries, data, gone = self.parcel.entries, bytearray(), []
        for span in spans:
            if span.entry >= len(entries) or entries[span.entry].kind != "file" or len(data) + span.size > PIECE_BYTES:
                raise ValueError("it asked for what it was not offered")
            content = b""
            try:
                with _open_plain(self.paths[span.entry]) as file:
                    content = os.pread(file.fileno(), span.size, min(span.start, entries[span.entry].size))
            except FileNotFoundError:
                gone.append(span.entry)
            data += content.ljust(span.size, b"\0")
        return Piece(bytes(data), gone)


def _open_plain(path: str) -> BufferedReader:
    return open(open_pinned(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def _describe(name: bytes, path: str, status: os.stat_result) -> Entry:
    mode, modified = status.st_mode & 0o777, status.st_mtime_ns
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, "folder", mode, modified)
    if not stat.S_ISREG(status.st_mode):
        return Entry(name, "link" if stat.S_ISLNK(status.st_mode) else "other")
    digest = _digest(path, status.st_ino, status.st_size, modified, status.st_ctime_ns)
    return Entry(name, "file", mode, modified, status.st_size, digest)


@lru_cache(4096)
def _digest(path: str, *_unchanged: int) -> bytes:
    with _open_plain(path) as file:
        return hashlib.file_digest(file, "sha256").digest()


class Incoming:
    """Builds a stranger's files beneath `folder`, and nowhere else. Raises ValueError if they are not as announced."""

    def __init__(self, parcel: Parcel, folder: str, cache: Cache | None) -> None:
        self._entries = parcel.entries
        self._folder = os.fsencode(folder)
        self._cache = cache
        self._lacking: list[int] = []
        self._digest = hashlib.sha256()
        self._gone: set[int] = set()
        folders = {b""}
        os.makedirs(folder, exist_ok=True)
        for number, entry in enumerate(self._entries):
            parent, _, name = entry.path.rpartition(b"/")
            names.check(name)
            if parent not in folders or entry.path.startswith(b"/"):
                raise ValueError(f"{names.readable(entry.path)[:200]!r} lies in no folder of the parcel")
            path = self._path(entry)
            if entry.kind == "folder":
                os.mkdir(path, entry.mode | 0o700)
                folders.add(entry.path)
            elif entry.kind == "link":  # a stand-in that leads nowhere, to be refused as it would be at home
                os.symlink(name, path)
            elif entry.kind == "other":
                os.mkfifo(path, 0o600)
            elif not (cache and cache.place(entry, path)):
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
                self._lacking.append(number)

    def _path(self, entry: Entry) -> bytes:
        return os.path.join(self._folder, entry.path)

    def wants(self) -> Iterator[list[Span]]:
        spans, room = list[Span](), PIECE_BYTES
        for number in self._lacking:
            start, size = 0, self._entries[number].size
            while start < size:
                spans.append(span := Span(number, start, min(room, size - start)))
                start, room = start + span.size, room - span.size
                if not room:
                    yield spans
                    spans, room = [], PIECE_BYTES
        if spans:
            yield spans

    def write(self, spans: list[Span], data: bytes | bytearray, gone: list[int]) -> None:
        if len(data) != sum(span.size for span in spans):
            raise ValueError("a piece is not of the size that was asked for")
        self._gone |= {span.entry for span in spans}.intersection(gone)
        rest = memoryview(data)
        for span in spans:
            entry, content, rest = self._entries[span.entry], rest[: span.size], rest[span.size :]
            with open(self._path(entry), "ab") as file:
                file.write(content)
            self._digest.update(content)
            if span.start + span.size == entry.size:
                digest, self._digest = self._digest.digest(), hashlib.sha256()
                if span.entry in self._gone:
                    os.unlink(self._path(entry))
                elif digest != entry.digest:
                    raise ValueError(f"{names.readable(entry.path)[:200]!r} changed on its way")
                elif self._cache:
                    self._cache.keep(entry, self._path(entry))

    def finish(self) -> None:
        for number, entry in enumerate(self._entries):
            if entry.kind in ("file", "folder") and number not in self._gone:
                os.chmod(self._path(entry), entry.mode | (0o600 if entry.kind == "file" else 0o700))
                os.utime(self._path(entry), ns=(entry.modified, entry.modified))
