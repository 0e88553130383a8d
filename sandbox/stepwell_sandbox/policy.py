"""What a confined process may do."""

import os
from collections.abc import Iterable

import msgspec

GIB = 1 << 30
KILLED = "was killed"  # how a process ends when the cause lies outside its sandbox


class Grants(msgspec.Struct, frozen=True):
    """Access beyond the default of none. Paths are absolute and cover everything beneath them."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    exec: tuple[str, ...] = ()
    net: bool = False
    env: tuple[str, ...] = ()

    def __or__(self, other: Grants) -> Grants:
        def union(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(sorted({*first, *second}))

        return Grants(
            union(self.read, other.read),
            union(self.write, other.write),
            union(self.exec, other.exec),
            self.net or other.net,
            union(self.env, other.env),
        )

    @property
    def reach_outside(self) -> bool:
        """Whether a process with these grants can change anything but its own scratch folders."""
        return bool(self.write or self.exec or self.net)


class Limits(msgspec.Struct, frozen=True):
    memory: int = GIB
    disk: int = 32 * GIB
    tasks: int = 256  # threads and processes together


class Policy(msgspec.Struct, frozen=True):
    grants: Grants
    limits: Limits
    scratch: tuple[str, ...]  # writable, and counted against the disk limit
    confined: bool = True
    resolved: tuple[str, ...] = ()  # granted paths that held no link when they were checked; with one, they are void

    @property
    def writable(self) -> tuple[str, ...]:
        return (*self.scratch, *self.grants.write)


class CannotConfine(Exception):
    """This machine lacks a protection that the sandbox needs."""


def lies_in(path: str, folders: Iterable[str]) -> bool:
    """Whether `path` is one of `folders` or beneath one. All paths must be resolved already."""
    return any(path == folder or path.startswith(os.path.join(folder, "")) for folder in folders)
