"""One slot's work for one host: it passes messages and files between the line and the sandbox."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from stepwell import values
from stepwell.errors import StepwellError
from stepwell.protocol import MAX_MESSAGE_LENGTH, Answer, Batch, Glance, Query, Results, Tidy
from stepwell.recorder import IDLE
from stepwell_plugins.nats import transfer
from stepwell_plugins.nats.line import BEAT_SECONDS, Line, LineDown, explain
from stepwell_plugins.nats.messages import Ended, Hired, Packing, Parcel, Progress, Reply, Spoken
from stepwell_plugins.nats.worker.bench import Bench
from stepwell_plugins.nats.worker.cache import Cache
from stepwell_sandbox.policy import KILLED, CannotConfine
from stepwell_sandbox.process import ProcessEnded

_FIRST_PROGRESS_SECONDS = 0.05
_PROGRESS_SECONDS = 0.5


class Turn:
    def __init__(self, line: Line, bench: Bench, cache: Cache, is_leaving: Callable[[], bool]) -> None:
        self.leaves_bench_fit = False
        self.complaint: str | None = None
        self._line = line
        self._bench = bench
        self._cache = cache
        self._is_leaving = is_leaving
        self._in_step = False

    async def run(self, on_loaded: Callable[[], None]) -> None:
        """Until the line closes."""
        with suppress(LineDown):
            async with self._line.in_use():
                cause = values.as_text(await self._work(on_loaded))[:MAX_MESSAGE_LENGTH]
                await self._line.send(Ended(cause, self._progress() if self._in_step else Progress(IDLE, [])))

    async def _work(self, on_loaded: Callable[[], None]) -> str:
        """Return why it cannot go on."""
        bench = self._bench
        try:
            if not bench.is_started:
                await bench.load(self._line)
            on_loaded()
            self.leaves_bench_fit = True
            await self._line.send(Hired(bench.loaded, bench.sees_references))
            while order := await self._next_order():
                await self._carry_out(order)
            return f"{KILLED} or stopped"
        except (LineDown, ProcessEnded) as ended:
            cause = str(ended)
        except CannotConfine as reason:
            cause = self.complaint = f"cannot confine scripts: {reason}; --unconfined runs them with no sandbox"
        except StepwellError as error:
            cause = self.complaint = f"declines: {error}"
        except Exception as error:  # whatever a host sends, it must end only its own turn
            cause = self.complaint = f"failed: {explain(error)}"
        self.leaves_bench_fit = False
        return bench.worker.mask(cause) if bench.is_started else cause

    async def _next_order(self) -> Spoken | None:
        """A worker that is leaving starts no batch, but waits a moment in case the last one's files are to go."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    order = await self._line.receive()
                return order if isinstance(order, Tidy) or not self._is_leaving() else None
            if self._is_leaving():
                return None

    async def _carry_out(self, order: Spoken) -> None:
        line, bench = self._line, self._bench
        self.leaves_bench_fit = False
        bench.worker.recorder.begin(IDLE)
        while True:
            await self._pass_on(order)
            reply = await self._reply()
            if bench.has_outputs():
                await line.send(Packing())
                await transfer.send(line, await asyncio.to_thread(bench.take_outputs))
            if not isinstance(reply, Query | Glance):
                break
            await line.send(reply)
            order = await line.receive()
        if bench.has_files:
            await asyncio.to_thread(bench.clear)
        self.leaves_bench_fit = not (isinstance(reply, Results) and reply.worn_out)
        await line.send(reply)
        self._in_step = False

    async def _pass_on(self, order: Spoken) -> None:
        bench = self._bench
        if isinstance(order, Parcel):
            bench.has_files = True
            await transfer.receive(self._line, order, bench.payloads, self._cache)
            order = await self._line.receive()
        if not isinstance(order, Batch | Answer | Tidy):
            raise LineDown("got a message out of turn")
        for job in () if isinstance(order, Tidy) or bench.sees_references else order.jobs:
            job.reference = job.reference and os.path.join(os.fsencode(bench.payloads), job.reference)
        self._in_step = True
        bench.worker.send(order)

    async def _reply(self) -> Reply:
        """Meanwhile tell the host which step runs and what it logs, which it needs if we die."""
        receiving = asyncio.ensure_future(self._bench.worker.receive())
        told, wait = None, _FIRST_PROGRESS_SECONDS
        try:
            while not (await asyncio.wait([receiving], timeout=wait))[0]:
                if (progress := self._progress()) != told:
                    await self._line.send(told := progress)
                wait = _PROGRESS_SECONDS
        finally:
            if not receiving.cancel():
                receiving.exception()  # or asyncio would print it, if the line has closed first
        if not isinstance(reply := receiving.result(), Reply):
            raise ProcessEnded("sent a reply out of turn")
        return reply

    def _progress(self) -> Progress:
        recorder = self._bench.worker.recorder
        return Progress(recorder.position if 0 <= recorder.position < 1 << 20 else IDLE, recorder.log)
