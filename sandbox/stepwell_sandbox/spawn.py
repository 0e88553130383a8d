"""Starts the process that a sandbox is then made of. It is light to import, so that it can have a head start."""

import fcntl
import os
import socket
import subprocess
import sys

from stepwell_sandbox import libc

SHARED_MEMORY = 64 << 10
_F_ADD_SEALS, _F_SEAL_SHRINK, _F_SEAL_GROW = 1033, 2, 4  # missing where `os.memfd_create` is
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[5:]; from stepwell_sandbox.launch import main; "
    "main(sys.argv[1], *map(int, sys.argv[2:5]))"
)


class Spawned:
    """A Python that imports `entry`, a "module:function", and waits for its orders. It ends when we hang up."""

    def __init__(self, entry: str) -> None:
        self.channel, their_channel = socket.socketpair()
        self.lifeline, their_lifeline = socket.socketpair()
        self.memory = libc.memory_file("shared")
        os.ftruncate(self.memory, SHARED_MEMORY)
        fcntl.fcntl(self.memory, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW)  # or our reads could fault
        passed = (their_channel.fileno(), their_lifeline.fileno(), self.memory)
        import_path = map(os.path.abspath, sys.path)
        with their_channel, their_lifeline:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP, entry, *map(str, passed), *import_path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=passed,
                cwd="/",
                env={"LANG": "C.UTF-8", "PATH": os.defpath},
                start_new_session=True,
            )


_ready: dict[str, Spawned] = {}


def spawn_ahead(entry: str) -> None:
    """Have the next `spawn` find its imports done."""
    _ready[entry] = Spawned(entry)


def spawn(entry: str) -> Spawned:
    return _ready.pop(entry, None) or Spawned(entry)
