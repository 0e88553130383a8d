"""Finds and ends the processes beneath this one. It reads only this process's part of /proc, so it works confined."""

import os
import signal
from collections.abc import Iterator
from contextlib import suppress

from stepwell_sandbox import libc


def adopt_orphans() -> None:
    libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)


def children_of(process: int, threads: list[int]) -> list[int]:
    found: list[int] = []
    for thread in threads:
        with suppress(OSError), open(f"/proc/{process}/task/{thread}/children", "rb") as children:
            found += map(int, children.read().split())
    return found


def threads_of(process: int) -> list[int]:
    with suppress(OSError):  # it may end at any moment
        return [int(name) for name in os.listdir(f"/proc/{process}/task")]
    return []


def is_descendant(task: int) -> bool:
    """Looks upwards, and again if an ancestor ends meanwhile. A walk down would miss that one's children."""
    former = None
    while (ancestors := list(_ancestors_of(task))) != former:
        if os.getpid() in ancestors:
            return True
        former = ancestors
    return False


def _ancestors_of(task: int) -> Iterator[int]:
    with suppress(OSError):
        while task:
            with open(f"/proc/{task}/stat", "rb") as stat:
                yield (task := int(stat.read().rpartition(b") ")[2].split()[1]))


def end_children() -> None:
    """After `adopt_orphans`, that is every descendant: the children of each one that ends come to us."""
    while children := children_of(os.getpid(), threads_of(os.getpid())):
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        for child in children:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
