"""The `stepwell worker` process: whenever it has a free slot, it takes an offer from its pool's queue."""

import asyncio
import signal
import time
from contextlib import suppress

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js import JetStreamContext

from stepwell.cli.output import complain, counted, one_line
from stepwell.errors import StepwellError
from stepwell.values import as_text
from stepwell_plugins.nats import offers
from stepwell_plugins.nats.access import Access
from stepwell_plugins.nats.line import BEAT_SECONDS, NATS_ERRORS, Line, explain, heed_cancellation
from stepwell_plugins.nats.messages import MAX_NAME, VERSION, Knock, Offer, Presence, RollCall, decode, encode, new_id
from stepwell_plugins.nats.station import PRESENCE, ROLL_CALL, Station, knock_subject
from stepwell_plugins.nats.worker.bench import Bench
from stepwell_plugins.nats.worker.premises import Premises
from stepwell_plugins.nats.worker.turn import Turn

_SPARE_BENCHES = 8  # on top of one a slot
_WARM_SECONDS = 300
_MOST_RESIDENTS = 64


def run(access: Access, pool: str, name: str, slots: int, premises: Premises) -> None:
    asyncio.run(Node(access, pool, as_text(name)[:MAX_NAME], slots, premises).run())


class Node:
    def __init__(self, access: Access, pool: str, name: str, slots: int, premises: Premises) -> None:
        self._station = Station(access, f"stepwell worker {name}", self._say)
        self._presence = Presence(self._station.id, name, pool, slots, 0, VERSION, time.time())
        self._premises = premises
        self._free_slots = asyncio.Semaphore(slots)
        self._turns: set[asyncio.Task[None]] = set()
        self._leases: dict[int, Msg] = {}  # of the turns that hold a slot
        self._warm: list[Bench] = []  # the longest unused first
        self._leaving = asyncio.Event()
        self._last_said = ""

    async def run(self) -> None:
        station, me = self._station, self._presence
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._leave)
        try:
            await station.open({ROLL_CALL: self._on_roll_call})
            try:
                queue = await offers.subscribe(station.client.jetstream(), me.pool)
            except NATS_ERRORS as error:
                raise StepwellError(f"cannot use JetStream at {station.access}: {explain(error)}") from None
            self._say(f"worker {me.name} is in pool '{me.pool}' at {station.access}, with {counted(me.slots, 'slot')}")
            async with asyncio.TaskGroup() as tasks:
                chores, taking = tasks.create_task(self._do_chores()), tasks.create_task(self._take_offers(queue))
                await self._leaving.wait()
                taking.cancel()
                await asyncio.gather(*self._turns)
                chores.cancel()
            me.slots = 0
            await self._announce()
        finally:
            await asyncio.gather(*(bench.close(at_once=False) for bench in self._warm))
            await station.close()

    def _leave(self) -> None:
        if self._leaving.is_set():
            for line in list(self._station.lines.values()):
                line.close("was stopped")
        else:
            self._say("stopping once the running steps have ended; ask again to stop them too")
        self._leaving.set()

    async def _take_offers(self, queue: JetStreamContext.PullSubscription) -> None:
        station = self._station
        epoch: int | None = station.epoch
        try:
            while not self._leaving.is_set():
                await self._free_slots.acquire()
                try:
                    if epoch != station.epoch:
                        await _drop(queue)
                        epoch = station.epoch
                        async with station.jetstream() as jetstream:
                            queue = await offers.subscribe(jetstream, self._presence.pool)
                    try:
                        (message,) = await queue.fetch(1, timeout=2 * BEAT_SECONDS)
                    except TimeoutError:
                        self._free_slots.release()
                        continue
                except NATS_ERRORS:
                    epoch = None
                    self._free_slots.release()
                    await asyncio.sleep(BEAT_SECONDS / 2)
                    continue
                self._leases[id(message)] = message
                self._turns.add(turn := asyncio.create_task(self._follow_up(message)))
                turn.add_done_callback(self._turns.discard)
        finally:
            await _drop(queue)

    async def _follow_up(self, message: Msg) -> None:
        """The offer is acknowledged last, when the host has had every file and result of the turn."""
        settle = message.ack
        try:
            if offer := decode(message.data, Offer):
                await self._take_turn(offer, message)
        except NoRespondersError:
            pass  # its host has gone, or offers anew when it is back
        except NATS_ERRORS:
            settle = message.nak
        finally:
            self._free_slot(message)
            with suppress(*NATS_ERRORS):
                await settle()

    def _free_slot(self, message: Msg) -> None:
        if self._leases.pop(id(message), None):
            self._free_slots.release()

    async def _take_turn(self, offer: Offer, message: Msg) -> None:
        station, bench = self._station, self._bench_for(offer.contract)
        line = Line(station, new_id(), offer.host, offer.state)
        turn = Turn(line, bench, self._premises.cache, self._leaving.is_set)
        turn.leaves_bench_fit = bench.is_started

        def on_loaded() -> None:
            # A script whose globals persist stays until its host stops, and must not keep others out for so long.
            if bench.loaded.serial and len(self._turns) - len(self._leases) < _MOST_RESIDENTS:
                self._free_slot(message)
                station.spawn(_acknowledge(message))

        try:
            knock = Knock(offer.id, station.id, self._presence.name, VERSION, line.id, bench.is_started)
            verdict = await station.client.request(knock_subject(offer.host), encode(knock), 2 * BEAT_SECONDS)
            if decode(verdict.data, bool):
                await turn.run(on_loaded)
            else:
                line.close("is not needed", tell_peer=False)
        finally:
            line.close("was stopped")
            if turn.complaint:
                self._say(f"this worker {turn.complaint}")
            if turn.leaves_bench_fit and not bench.loaded.serial:
                bench.idle_since = time.monotonic()
                self._warm.append(bench)
            else:
                await bench.close(at_once=not turn.leaves_bench_fit)

    def _bench_for(self, contract_id: str) -> Bench:
        for bench in reversed(self._warm):
            if bench.contract_id == contract_id and not bench.worker.ended:
                self._warm.remove(bench)
                return bench
        return Bench(self._premises, contract_id)

    async def _do_chores(self) -> None:
        was_up, most_warm = True, self._presence.slots + _SPARE_BENCHES
        while True:
            heed_cancellation()
            await self._announce()
            for message in list(self._leases.values()):
                with suppress(*NATS_ERRORS):
                    await message.in_progress()  # from here, because a script cannot be trusted to be heard
            while self._warm and (
                len(self._warm) > most_warm or time.monotonic() - self._warm[0].idle_since > _WARM_SECONDS
            ):
                self._station.spawn(self._warm.pop(0).close(at_once=False))
            self._station.spawn(asyncio.to_thread(self._premises.cache.trim))
            if was_up != (was_up := self._station.is_up):
                self._say("the NATS server is back" if was_up else "waiting for the NATS server")
            await asyncio.sleep(BEAT_SECONDS)

    async def _on_roll_call(self, message: Msg) -> None:
        if call := decode(message.data, RollCall):
            for line in list(self._station.lines.values()):
                if line.state == call.state and line.peer != call.host:
                    line.close("has lost its host", tell_peer=False)  # before the new one runs the step again
            await self._announce()

    async def _announce(self) -> None:
        self._presence.busy = len(self._leases)
        await self._station.tell(PRESENCE, encode(self._presence))

    def _say(self, text: str) -> None:
        if text != self._last_said:
            complain(f"{time.strftime('%X')}  {one_line(text)}")
        self._last_said = text


async def _acknowledge(message: Msg) -> None:
    with suppress(*NATS_ERRORS):
        await message.ack()


async def _drop(queue: JetStreamContext.PullSubscription) -> None:
    with suppress(*NATS_ERRORS):
        await queue.unsubscribe()
