"""Gets the processes that sandboxes are made of from the nursery. It is light to import, for a head start."""

import atexit
import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from threading import Lock

from stepwell_sandbox import libc

SHARED_MEMORY = 64 << 10
_F_ADD_SEALS, _F_SEAL_SHRINK, _F_SEAL_GROW = 1033, 2, 4  # missing where `os.memfd_create` is
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from stepwell_sandbox.nursery import main; main()"


class _Nursery:
    """Our end of `nursery.py`. It is started on first use, and again if it has been killed."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._running: tuple[socket.socket, subprocess.Popen[bytes]] | None = None
        self._import_path: list[str] = []

    def request(self, names: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        message = [" ".join(names).encode()]
        with self._lock:
            if self._import_path != sys.path:
                self.close()
            try:
                socket.send_fds(self._control(), message, descriptors)
            except ConnectionError:
                self.close()
                socket.send_fds(self._control(), message, descriptors)

    def _control(self) -> socket.socket:
        if not self._running:
            self._import_path = list(sys.path)
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP, *map(os.path.abspath, sys.path)],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    cwd="/",
                    env={"LANG": "C.UTF-8", "PATH": os.defpath},
                    start_new_session=True,
                )
            self._running = ours, process
        return self._running[0]

    def close(self) -> None:
        """What it has started goes on."""
        if self._running:
            (control, process), self._running = self._running, None
            control.close()
            process.kill()
            process.wait()


_nursery = _Nursery()
atexit.register(_nursery.close)


def spawn_ahead(entry: str) -> None:
    """Have the first `Spawned` find its imports done."""
    _nursery.request([entry])


class Spawned:
    """A Python that has imported `entry`, a "module:function", and waits for its orders. It ends when we hang up."""

    def __init__(self, entry: str, preloads: Sequence[str]) -> None:
        self.channel, their_channel = socket.socketpair()
        self.lifeline, their_lifeline = socket.socketpair()
        self.memory = libc.memory_file("shared")
        os.ftruncate(self.memory, SHARED_MEMORY)
        fcntl.fcntl(self.memory, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW)  # or our reads could fault
        self.output, their_output = os.pipe()
        with their_channel, their_lifeline, open(their_output, "wb"):
            passed = their_output, their_channel.fileno(), their_lifeline.fileno(), self.memory
            _nursery.request([entry, *preloads], passed)
