"""Measures the processes beneath this one, and the folders that they write to."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from stepwell_sandbox import libc
from stepwell_sandbox.children import children_of, threads_of


def descendants() -> dict[int, list[int]]:
    """Map each process beneath this one to its threads."""
    found: dict[int, list[int]] = {}
    pending = [os.getpid()]
    while pending:
        process = pending.pop()
        found[process] = threads_of(process)
        pending += children_of(process, found[process])
    del found[os.getpid()]
    return found


def take_more_than(limit: int, processes: Sequence[int]) -> bool:
    """Of memory that no file backs, which RLIMIT_DATA counts only per process and not at all when shared.

    The quick sum counts a parent's memory again for each child that has yet to start its program.
    """
    if sum(map(_resident, processes)) <= limit:
        return False
    distinct: list[int] = []
    for process in processes:
        if not any(libc.have_same_memory(process, other) for other in distinct):
            distinct.append(process)
    return sum(map(_proportional, distinct)) > limit


def _resident(process: int) -> int:
    return _bytes_in(f"/proc/{process}/status", (b"RssAnon", b"RssShmem"))


def _proportional(process: int) -> int:
    """A process can make this figure unreadable."""
    return _bytes_in(f"/proc/{process}/smaps_rollup", (b"Pss_Anon", b"Pss_Shmem")) or _resident(process)


def _bytes_in(path: str, fields: tuple[bytes, ...]) -> int:
    with suppress(OSError), open(path, "rb") as lines:
        return sum(int(line.split()[1]) for line in lines if line.startswith(fields)) * 1024
    return 0


def disk_space_of(folders: Iterable[str]) -> int:
    """Each entry counts as at least one block, so that a flood of empty files has an end too."""
    total = 0
    pending = list(folders)
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                total += max(entry.stat(follow_symlinks=False).st_blocks * 512, 4096)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return total
