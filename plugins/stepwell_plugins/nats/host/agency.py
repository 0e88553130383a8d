"""Finds the workers of one element.

The queue holds offers, not jobs. A job leaves SQLite's queue only for a worker that is ready to run it, so priorities,
locks, `cancel` and restarts work as they do at home, and whatever the server forgets is merely offered again.
"""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from stepwell import scripts
from stepwell.engine.observer import Notice
from stepwell.engine.pools import Agency
from stepwell.engine.staffing import Roster
from stepwell.engine.worker import Worker
from stepwell.protocol import Loaded
from stepwell_plugins.nats import offers, transfer
from stepwell_plugins.nats.host.seat import Seat
from stepwell_plugins.nats.line import NATS_ERRORS, Line, LineDown, explain
from stepwell_plugins.nats.messages import VERSION, Contract, Hired, Knock, Offer, encode, new_id
from stepwell_plugins.nats.parcels import Outgoing
from stepwell_sandbox.policy import KILLED, lies_in

if TYPE_CHECKING:
    from stepwell_plugins.nats.host.pools import NatsPools

_WAIT_SECONDS = 1.0
_OFFER_SECONDS = 30  # then it is made anew, in case the server has lost it or given up on it
_REFUSAL_SECONDS = 10  # until a worker that has declined is asked again
_ASPECT = "pool"


@dataclass
class _Standing:
    epoch: int
    made: float
    sequence: int | None = None


class _Refusal(NamedTuple):
    time: float
    reason: str


