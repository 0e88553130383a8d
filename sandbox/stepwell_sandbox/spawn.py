"""Starts the process that a sandbox is then made of. It is light to import, so that it can have a head start."""

import fcntl
import os
import socket
import subprocess
import sys

SHARED_MEMORY = 64 << 10
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[5:]; from stepwell_sandbox.launch import main; "
    "main(sys.argv[1], *map(int, sys.argv[2:5]))"
)


class Spawned:
    """A Python that imports `entry`, a "module:function", and waits for its orders. It ends when we hang up."""

    def __init__(self, entry: str) -> None:
        self.channel, their_channel = socket.socketpair()
        self.lifeline, their_lifeline = socket.socketpair()
        self.memory = os.memfd_create("shared", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        os.ftruncate(self.memory, SHARED_MEMORY)
        fcntl.fcntl(self.memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)  # or our reads could fault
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
