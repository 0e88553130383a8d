"""Finds the files of a live folder."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

KINDS = ("job", "job_chain", "order", "monitor", "lock", "schedule", "process_class", "config")
_FILE_NAME = re.compile(rf"([^.].*)\.({'|'.join(KINDS)})\.xml", re.IGNORECASE)


class Entry(NamedTuple):
    kind: str
    path: str  # below the root, as in "billing/export"
    file: Path

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


def entries_in(root: Path) -> Iterator[Entry]:
    for folder, found in _walk(root):
        path = os.path.relpath(os.path.join(folder, found[1]), root)
        yield Entry(found[2].lower(), os.fsencode(path).decode(errors="replace"), Path(folder, found[0]))


def files_in(root: Path) -> Iterator[str]:
    return (os.path.join(folder, found[0]) for folder, found in _walk(root))


def _walk(root: Path) -> Iterator[tuple[str, re.Match[str]]]:
    seen = {os.path.realpath(root)}
    for folder, subfolders, files in os.walk(root, followlinks=True):
        visible = {os.path.realpath(Path(folder, name)): name for name in sorted(subfolders) if name[0] != "."}
        subfolders[:] = [name for real, name in visible.items() if real not in seen]
        seen |= visible.keys()
        yield from ((folder, found) for found in filter(None, map(_FILE_NAME.fullmatch, sorted(files))))
