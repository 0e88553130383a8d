"""Length-prefixed messages over a socket: the confined end. The host's end is in `process`."""

import socket
import struct

HEADER = struct.Struct("<I")
MAX_MESSAGE = 64 << 20


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._incoming = self._socket.makefile("rb")

    def send(self, message: bytes) -> None:
        self._socket.sendall(HEADER.pack(len(message)) + message)

    def receive(self) -> bytes:
        """Raise EOFError once the host has hung up."""
        header = self._incoming.read(HEADER.size)
        if len(header) < HEADER.size:
            raise EOFError
        return self._incoming.read(*HEADER.unpack(header))
