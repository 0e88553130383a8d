"""A process that has the imports done, and forks each new sandbox. A new Python would take several times as long.

It is not confined. It hears nothing but names of modules, so its memory, which every sandbox inherits, holds no secret.
"""

import gc
import importlib
import os
import signal
import socket
import traceback
from contextlib import suppress
from typing import NoReturn

from stepwell_sandbox import launch

_WALLS = [f"stepwell_sandbox.{module}" for module in ("walls", "warden", "syscalls")]
_DESCRIPTORS = 4


def main() -> NoReturn:
    """Requests come on standard input, and its end is ours."""
    # A service manager signals every process at once, but the host decides when its steps end.
    signal.signal(signal.SIGTERM, lambda *_: None)
    control = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the host learns of a sandbox's end from its lifeline
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 1 << 16, _DESCRIPTORS)
        if not message:
            os._exit(0)
        entry, *preloads = message.decode().split()
        _import_all([*_WALLS, entry.partition(":")[0], *preloads])
        if descriptors:
            _fork(control, entry, *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _fork(control: socket.socket, entry: str, output: int, channel: int, lifeline: int, memory: int) -> None:
    try:
        if not os.fork():
            control.close()
            _launch(entry, output, channel, lifeline, memory)
    except OSError as error:
        with suppress(OSError):
            os.write(lifeline, f"could not be started: {error.strerror}".encode())


def _import_all(modules: list[str]) -> None:
    """None of them may start a thread."""
    gc.disable()
    for module in modules:
        with suppress(Exception):  # the sandbox that needs it reports that
            importlib.import_module(module)
    gc.freeze()  # or collections would touch, and so copy, the pages that all sandboxes share
    gc.enable()


def _launch(entry: str, output: int, channel: int, lifeline: int, memory: int) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        launch.main(entry, channel, lifeline, memory)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
