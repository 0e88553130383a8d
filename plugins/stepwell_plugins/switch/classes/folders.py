"""`Dir`."""

# ruff: noqa: N802

import os
import posixpath
import re
import stat
from enum import IntFlag
from fnmatch import fnmatchcase

from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import text


class Filter(IntFlag):
    Dirs = 1
    Files = 2
    Drives = 4
    All = 7
    NoSymLinks = 8
    Readable = 16
    Writable = 32
    Executable = 64
    Modified = 128
    Hidden = 256
    System = 512
    AllDirs = 1024
    NoDotAndDotDot = 4096


_ORDERS = {"Name": 0, "Time": 1, "Size": 2, "Unsorted": 3, "DirsFirst": 4, "Reversed": 8, "IgnoreCase": 16}
_ACCESS = {Filter.Readable: os.R_OK, Filter.Writable: os.W_OK, Filter.Executable: os.X_OK}


class Dir:
    def __init__(self, disk: Disk, path: object = None) -> None:
        self._disk = disk
        self._path = disk.current if path is None else disk.absolute(path)

    def __str__(self) -> str:
        return self._path

    @property
    def name(self) -> str:
        return os.path.basename(self._path)

    @property
    def path(self) -> str:
        return self._path

    absPath = path  # noqa: N815

    @property
    def canonicalPath(self) -> str:
        return os.path.realpath(self._path)

    @property
    def exists(self) -> bool:
        return self._disk.is_folder(self._path)

    @property
    def readable(self) -> bool:
        return self._disk.permits(self._path, os.R_OK)

    def filePath(self, name: object) -> str:
        return self._disk.absolute(name, self._path)

    absFilePath = filePath  # noqa: N815

    def fileExists(self, name: object) -> bool:
        return self._disk.status(self.filePath(name)) is not None

    def cd(self, name: object) -> None:
        if not self._disk.is_folder(path := self.filePath(name)):
            raise FileNotFoundError(f"there is no folder {path}")
        self._path = path

    def cdUp(self) -> None:
        self.cd("..")

    def setCurrent(self) -> None:
        self._disk.current = self._path

    def mkdir(self, name: object = ".") -> None:
        with self._disk.explaining():
            os.mkdir(self._disk.to_change(self.filePath(name)))

    def mkdirs(self, name: object = ".") -> None:
        with self._disk.explaining():
            os.makedirs(self._disk.to_change(self.filePath(name)), exist_ok=True)

    def rmdir(self, name: object = ".") -> None:
        if self._disk.names_in(path := self.filePath(name)):
            raise OSError(f"{path} is not empty")
        self._disk.remove(path)

    def rmdirs(self, name: object = ".") -> None:
        if not self._disk.is_folder(path := self.filePath(name)):
            raise FileNotFoundError(f"there is no folder {path}")
        self._disk.remove(path)

    def remove(self, name: object) -> None:
        self._disk.remove_file(self.filePath(name))

    def rename(self, old: object, new: object) -> None:
        self._disk.move(self.filePath(old), self.filePath(new), overwrite=False)

    def entryList(self, patterns: object = "*", kinds: int | None = None, order: int | None = None) -> list[str]:
        """Patterns ignore case, as on both systems that Switch runs on."""
        if not self.exists:
            return []
        wanted = Filter(int(kinds)) if kinds and kinds > 0 else Filter.All
        if not wanted & (Filter.All | Filter.AllDirs):
            wanted |= Filter.All
        globs = [
            each.strip().lower() for each in re.split(";" if ";" in text(patterns) else "\0", text(patterns) or "*")
        ]
        globs += [word for each in globs if all("*" in word for word in each.split()) for word in each.split()]
        folder = self._disk.to_read(self._path)
        found = {}
        for name in (*([] if wanted & Filter.NoDotAndDotDot else [".", ".."]), *self._disk.names_in(self._path)):
            matches = any(fnmatchcase(name.lower(), glob) for glob in globs)
            if (matches or wanted & Filter.AllDirs) and (status := _passing(folder, name, wanted, matches)):
                found[name] = status
        return _sorted(found, _ORDERS["IgnoreCase"] if order is None or order < 0 else int(order))


def _passing(folder: str, name: str, wanted: Filter, matches: bool) -> os.stat_result | None:
    path = os.path.join(folder, name)
    if (name[0] == "." and name.strip(".") and not wanted & Filter.Hidden) or (
        wanted & Filter.NoSymLinks and os.path.islink(path)
    ):
        return None
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        fits = wanted & (Filter.Dirs | Filter.AllDirs)
    else:
        fits = wanted & Filter.Files if matches else Filter(0)
    return status if fits and all(os.access(path, mode) for flag, mode in _ACCESS.items() if flag & wanted) else None


def _sorted(found: dict[str, os.stat_result], order: int) -> list[str]:
    """The newest and the largest come first."""
    names = sorted(found, key=str.lower if order & _ORDERS["IgnoreCase"] else str)
    if order & 3 == _ORDERS["Time"]:
        names.sort(key=lambda name: -found[name].st_mtime)
    elif order & 3 == _ORDERS["Size"]:
        names.sort(key=lambda name: -found[name].st_size)
    if order & _ORDERS["Reversed"]:
        names.reverse()
    if order & _ORDERS["DirsFirst"]:
        names.sort(key=lambda name: not stat.S_ISDIR(found[name].st_mode))
    return names


class DirClass:
    root = "/"
    drives = ("/",)

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        vars(self).update(_ORDERS, **{name: flag.value for name, flag in Filter.__members__.items()})

    def __call__(self, path: object = None) -> Dir:
        return Dir(self._disk, path)

    @property
    def current(self) -> str:
        return self._disk.current

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    def cleanDirPath(self, path: object) -> str:
        return posixpath.normpath(self.convertSeparators(path)) if path else ""

    def convertSeparators(self, path: object) -> str:
        return text(path).replace("\\", "/")
