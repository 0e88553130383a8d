"""Finds and ends the processes beneath this one. It reads only this process's part of /proc, so it works confined."""

import os
import signal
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


def end_children() -> None:
    """After `adopt_orphans`, that is every descendant: the children of each one that ends come to us."""
    while children := children_of(os.getpid(), threads_of(os.getpid())):
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        for child in children:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
