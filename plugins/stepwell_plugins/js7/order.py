"""A job, seen as a JS7 order.

A job has one set of variables, in which the newest value wins. JS7 also tells an order's own arguments from what each
step has returned, and ranks them in three ways. A note on the job keeps what that takes.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from stepwell import values
from stepwell.api.job import Job
from stepwell.protocol import Ticket
from stepwell.values import Json
from stepwell_plugins.js7.definition import Site

RETURN_CODE = "returnCode"
FILE = "file"
_NOTE = "js7"

Kind = Literal["Succeeded", "Failed", "Caught"]


class Outcome(Struct, array_like=True):
    kind: Kind
    position: str
    label: str
    job: str
    variables: dict[str, Json]


class Branch(Struct, array_like=True):
    parent: int
    name: str
    fork: str  # its position
    key: str  # of the shared value in which the branches gather


class Memory(Struct, omit_defaults=True):
    id: str = ""
    shadowed: dict[str, Json] = {}  # arguments whose variable now holds a returned value
    prepared: list[str] = []  # arguments that are constants of orderPreparation
    outcomes: list[Outcome] = []  # oldest first
    runs: dict[str, int] = {}  # by job name
    tries: dict[str, int] = {}  # by the position of the Try
    caught: str | None = None
    branch: Branch | None = None
    awaits: str | None = None  # the key of the branches that it has forked


class Order:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.memory = memory = msgspec.convert(job.get_note(_NOTE, {}), Memory)
        self.id = memory.id or str(job.id)
        variables = job.variables
        self._accept_changes(variables)
        returned = self.returned()
        self._own = {name: value for name, value in variables.items() if name not in returned} | memory.shadowed
        self.prepared = {name: self._own[name] for name in memory.prepared if name in self._own}
        self.arguments = {name: value for name, value in self._own.items() if name not in self.prepared}
        if FILE not in self._own and (path := job.path):
            self.arguments[FILE] = path

    def _accept_changes(self, variables: dict[str, Json]) -> None:
        """What a script of another kind has done to a returned variable since counts as its outcome."""
        changed = {}
        for name, value in self.returned().items():
            if name not in variables:
                self.memory.shadowed.pop(name, None)
                for outcome in self.memory.outcomes:
                    outcome.variables.pop(name, None)
            elif values.encode(variables[name]) != values.encode(value):
                changed[name] = variables[name]
        if changed:
            self._append(Outcome("Succeeded", "", "", "", changed))

    def returned(self, kind: Kind | None = None) -> dict[str, Json]:
        """The newest value of each name."""
        return {name: value for name, (value, _) in self.returned_where(kind).items()}

    def returned_where(self, kind: Kind | None) -> dict[str, tuple[Json, str]]:
        outcomes = (each for each in self.memory.outcomes if kind in (None, each.kind))
        return {name: (value, each.position) for each in outcomes for name, value in each.variables.items()}

    def record(self, kind: Kind, site: Site, variables: dict[str, Json]) -> None:
        for name, value in variables.items():
            self.job.set(name, value)
            if name in self._own:
                self.memory.shadowed[name] = self._own[name]
        variables = {name: self.job.get(name) for name in variables}
        self._append(Outcome(kind, site.position, site.label, site.job.name if site.job else "", variables))
        self.save()
        self._add_to_sends(variables)

    def _append(self, new: Outcome) -> None:
        """What the new outcome hides for good is dropped, so that a loop does not make the note grow."""
        outcomes = self.memory.outcomes
        for old in [each for each in outcomes if (each.kind, each.position) == (new.kind, new.position)]:
            old.variables = {name: value for name, value in old.variables.items() if name not in new.variables}
            if not old.variables:
                outcomes[:] = [each for each in outcomes if each is not old]
        outcomes.append(new)

    def _add_to_sends(self, variables: dict[str, Json]) -> None:
        """An outcome is handed over at the end of its step, and belongs to the files sent before that too."""
        job = self.job
        for position, send in enumerate(job._sends):
            packed = values.pack(values.decode_object(send.ticket.variables) | variables)
            notes = values.pack(values.decode_object(send.ticket.notes) | {_NOTE: job.get_note(_NOTE)})
            job._sends[position] = send._replace(ticket=Ticket(packed, notes, send.ticket.priority))

    def save(self) -> None:
        self.job.set_note(_NOTE, msgspec.to_builtins(self.memory))
