"""`FileStatistics`."""

# ruff: noqa: N802

import os
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from stepwell.files.trees import walk_files
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import text

if TYPE_CHECKING:
    from stepwell.metadata.statistics import Statistics


class FileStatistics:
    """A query is null where the file has no such statistic."""

    def __init__(self, disk: Disk, path: object) -> None:
        self._disk = disk
        self._path = disk.absolute(path)

    @cached_property
    def _statistics(self) -> Statistics:
        from stepwell.metadata.statistics import Statistics

        self._disk.flush()
        return Statistics(self._disk.to_read(self._path))

    def getPath(self) -> str:
        return self._path

    def getName(self) -> str:
        return os.path.basename(self._path)

    def getNameProper(self) -> str:
        return os.path.splitext(self.getName())[0]

    def getExtension(self) -> str:
        return os.path.splitext(self._path)[1][1:]

    def isType(self, extension: str) -> bool:
        return self.getExtension().lower() == extension.lstrip(".").lower()

    def isFile(self) -> bool:
        return self._disk.is_file(self._path)

    def isFolder(self) -> bool:
        return self._disk.is_folder(self._path)

    def getFileCount(self) -> int:
        return len(self._sizes())

    def getByteCount(self) -> int:
        return sum(self._sizes())

    def getString(self, query: str) -> str | None:
        value = self._get(query)
        return None if value is None else text(value)

    def getNumber(self, query: str) -> float | None:
        value = self._get(query)
        return float(value) if isinstance(value, int | float) else None

    def getBoolean(self, query: str) -> bool | None:
        value = self._get(query)
        return bool(value) if isinstance(value, int) else None

    def getDate(self, query: str) -> datetime | None:
        value = self._get(query)
        return value if isinstance(value, datetime) else None

    def _get(self, query: str) -> object:
        return self._statistics.get(query) if self._disk.status(self._path) else None

    def _sizes(self) -> list[int]:
        if self._disk.status(self._path) is None:
            return []
        return [status.st_size for _, status in walk_files(self._disk.as_seen(self._disk.to_read(self._path)))]
