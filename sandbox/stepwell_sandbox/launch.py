"""The start of a sandboxed process: it splits into the warden and the confined child."""

import importlib
import mmap
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name

import msgspec

from stepwell_sandbox import libc
from stepwell_sandbox.channel import Channel
from stepwell_sandbox.children import adopt_orphans
from stepwell_sandbox.policy import CannotConfine, Policy

CANNOT_CONFINE = "cannot confine: "


class Orders(msgspec.Struct):
    policy: Policy
    packages: list[str]  # imported while their parent folders can still be listed
    environment: dict[str, str]  # set behind the walls, because some variables make a process load code


def main(entry: str, channel_descriptor: int, lifeline: int, memory_descriptor: int) -> None:
    """`entry` is called with the channel and the shared memory."""
    function: Callable[[Channel, mmap.mmap], None] = resolve_name(entry)
    channel = Channel(channel_descriptor)
    try:
        orders = msgspec.msgpack.decode(channel.receive(), type=Orders)
    except EOFError:
        os._exit(0)
    os.chdir(orders.policy.scratch[0])
    adopt_orphans()
    wardens_end, childs_end = socket.socketpair()
    if child := os.fork():
        childs_end.close()
        os.close(channel_descriptor)
        _be_warden(orders.policy, child, wardens_end, lifeline)
    wardens_end.close()
    os.close(lifeline)
    with childs_end:
        _enter_sandbox(orders, childs_end)
    shared = mmap.mmap(memory_descriptor, 0)
    os.close(memory_descriptor)
    function(channel, shared)
    os._exit(0)  # threads that a script left behind must not keep the process


def _enter_sandbox(orders: Orders, warden: socket.socket) -> None:
    from stepwell_sandbox import walls

    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    os.setsid()
    for package in orders.packages:
        importlib.import_module(package)
    if orders.policy.confined:
        try:
            listener = walls.confine(orders.policy)
        except CannotConfine as error:
            warden.sendall(f"{CANNOT_CONFINE}{error}".encode())
            os._exit(1)
        socket.send_fds(warden, [b"confined"], [listener])
        os.close(listener)
    walls.limit_resources(orders.policy.limits)
    os.environ.update(orders.environment)
    time.tzset()


def _be_warden(policy: Policy, child: int, from_child: socket.socket, lifeline: int) -> None:
    from stepwell_sandbox.warden import Warden

    report, descriptors, _, _ = socket.recv_fds(from_child, 4096, 1)
    ending = Warden(policy, child, descriptors[0] if descriptors else None, lifeline).watch()
    with suppress(OSError):
        os.write(lifeline, report if report.startswith(CANNOT_CONFINE.encode()) else ending.encode())
    sys.stderr.flush()
    os._exit(0)
