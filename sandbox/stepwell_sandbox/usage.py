"""Measures the processes beneath this one, and the folders that they write to."""

import os
from collections.abc import Iterable
from contextlib import suppress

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


def memory_of(processes: Iterable[int]) -> int:
    """Bytes that no file backs, which RLIMIT_DATA counts only per process and not at all when shared."""
    kib = 0
    for process in processes:
        with suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
            kib += sum(int(line.split()[1]) for line in status if line.startswith((b"RssAnon", b"RssShmem")))
    return kib * 1024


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
