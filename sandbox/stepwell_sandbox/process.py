"""The host's handle on a sandboxed process."""

import asyncio
import importlib.util
import mmap
import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import msgspec

from stepwell_sandbox import system
from stepwell_sandbox.channel import HEADER, MAX_MESSAGE
from stepwell_sandbox.launch import CANNOT_CONFINE, Orders
from stepwell_sandbox.policy import KILLED, CannotConfine, Grants, Policy
from stepwell_sandbox.spawn import Spawned

_OUTPUT_KEPT = 2000


class ProcessEnded(Exception):
    """The process is gone. The message completes "The process ..."."""

    @property
    def from_outside(self) -> bool:
        return str(self).startswith(KILLED)


def code_grants(packages: Iterable[str]) -> Grants:
    """What a process must be able to read to import from these top-level packages."""
    paths = system.python_folders()
    for package in {"stepwell_sandbox", *packages}:
        if spec := importlib.util.find_spec(package):
            paths += spec.submodule_search_locations or [spec.origin or ""]
    return Grants(read=tuple(os.path.realpath(path) for path in paths if path))


class SandboxedProcess:
    """Calls `entry` behind the walls, with `environment`, the granted variables and nothing else of ours.

    `preloads` are modules that are imported once, outside the walls, for this process and all later ones.
    """

    def __init__(
        self,
        policy: Policy,
        entry: str,
        packages: list[str],
        environment: Mapping[str, str],
        preloads: Sequence[str] = (),
    ) -> None:
        spawned = Spawned(entry, preloads)
        self._channel, self._lifeline, self._output_pipe = spawned.channel, spawned.lifeline, spawned.output
        self.shared = mmap.mmap(spawned.memory, 0)
        os.close(spawned.memory)
        granted = {name: os.environ[name] for name in policy.grants.env if name in os.environ}
        self._orders = Orders(policy, packages, {"PATH": _search_path(policy.grants), **environment, **granted})
        self._output = b""
        self._ending: asyncio.Task[str] | None = None

    async def connect(self) -> None:
        os.set_blocking(self._output_pipe, False)
        asyncio.get_running_loop().add_reader(self._output_pipe, self._read_output)
        self._ending = asyncio.create_task(self._await_end())
        self._reader, self._writer = await asyncio.open_connection(sock=self._channel, limit=1 << 20)
        self.send(msgspec.msgpack.encode(self._orders))

    @property
    def ended(self) -> bool:
        return self._ending is not None and self._ending.done()

    def send(self, message: bytes) -> None:
        """If the process is gone, the next `receive` says so."""
        if not self._writer.is_closing():
            self._writer.write(HEADER.pack(len(message)) + message)

    async def receive(self) -> bytes:
        try:
            (size,) = HEADER.unpack(await self._reader.readexactly(HEADER.size))
            if size <= MAX_MESSAGE:
                return await self._reader.readexactly(size)
        except asyncio.IncompleteReadError, ConnectionError:
            ending = await self.stop(grace=1)
            if ending.startswith(CANNOT_CONFINE):
                raise CannotConfine(ending.removeprefix(CANNOT_CONFINE)) from None
            output = self._output.decode(errors="replace").strip()
            raise ProcessEnded(f"{ending}\n{output}".strip()) from None
        await self.stop()
        raise ProcessEnded(f"sent a message over the limit of {MAX_MESSAGE >> 20} MiB")

    def alarm(self) -> None:
        """Have the warden send the process SIGALRM."""
        with suppress(OSError):
            self._lifeline.send(b"!")

    def kill(self) -> None:
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    async def stop(self, grace: float = 0) -> str:
        """Hang up, give the process `grace` seconds to leave by itself, and return how it ended."""
        assert self._ending
        self._writer.transport.abort()
        if grace:
            await asyncio.wait([self._ending], timeout=grace)
        self.kill()
        return await asyncio.shield(self._ending)

    async def _await_end(self) -> str:
        loop = asyncio.get_running_loop()
        self._lifeline.setblocking(False)
        ending = b""
        with self._lifeline, suppress(ConnectionResetError):  # if the warden has left an alarm unread
            while said := await loop.sock_recv(self._lifeline, 4096):
                ending += said
        self._read_output()
        loop.remove_reader(self._output_pipe)
        os.close(self._output_pipe)
        return ending.decode(errors="replace") or KILLED

    def _read_output(self) -> None:
        """Keep the end of whatever bypasses the channel: it explains a crash."""
        with suppress(BlockingIOError):
            if chunk := os.read(self._output_pipe, 1 << 16):
                self._output = (self._output + chunk)[-_OUTPUT_KEPT:]
            else:
                asyncio.get_running_loop().remove_reader(self._output_pipe)


def _search_path(grants: Grants) -> str:
    granted = (path if os.path.isdir(path) else os.path.dirname(path) for path in grants.exec)
    return os.pathsep.join(dict.fromkeys((*system.PROGRAM_FOLDERS, *granted)))