class NatsAgency(Agency):
    def __init__(self, pools: NatsPools, roster: Roster) -> None:
        self._pools = pools
        self._station = pools.station
        self._roster = roster
        self._pool = roster.work.pool or ""
        self._place = roster.flow.name, roster.elements[0].name
        self._contract_id = new_id()
        self._standing: dict[str, _Standing] = {}
        self._taken: dict[str, Line] = {}  # by offer
        self._waiting: list[asyncio.Future[tuple[Knock, Line]]] = []
        self._refusals: dict[str, _Refusal] = {}  # by worker
        self._problem: str | None = None
        self._lapse: asyncio.TimerHandle | None = None

    async def hire(self) -> tuple[Worker, Loaded] | None:
        self._pools.agencies.add(self)
        self._waiting.append(arrival := asyncio.get_running_loop().create_future())
        trouble = None
        try:
            async with asyncio.timeout(3 * _WAIT_SECONDS):
                await self._offer()
        except NATS_ERRORS as error:
            trouble = f"the NATS server at {self._station.access} takes no work: {explain(error)}"
        try:
            await asyncio.wait([arrival], timeout=_WAIT_SECONDS)
        finally:
            if not arrival.done():
                self._waiting.remove(arrival)
        if arrival.done() and (hired := await self._engage(*arrival.result())):
            self._report(None)
            return hired
        self._report(self._why_none(trouble))
        if arrival.done():
            await asyncio.sleep(_WAIT_SECONDS / 4)  # or a worker that declines would be asked in a tight loop
        return None

    async def _offer(self) -> None:
        station, now = self._station, time.monotonic()
        if not station.is_up:
            return
        for offer_id, each in list(self._standing.items()):
            if each.epoch != station.epoch or now - each.made > _OFFER_SECONDS:
                station.spawn(self._withdraw(self._standing.pop(offer_id)))
        if len(self._standing) >= len(self._waiting):
            return
        offer = Offer(new_id(), station.id, self._pools.state, self._contract_id)
        standing = self._standing[offer.id] = _Standing(station.epoch, now)
        jetstream = station.client.jetstream()
        try:
            standing.sequence = (await jetstream.publish(offers.subject(self._pool, offer.state), encode(offer))).seq
        except BaseException as error:
            self._standing.pop(offer.id, None)
            if isinstance(error, NATS_ERRORS):
                await offers.ensure_stream(jetstream)  # the server may have come back with an empty disk
            raise

    async def _withdraw(self, standing: _Standing) -> None:
        if standing.sequence and standing.epoch == self._station.epoch:  # or the number may be another's by now
            with suppress(*NATS_ERRORS):
                await self._station.client.jetstream().delete_msg(offers.STREAM, standing.sequence)

    def admits(self, knock: Knock) -> bool:
        self._taken = {offer: line for offer, line in self._taken.items() if not line.ending}
        if former := self._taken.get(knock.offer):  # the server has seen its lease run out
            if former.silent_beats < offers.LEASE_SECONDS - 1:
                return False  # but we hear it, so it is the server that was away
            former.close(f"{KILLED} or cut off: its lease ran out")
        elif not self._standing.pop(knock.offer, None):
            return False
        if not self._waiting:
            return False
        line = self._taken[knock.offer] = Line(self._station, knock.line, knock.worker, self._pools.state)
        self._waiting.pop(0).set_result((knock, line))
        return True

    async def _engage(self, knock: Knock, line: Line) -> tuple[Worker, Loaded] | None:
        refusal = self._refusals.get(knock.worker)
        if refusal and time.monotonic() - refusal.time < _REFUSAL_SECONDS:
            line.close("has declined")
            return None
        try:
            async with line.in_use():
                if knock.version != VERSION:
                    raise LineDown(f"has Stepwell {knock.version}, and the host has {VERSION}")
                if not knock.is_warm:
                    await line.send(contract := self._contract())
                    code = await asyncio.to_thread(Outgoing, {name: path for path, name in contract.code.items()})
                    await transfer.send(line, code)
                hired = await line.expect(Hired)
        except (LineDown, OSError, ValueError) as error:
            line.close("has declined")
            cause = str(error) if isinstance(error, LineDown) else f"did not get the scripts: {explain(error)}"
            if not cause.startswith(KILLED):
                self._note_refusal(knock, cause)
            return None
        self._refusals.pop(knock.worker, None)
        return Seat(self._roster, self._pools.engine.database.folder, line, knock.name, hired), hired.loaded

    def _contract(self) -> Contract:
        roster, engine, cache = self._roster, self._pools.engine, [str(scripts.cache_folder())]
        work, flow = roster.work, roster.flow
        built = sorted({path for script in roster.scripts for path in script.needs.read if lies_in(path, cache)})
        own_reads = (work.grants | engine.overrides.grants).read  # without the references, which can travel instead
        return Contract(
            flow.name,
            engine.database.state_id,
            roster.elements[0],
            replace(roster.grants, read=own_reads),
            work.limits,
            work.workdir,
            flow.timezone,
            flow.users,
            roster.secrets,
            dict(work.env),
            {**work.path_map, **engine.overrides.path_map},
            engine.clock.shift,
            {path: os.fsencode(f"{number}/{os.path.basename(path)}") for number, path in enumerate(built)},
            flow.references,
        )

    def _note_refusal(self, knock: Knock, cause: str) -> None:
        reason, known = f"worker {knock.name} {cause}", self._refusals.get(knock.worker)
        self._refusals = {worker: each for worker, each in self._refusals.items() if worker in self._pools.workers}
        self._refusals[knock.worker] = _Refusal(time.monotonic(), reason)
        if not (known and known.reason == reason) and not self._why_none(None):
            self._pools.engine.notify(Notice("warning", *self._place, reason))

    def _why_none(self, trouble: str | None) -> str | None:
        """Nothing is wrong if they are all busy."""
        station = self._station
        present = [each.worker for each in self._pools.workers.values() if each.pool == self._pool]
        if not station.is_up:
            return f"waiting for the NATS server at {station.access}, which cannot be reached"
        if trouble:
            return trouble
        if not present:
            command = f"stepwell worker --nats {station.access.servers[0]} --pool {self._pool}"
            return f"waiting: there is no worker in pool '{self._pool}'; start one with `{command}`"
        if all(worker in self._refusals for worker in present):
            return f"waiting: no worker in pool '{self._pool}' can run this: {self._refusals[present[0]].reason}"
        return None

    def _report(self, problem: str | None, quietly: bool = False) -> None:
        if self._lapse:
            self._lapse.cancel()
        if problem:  # it is none once no job waits
            self._lapse = asyncio.get_running_loop().call_later(5 * _WAIT_SECONDS, self._report, None, True)
        if problem or self._problem:
            self._pools.engine.report(*self._place, problem, _ASPECT, quietly)
        self._problem = problem

    def close(self) -> None:
        self._pools.agencies.discard(self)
        self._report(None, quietly=True)
        for line in self._taken.values():
            line.close("was stopped")
        while self._standing:
            self._station.spawn(self._withdraw(self._standing.popitem()[1]))
