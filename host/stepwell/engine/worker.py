"""The host's end of one worker."""

import asyncio
import os
import time
from abc import ABC, abstractmethod

import msgspec

from stepwell.__main__ import WORKER_ENTRY
from stepwell.engine.staffing import Roster
from stepwell.errors import ScriptError
from stepwell.files import durable
from stepwell.flow.model import Overrides
from stepwell.masking import Masker
from stepwell.protocol import Answer, Batch, Glance, Loaded, Query, Ready, Results, Setup, Tidy
from stepwell.recorder import IDLE, Recorder
from stepwell.store.folder import StateFolder
from stepwell_sandbox.policy import Grants, Policy
from stepwell_sandbox.process import ProcessEnded, SandboxedProcess

GRACE_SECONDS = 2.0  # after a timeout, for the worker to end the step by itself and hand over its log
_START_SECONDS = 60.0
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Ready | Results | Query | Glance | Tidy).decode


class Worker(ABC):
    """Wherever it runs, it gets one message and sends one reply, in turn."""

    recorder: Recorder

    def __init__(self, roster: Roster, state: StateFolder) -> None:
        self.busy = False
        self.idle_since = time.monotonic()
        self.scratch = os.path.join(state.work, os.urandom(6).hex())
        self.outputs = os.path.join(self.scratch, "out")  # a reply's files lie here when it is received
        self.mask = Masker(roster.secrets.values()).mask  # for output that has bypassed the worker's own masking

    @property
    @abstractmethod
    def ended(self) -> bool: ...

    @abstractmethod
    def send(self, message: Batch | Answer | Tidy) -> None: ...

    @abstractmethod
    async def receive(self) -> Ready | Results | Query | Glance | Tidy:
        """Raise ProcessEnded if the worker is gone."""

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    async def stop(self, grace: float) -> None: ...

    def cancel(self, position: int) -> None:
        """Stop that step of the batch: as at a timeout, where the worker can be told to."""
        self.kill()

    def rest(self) -> None:
        self.busy, self.idle_since = False, time.monotonic()

    def take_delay(self) -> float:
        """The seconds since the last call that went into reaching the worker, and so count against no timeout."""
        return 0.0


class LocalWorker(Worker):
    """A sandboxed process on this machine."""

    def __init__(
        self, roster: Roster, state: StateFolder, state_id: str, overrides: Overrides, clock_shift: float
    ) -> None:
        super().__init__(roster, state)
        temporary, lasting = (os.path.join(self.scratch, name) for name in ("tmp", "lasting"))
        folders = (temporary, lasting, self.outputs)
        for folder in folders:
            os.makedirs(folder)
        payloads = durable.ensure_folder(state.payloads(roster.flow.name))
        data_folder = durable.ensure_folder(state.data) if roster.uses_data_folder else None
        grants = roster.grants | Grants(write=(data_folder,) if data_folder else ())
        self._setup = Setup(
            roster.flow.name,
            state_id,
            roster.elements,
            grants,
            payloads,
            self.scratch,
            roster.work.workdir,
            roster.work.limits.memory,
            roster.flow.timezone,
            roster.secrets,
            {**roster.work.path_map, **overrides.path_map},
            clock_shift,
            roster.flow.users,
            data_folder,
            roster.withheld,
        )
        policy = Policy(
            grants | roster.needs | Grants(read=(payloads,)),
            roster.work.limits,
            folders,
            overrides.confined,
            (*grants.read, *grants.write, *grants.exec),
        )
        environment = {
            "HOME": temporary,
            "TMPDIR": temporary,
            **_time_zone_variables(roster.flow.timezone),
            **roster.work.env,
        }
        self._process = SandboxedProcess(policy, WORKER_ENTRY, roster.packages, environment, roster.preloads)
        self.recorder = Recorder(self._process.shared)

    async def start(self) -> dict[str, Loaded]:
        """Load the scripts. Raise ScriptError if the worker does not live through that."""
        elements = self._setup.elements
        self.recorder.begin(IDLE)
        await self._process.connect()
        self._process.send(_encode(self._setup))
        try:
            async with asyncio.timeout(_START_SECONDS * len(elements)):
                ready = await self.receive()
            if isinstance(ready, Ready) and all(each.name in ready.elements for each in elements):
                return ready.elements
            cause = "the worker sent a reply out of turn"
        except ProcessEnded as ended:
            if ended.from_outside:
                raise
            cause = f"the worker {ended}"
        except TimeoutError:
            cause = "timed out"
        position = self.recorder.position
        script = elements[position if 0 <= position < len(elements) else 0].script
        raise ScriptError(f"{script.name}: while loading, {self.mask(cause)}")

    @property
    def ended(self) -> bool:
        return self._process.ended

    def send(self, message: Batch | Answer | Tidy) -> None:
        self._process.send(_encode(message))

    async def receive(self) -> Ready | Results | Query | Glance | Tidy:
        try:
            reply: Ready | Results | Query | Glance | Tidy = _decode(await self._process.receive())
        except (ValueError, RecursionError) as error:
            raise ProcessEnded(f"sent a malformed reply ({error})") from None
        return reply

    def cancel(self, position: int) -> None:
        self.recorder.cancel(position)
        self._process.alarm()

    def kill(self) -> None:
        self._process.kill()

    async def stop(self, grace: float) -> None:
        await self._process.stop(grace)


def _time_zone_variables(zone: str) -> dict[str, str]:
    if os.path.exists(f"/usr/share/zoneinfo/{zone}"):
        return {"TZ": zone}
    import tzdata  # the C library would silently fall back on UTC

    return {"TZ": zone, "TZDIR": os.path.join(tzdata.__path__[0], "zoneinfo")}
