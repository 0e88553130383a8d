"""What each thing that is made from a live folder depends on, so that an edit reloads only the flows it concerns."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stepwell.errors import Problem


@dataclass
class Inputs:
    files: dict[str, bytes] = field(default_factory=dict)  # a digest of each, by absolute path
    lacks: dict[Problem, None] = field(default_factory=dict)  # the references to files that are missing

    def include(self, other: Inputs) -> None:
        self.files |= other.files
        self.lacks |= other.lacks


class Tracker:
    def __init__(self) -> None:
        self.files: dict[str, None] = {}  # all that anything has read or looked for
        self._open = [Inputs()]

    @property
    def current(self) -> Inputs:
        return self._open[-1]

    def note(self, file: Path, content: bytes | None) -> None:
        self.files[path := os.path.abspath(file)] = None
        self.current.files[path] = b"" if content is None else hashlib.sha256(content).digest()

    @contextmanager
    def apart(self) -> Iterator[Inputs]:
        """What is noted meanwhile goes to these inputs alone."""
        self._open.append(Inputs())
        try:
            yield self.current
        finally:
            self._open.pop()
