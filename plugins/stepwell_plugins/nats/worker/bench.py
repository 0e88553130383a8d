"""One sandbox with one element's scripts loaded. It stays warm between the turns that its host gives it."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stepwell.engine import outputs
from stepwell.engine.staffing import Roster
from stepwell.engine.vetting import bad_grants
from stepwell.engine.worker import GRACE_SECONDS, LocalWorker
from stepwell.errors import Place, ScriptError, StepwellError
from stepwell.files import durable, trees
from stepwell.flow.model import Flow, ScriptRequest, ScriptWork
from stepwell.protocol import Loaded, Script
from stepwell.store.folder import StateFolder
from stepwell_plugins.nats import transfer
from stepwell_plugins.nats.line import Line
from stepwell_plugins.nats.messages import Contract, Parcel, new_id
from stepwell_plugins.nats.parcels import Outgoing
from stepwell_plugins.nats.worker.premises import Premises
from stepwell_sandbox.policy import Grants, lies_in


class Bench:
    worker: LocalWorker
    loaded: Loaded

    def __init__(self, premises: Premises, contract_id: str) -> None:
        self.contract_id = contract_id
        self.idle_since = 0.0
        self.is_started = False
        self.has_files = False
        self.sees_references = False
        self._premises = premises
        self._state = StateFolder(os.path.join(premises.folder, new_id()[:12]))
        self._code = os.path.join(self._state.path, "code")
        self._leaving = os.path.join(self._state.path, "leaving")

    async def load(self, line: Line) -> None:
        """Raise StepwellError if the element cannot or may not run here."""
        premises, contract = self._premises, await line.expect(Contract)
        parcel = await line.expect(Parcel)
        roster = self.roster(contract)
        await transfer.receive(line, parcel, self._code, premises.cache)
        self.payloads = self._state.payloads(contract.flow)
        self.worker = LocalWorker(roster, self._state, contract.state_id, premises.overrides, contract.clock_shift)
        self.is_started = True
        self.loaded = (await self.worker.start())[contract.element.name]
        if self.loaded.error:
            raise ScriptError(self.loaded.error)

    def roster(self, contract: Contract) -> Roster:
        premises, place = self._premises, Place(contract.flow)
        moved = {path: os.path.normpath(f"{self._code}/{os.fsdecode(name)}") for path, name in contract.code.items()}
        if not all(lies_in(path, [self._code]) for path in moved.values()):
            raise StepwellError("the host names code outside its parcel")
        element = replace(
            contract.element,
            script=self._settled(contract.element.script, moved),
            monitors=tuple(self._settled(monitor, moved) for monitor in contract.element.monitors),
        )
        work = ScriptWork(
            ScriptRequest(element.script.name, Path(self._code), place),
            limits=contract.limits,
            env=contract.env,
            workdir=contract.workdir,
            path_map=contract.path_map,
        )
        flow = Flow(contract.flow, place, Path(self._code), contract.timezone, {}, users=contract.users)
        grants = premises.permit(contract.grants)
        if all(map(os.path.isdir, contract.references)):
            with suppress(StepwellError):
                grants |= premises.permit(Grants(read=contract.references))
                self.sees_references = True
        roster = Roster(flow, grants, work, contract.secrets, [element])
        if strange := set(roster.packages) - premises.packages:
            raise StepwellError(f"it has no plugin in the package '{strange.pop()}'")
        if cause := next(bad_grants(roster, premises.folder, []), None):
            raise StepwellError(cause)
        return roster

    def _settled(self, script: Script, moved: dict[str, str]) -> Script:
        """What the host says that a runtime needs is not believed: this machine's runtimes say it."""
        script = replace(
            script,
            options=_relocated(script.options, moved),
            needs=Grants(read=tuple(moved[path] for path in script.needs.read if path in moved)),
            uses_data_folder=False,
        )
        for runtime in self._premises.plugins.runtimes:
            script = runtime.settle_in(script)
        return script

    def has_outputs(self) -> bool:
        return bool(os.listdir(self.worker.outputs))

    def take_outputs(self) -> Outgoing:
        """First out of the script's reach, which could otherwise swap one for a link while it is read."""
        self.has_files = True
        sources = {}
        os.makedirs(self._leaving, exist_ok=True)
        for name in os.listdir(self.worker.outputs):
            sources[os.fsencode(name)] = target = os.path.join(self._leaving, name)
            with suppress(durable.NotPlain):  # the host refuses it, and fails just that step
                outputs.adopt(os.path.join(self.worker.outputs, name), target)
        files = Outgoing(sources)
        for entry, path in zip(files.parcel.entries, files.paths, strict=True):
            self._premises.cache.keep(entry, path)  # the job's next step may come here too
        return files

    def clear(self) -> None:
        """Leave no job's files for the next batch to find."""
        self.has_files = False
        for folder in filter(os.path.isdir, (self.payloads, self._leaving)):
            for name in os.listdir(folder):
                trees.remove(os.path.join(folder, name))

    async def close(self, at_once: bool) -> None:
        if self.is_started:
            await self.worker.stop(0 if at_once else GRACE_SECONDS)
        with suppress(OSError):
            await asyncio.to_thread(trees.remove, self._state.path)


def _relocated(value: Any, moved: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _relocated(each, moved) for key, each in value.items()}
    if isinstance(value, list):
        return [_relocated(each, moved) for each in value]
    return moved.get(value, value) if isinstance(value, str) else value
