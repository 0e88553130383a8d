"""For `doctor`: tries, from inside the sandbox, what a script with no grants must not manage."""

import mmap
import os
import resource
import socket
import subprocess
import sys
from collections.abc import Callable

import msgspec

from stepwell_sandbox.channel import Channel


def serve(channel: Channel, shared: mmap.mmap) -> None:
    """The host sends a file of its own to try it on, and its process id."""
    outside, host = msgspec.json.decode(channel.receive())
    attempts: dict[str, Callable[[], object]] = {
        "reading other files": lambda: os.open(outside, os.O_RDONLY),
        "changing other files": lambda: os.open(outside, os.O_WRONLY),
        "changing their modes": lambda: os.chmod(outside, 0o600),
        "the network": socket.socket,
        "running programs": lambda: subprocess.run([sys.executable, "-c", ""], check=False),
        "signalling other processes": lambda: os.kill(host, 0),
        "memory past the limit": lambda: mmap.mmap(
            -1, 2 * resource.getrlimit(resource.RLIMIT_DATA)[0], mmap.MAP_PRIVATE
        ),
    }
    channel.send(msgspec.json.encode({name: _is_refused(attempt) for name, attempt in attempts.items()}))


def _is_refused(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return True
    return False
