"""`File`."""

# ruff: noqa: N802

import os
from contextlib import closing
from datetime import datetime
from typing import IO

from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import ByteArray, Codec, as_bytes, number, text

_READ, _WRITE, _APPEND, _TRUNCATE, _TRANSLATE = 1, 2, 4, 8, 16


class File:
    def __init__(self, disk: Disk, path: object, codec: str | None = None) -> None:
        self._disk = disk
        self._path = disk.absolute(path)
        self._codec = Codec(codec)
        self._file: IO[bytes] | None = None
        self._translates = self._warned = False

    def __str__(self) -> str:
        return self._path

    @property
    def fullName(self) -> str:
        return self._path

    @property
    def path(self) -> str:
        return os.path.dirname(self._path)

    @property
    def name(self) -> str:
        return os.path.basename(self._path)

    @property
    def baseName(self) -> str:
        return os.path.splitext(self.name)[0]

    @property
    def extension(self) -> str:
        return os.path.splitext(self.name)[1][1:]

    @property
    def hidden(self) -> bool:
        return self.name.startswith(".")

    @property
    def exists(self) -> bool:
        return self._disk.status(self._path) is not None

    @property
    def size(self) -> int:
        status = self._disk.status(self._path)
        return status.st_size if status else 0

    @property
    def created(self) -> datetime | None:
        """Linux does not tell, so this is the earliest time that it does."""
        status = self._disk.status(self._path)
        return status and datetime.fromtimestamp(min(status.st_ctime, status.st_mtime))

    @property
    def lastModified(self) -> datetime | None:
        status = self._disk.status(self._path)
        return status and datetime.fromtimestamp(status.st_mtime)

    @property
    def lastRead(self) -> datetime | None:
        status = self._disk.status(self._path)
        return status and datetime.fromtimestamp(status.st_atime)

    @property
    def readable(self) -> bool:
        return self._disk.permits(self._path, os.R_OK)

    @property
    def writable(self) -> bool:
        return self._disk.permits(self._path, os.W_OK)

    @property
    def executable(self) -> bool:
        return self._disk.permits(self._path, os.X_OK)

    @property
    def symLink(self) -> str:
        path = self._disk.to_read(self._path)
        return os.path.realpath(path) if os.path.islink(path) else ""

    @property
    def eof(self) -> bool:
        file = self._opened()
        file.flush()
        self._skip_mark()
        return file.tell() >= os.fstat(file.fileno()).st_size

    def open(self, mode: int = _READ) -> None:
        self.close()
        mode = int(mode)
        if mode & _APPEND:
            letters = "a+b" if mode & _READ else "ab"
        elif not mode & _WRITE:
            letters = "rb"
        else:
            letters = "r+b" if mode & _READ and not mode & _TRUNCATE and self.exists else "w+b"
        self._file = self._disk.open(self._path, letters)
        self._translates = bool(mode & _TRANSLATE)

    def close(self) -> None:
        if self._file:
            self._disk.close(self._file)
        self._file = None

    def remove(self) -> None:
        self.close()
        self._disk.remove_file(self._path)

    def read(self) -> str:
        self._skip_mark()
        return self._decode(self._opened().read())

    def readLine(self) -> str:
        """With its line end."""
        self._skip_mark()
        file = self._opened()
        if not self._codec.name.startswith("UTF-16"):
            return self._decode(file.readline())
        line, end = bytearray(), self._codec.encode("\n", at_start=False)
        while unit := file.read(2):
            line += unit
            if unit == end:
                break
        return self._decode(bytes(line))

    def readLines(self) -> list[str]:
        """Without line ends, and without the empty ones."""
        return [line for line in self.read().replace("\r", "\n").split("\n") if line]

    def readByte(self) -> int:
        if not (byte := self._opened().read(1)):
            raise EOFError(f"there is no byte left to read in {self._path}")
        return byte[0]

    def readByteArray(self, length: int = -1) -> ByteArray:
        return ByteArray(self._opened().read(int(length)))

    def write(self, content: object, length: int | None = None) -> None:
        file = self._opened()
        if isinstance(content, ByteArray):
            file.write(as_bytes(content))
        else:
            kept = text(content) if length is None or length < 0 else text(content)[: int(length)]
            file.write(self._codec.encode(kept, self._codec.is_marked and file.tell() == 0))

    writeByteArray = write  # noqa: N815

    def writeLine(self, content: object = "") -> None:
        self.write(text(content) + "\n")

    def writeByte(self, byte: object) -> None:
        self._opened().write(bytes([int(number(byte, "a byte")) & 0xFF]))

    def _opened(self) -> IO[bytes]:
        if self._file is None or self._file.closed:
            raise ValueError(f"{self._path} is not open")
        return self._file

    def _skip_mark(self) -> None:
        file = self._opened()
        if file.readable() and file.tell() == 0:
            self._codec, length = self._codec.after_mark(file.read(3))
            file.seek(length)

    def _decode(self, data: bytes) -> str:
        content = self._codec.decode(data, self._warn_of_damage)
        return content.replace("\r\n", "\n") if self._translates else content

    def _warn_of_damage(self) -> None:
        if not self._warned:
            self._warned = True
            self._disk.warn(f"{self.name} is not {self._codec.name}, so some characters read as '?'; name its codec")


class FileClass:
    """Some of its functions have the names of an instance's members, so this is an object of its own."""

    ReadOnly, WriteOnly, ReadWrite = _READ, _WRITE, _READ | _WRITE
    Append, Truncate, Translate = _APPEND, _TRUNCATE, _TRANSLATE

    def __init__(self, disk: Disk) -> None:
        self._disk = disk

    def __call__(self, path: object, codec: str | None = None) -> File:
        return File(self._disk, path, codec)

    def read(self, path: object, codec: str | None = None) -> str:
        with closing(self(path, codec)) as file:
            file.open(_READ)
            return file.read()

    def write(self, path: object, content: object, codec: str | None = None) -> None:
        with closing(self(path, codec)) as file:
            file.open(_WRITE)
            file.write(content)

    def exists(self, path: object) -> bool:
        return self._disk.status(path) is not None

    def isFile(self, path: object) -> bool:
        return self._disk.is_file(path)

    def isDir(self, path: object) -> bool:
        return self._disk.is_folder(path)

    def isType(self, path: object, extension: str) -> bool:
        return self(path).extension.lower() == extension.lstrip(".").lower()

    def remove(self, path: object) -> None:
        self._disk.remove_file(path)
