"""One process's connection to the server, and the lines that run over it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error
from nats.js import JetStreamContext

from stepwell.errors import StepwellError
from stepwell_plugins.nats.access import Access, is_loopback
from stepwell_plugins.nats.line import BEAT_SECONDS, NATS_ERRORS, PART_BYTES, Line, explain, heed_cancellation
from stepwell_plugins.nats.messages import Frame, decode, encode, new_id

type Listener = Callable[[Msg], Awaitable[None]]

PRESENCE = "stepwell.presence"
ROLL_CALL = "stepwell.roll-call"
_CONNECT_SECONDS = 5
_REPLY_SECONDS = 20


def knock_subject(host: str) -> str:
    return f"stepwell.knock.{host}"


class Station:
    def __init__(self, access: Access, name: str, warn: Callable[[str], None]) -> None:
        self.id = new_id()
        self.access = access
        self.client = Client()
        self.epoch = 0  # counts the connections; the server may have forgotten what an earlier one told it
        self.lines: dict[str, Line] = {}
        self._name = name
        self._warn = warn
        self._listeners: dict[str, Listener] = {self.subject(self.id): self._on_frame}
        self._tasks: set[asyncio.Task[None]] = set()
        self._calls: set[asyncio.Timeout] = set()
        self._echoed = True
        self._keeper: asyncio.Task[None] | None = None

    @staticmethod
    def subject(station: str) -> str:
        return f"stepwell.line.{station}"

    async def open(self, listeners: dict[str, Listener]) -> None:
        self._listeners |= listeners
        await self._connect()
        facts = self.client._server_info
        if not facts.get("jetstream"):
            raise StepwellError(f"the NATS server at {self.access} has JetStream off; start it with --jetstream")
        if self.client.max_payload < 2 * PART_BYTES:
            raise StepwellError(f"the NATS server at {self.access} needs a max_payload of {PART_BYTES >> 9} KiB")
        if not (facts.get("auth_required") or facts.get("tls_verify") or is_loopback(facts.get("host", ""))):
            danger = f"the NATS server at {self.access} lets anyone in, to read jobs and run steps"
            if not self.access.is_local:
                raise StepwellError(f"{danger}; give it an `authorization` block")
            self._warn(f"{danger}; start it with --addr 127.0.0.1, or give it an `authorization` block")
        self._keeper = asyncio.create_task(self._keep_time())

    async def _connect(self) -> None:
        self.client = await self._dial()
        for subject, listener in self._listeners.items():
            await self.client.subscribe(subject, cb=listener)
        await self._on_reconnect()

    async def _dial(self) -> Client:
        """Try each server once. Raise StepwellError if none takes us."""
        client, failures = Client(), list[Exception]()
        dialling: asyncio.Timeout | None

        async def on_error(error: Exception) -> None:
            if dialling and not dialling.expired():
                failures.append(error)
                if len(failures) >= len(self.access.servers):
                    dialling.reschedule(0)
            elif "permissions violation" in explain(error):
                self._warn(f"the NATS server says: {explain(error)}")

        try:
            async with asyncio.timeout(2 * _CONNECT_SECONDS * len(self.access.servers)) as dialling:
                await client.connect(
                    list(self.access.servers),
                    name=self._name,
                    error_cb=on_error,
                    disconnected_cb=self._on_disconnect,
                    reconnected_cb=self._on_reconnect,
                    max_reconnect_attempts=-1,
                    connect_timeout=_CONNECT_SECONDS,
                    reconnect_time_wait=1,
                    ping_interval=10,
                    **self.access.login,
                )
        except Exception as error:  # a bad credentials file raises whatever its parser stumbles on
            await _shut(client)
            cause = explain(failures[-1] if failures else error)
            raise StepwellError(f"cannot connect to the NATS server at {self.access}: {cause}") from None
        finally:
            dialling = None
        return client

    async def _on_reconnect(self) -> None:
        self.epoch += 1

    async def _on_disconnect(self) -> None:
        while self._calls:
            self._calls.pop().reschedule(0)

    @asynccontextmanager
    async def jetstream(self) -> AsyncIterator[JetStreamContext]:
        """The block ends with an error as soon as the connection does, instead of waiting for replies that are lost."""
        if not self.is_up:
            raise ConnectionError("the NATS server cannot be reached")
        async with asyncio.timeout(None) as call:
            self._calls.add(call)
            try:
                yield self.client.jetstream(timeout=_REPLY_SECONDS)
                heed_cancellation()
            finally:
                self._calls.discard(call)

    @property
    def is_up(self) -> bool:
        return bool(self.client.is_connected)

    async def tell(self, subject: str, data: bytes) -> None:
        """For what may be lost."""
        if self.is_up:
            with suppress(*NATS_ERRORS):
                await self.client.publish(subject, data)

    async def answer(self, request: Msg, data: bytes = b"") -> None:
        if request.reply.startswith("_INBOX."):
            await self.tell(request.reply, data)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """For clearing up, which `close` gives a moment to finish."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _on_frame(self, message: Msg) -> None:
        if not (frame := decode(message.data, Frame)):
            return
        line = self.lines.get(frame.line)
        if frame.kind == "echo":
            self._echoed = True
        elif line and line.peer == frame.sender:
            line.hear(frame)
            await self.answer(message)
        elif frame.kind == "bye":
            await self.answer(message)
        else:  # this fences a worker that wakes up after its steps were given to another
            await self.tell(self.subject(frame.sender), encode(Frame(frame.line, self.id, "bye")))

    async def _keep_time(self) -> None:
        """Silence counts against a peer only while our own messages come back through the server."""
        while True:
            heed_cancellation()
            await self.tell(self.subject(self.id), encode(Frame(self.id, self.id, "echo")))
            for line in list(self.lines.values()):
                await self.tell(self.subject(line.peer), encode(Frame(line.id, self.id, "beat")))
            await asyncio.sleep(BEAT_SECONDS)
            echoed, self._echoed = self._echoed, False
            for line in list(self.lines.values()):
                line.count_beat(server_is_up=echoed)
            if self.client.is_closed:  # the client gives up on some errors, such as a password being changed
                with suppress(StepwellError, Error):
                    await self._connect()

    async def close(self) -> None:
        for line in list(self.lines.values()):
            line.close("was stopped")
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=3 if self.is_up else 0)
        tasks = [*self._tasks, *filter(None, [self._keeper])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await _shut(self.client)


async def _shut(client: Client) -> None:
    with suppress(*NATS_ERRORS, AssertionError):  # it asserts that it has been connected
        async with asyncio.timeout(1):
            await client.close()
