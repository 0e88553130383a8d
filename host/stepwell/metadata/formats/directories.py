"""The tag directories of TIFF, which EXIF uses too.

Pillow and tifftools load every tag's data, and in a layered print file one tag holds all the layers.
"""

import os
import struct
from typing import BinaryIO, NamedTuple

from stepwell.metadata.formats import read_exactly
from stepwell.metadata.limits import check_size

_MAX_ENTRIES = 65_535
_TYPES = {"B": (1, 2, 7, 129), "H": (3,), "L": (4, 13), "Q": (16, 18), "LL": (5,), "f": (11,), "d": (12,)}
_TYPES |= {"b": (6,), "h": (8,), "l": (9,), "q": (17,), "ll": (10,)}
_CODES = {number: code for code, numbers in _TYPES.items() for number in numbers}  # for struct
_MAX_NUMBERS = 64


class Entry(NamedTuple):
    tag: int
    type: int
    length: int
    field: bytes  # the data if it fits, or else its offset


class Directories:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        header = read_exactly(file, 4)
        self.order = "<" if header.startswith(b"II") else ">"
        is_big = b"+" in header[2:]
        self.offset = struct.Struct(self.order + ("Q" if is_big else "L"))
        self.counter = struct.Struct(self.order + ("Q" if is_big else "H"))
        self.entry = struct.Struct(self.order + ("HHQ8s" if is_big else "HHL4s"))
        self.root_pointer = self.offset.size  # where the header holds the offset of the first directory
        self.first = self.offset.unpack(self._read(self.root_pointer, self.offset.size))[0]

    def count_at(self, offset: int) -> int:
        return int(self.counter.unpack(self._read(offset, self.counter.size))[0])

    def at(self, offset: int) -> tuple[dict[int, Entry], int]:
        """A directory's entries, and the offset of the next one or 0."""
        if (count := self.count_at(offset)) > _MAX_ENTRIES:
            raise ValueError("a directory of tags is damaged")
        table = self._read(offset + self.counter.size, count * self.entry.size)
        following = self.offset.unpack(self._file.read(self.offset.size).ljust(self.offset.size, b"\0"))[0]
        return {fields[0]: Entry(*fields) for fields in self.entry.iter_unpack(table)}, following

    def extent(self, entry: Entry) -> tuple[int | None, int]:
        """The offset of an entry's data, or None if the entry itself holds it, and the data's size."""
        size = entry.length * struct.calcsize(self.order + _CODES.get(entry.type, ""))
        return (self.offset.unpack(entry.field)[0] if size > len(entry.field) else None), size

    def data(self, entry: Entry | None) -> bytes:
        if entry is None:
            return b""
        offset, size = self.extent(entry)
        check_size(size, f"tag {entry.tag}")
        return entry.field[:size] if offset is None else self._read(offset, size)

    def numbers(self, entry: Entry | None) -> tuple[int, ...]:
        """A rational comes as two."""
        if entry is None or entry.length > _MAX_NUMBERS:
            return ()
        return struct.unpack(self.order + _CODES.get(entry.type, "") * entry.length, self.data(entry))

    def _read(self, offset: int, size: int) -> bytes:
        if offset + size > self.size:
            raise ValueError("the file is cut short")
        self._file.seek(offset)
        return read_exactly(self._file, size)
