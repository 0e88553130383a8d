"""The programs that a script starts. Each leads a process group, so that what it starts in turn ends with it."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

from stepwell.api.refusals import Refusals

type Child = subprocess.Popen[bytes]


def start(words: list[str], refusals: Refusals, **options: Any) -> Child:
    """With the options of `Popen`. Raise OSError, which names the grant if one is missing."""
    try:
        return subprocess.Popen(words, process_group=0, **options)
    except OSError as error:
        advice = isinstance(error, PermissionError) and refusals.program(words[0])
        raise OSError(f"cannot start {words[0]}: {advice or error.strerror}") from None


def signal_group(child: Child, number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, number)


def wait(child: Child) -> int:
    """Its group's orphans become our children. Until we collect them, they count against the limit on processes."""
    with suppress(ChildProcessError):
        while (ended := os.waitid(os.P_PGID, child.pid, os.WEXITED | os.WNOWAIT)) and ended.si_pid != child.pid:
            os.waitpid(ended.si_pid, 0)
    return child.wait()


def end(child: Child) -> None:
    """Nothing that it started may run on into the next job."""
    signal_group(child, signal.SIGKILL)
    child.wait()
