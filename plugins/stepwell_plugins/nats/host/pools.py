"""A host's connection to the pools: who is there, and who knocks."""

import asyncio
import time
from contextlib import suppress
from hashlib import blake2b

import msgspec
from nats.aio.msg import Msg

from stepwell.engine.engine import Engine
from stepwell.engine.observer import Notice
from stepwell.engine.pools import Agency, Pools
from stepwell.engine.staffing import Roster
from stepwell.errors import ConfigurationError, Problem, StepwellError
from stepwell.store.topics import WORKERS
from stepwell_plugins.nats import offers
from stepwell_plugins.nats.access import Access
from stepwell_plugins.nats.host.agency import NatsAgency
from stepwell_plugins.nats.line import BEAT_SECONDS, NATS_ERRORS, SILENT_BEATS, bucket_prefix, explain
from stepwell_plugins.nats.messages import Knock, Presence, RollCall, decode, encode
from stepwell_plugins.nats.station import PRESENCE, ROLL_CALL, Station, knock_subject

_MOST_LISTED = 1000


class NatsPools(Pools):
    def __init__(self, access: Access) -> None:
        self.station = Station(access, "stepwell host", self._warn)
        self.agencies: set[NatsAgency] = set()
        self.workers: dict[str, Presence] = {}
        self._heard: dict[str, float] = {}
        self._is_open = False

    async def open(self, engine: Engine) -> None:
        self.engine = engine
        identity = f"{engine.database.state_id}{engine.database.folder.path}"  # a copy of the state is another host
        self.state = blake2b(identity.encode(errors="replace"), digest_size=16).hexdigest()
        await self.station.open({knock_subject(self.station.id): self._on_knock, PRESENCE: self._on_presence})
        try:
            await offers.ensure_stream(self.station.client.jetstream())
            await self._sweep()
        except NATS_ERRORS as error:
            raise StepwellError(f"cannot use JetStream at {self.station.access}: {explain(error)}") from None
        self._is_open = True
        await self.station.tell(ROLL_CALL, encode(RollCall(self.station.id, self.state)))
        engine.spawn(self._strike_off_the_silent(), vital=False)

    def agency(self, roster: Roster) -> Agency:
        if roster.uses_data_folder:
            cause = "this script may use the data folder that a host's scripts share, so it cannot have a `pool:`"
            raise ConfigurationError(Problem(roster.flow.elements[roster.elements[0].name].place, cause))
        return NatsAgency(self, roster)

    async def close(self) -> None:
        if self._is_open and self.station.is_up:
            with suppress(*NATS_ERRORS):
                async with asyncio.timeout(3):
                    await self._sweep()
        await self.station.close()

    async def _sweep(self) -> None:
        """Nothing on the server is a record, so all that this state folder's hosts have left there can go."""
        jetstream = self.station.client.jetstream()
        await jetstream.purge_stream(offers.STREAM, subject=offers.subject("*", self.state))
        streams: list[str] = []
        while page := await jetstream.streams_info(offset=len(streams)):
            streams += (each.config.name or "" for each in page)
        for stream in streams:
            if stream.startswith(f"OBJ_{bucket_prefix(self.state)}"):
                with suppress(*NATS_ERRORS):  # its worker may have been quicker
                    await jetstream.delete_stream(stream)

    async def _on_knock(self, message: Msg) -> None:
        if (knock := decode(message.data, Knock)) and knock.line not in self.station.lines:
            await self.station.answer(message, encode(any(agency.admits(knock) for agency in self.agencies)))

    async def _on_presence(self, message: Msg) -> None:
        presence = decode(message.data, Presence)
        if presence and (presence.worker in self.workers or len(self.workers) < _MOST_LISTED):
            self._note(presence.worker, presence if presence.slots else None)

    async def _strike_off_the_silent(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            for worker, heard in list(self._heard.items()):
                if time.monotonic() - heard > SILENT_BEATS * BEAT_SECONDS:
                    self._note(worker, None)

    def _note(self, worker: str, presence: Presence | None) -> None:
        if presence != self.workers.get(worker):
            record = msgspec.json.encode(presence) if presence else None
            self.engine.ledger.commit_later(lambda changes: changes.mark(WORKERS, "", "", worker.encode(), record))
        if presence:
            self.workers[worker], self._heard[worker] = presence, time.monotonic()
        elif self.workers.pop(worker, None):
            del self._heard[worker]

    def _warn(self, message: str) -> None:
        self.engine.notify(Notice("warning", "pools", "nats", message))
