"""A job, seen as a JS7 order.

A job has one set of variables, in which the newest value wins. JS7 also tells an order's own arguments from what each
step has returned, and ranks them in three ways. A note on the job keeps what that takes.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from stepwell import values
from stepwell.api import backstage
from stepwell.api.job import Job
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
        self.memory = memory = backstage.read_note(job, _NOTE, Memory)
        self.id = memory.id or str(job.id)
        self._own = dict(variables := backstage.variables_of(job))
        if memory.outcomes:
            self._set_returned_apart(variables)
        self._own |= memory.shadowed
        self.arguments = self._own.copy()
        self.prepared = {name: self.arguments.pop(name) for name in memory.prepared if name in self.arguments}
        if FILE not in self._own and (path := job.path):
            self.arguments[FILE] = path

    def _set_returned_apart(self, variables: Mapping[str, Json]) -> None:
        """What a script of another kind has done to a returned variable since counts as its outcome."""
        changed = {}
        for name, value in self.returned().items():
            if name not in variables:
                self.memory.shadowed.pop(name, None)
                for outcome in self.memory.outcomes:
                    outcome.variables.pop(name, None)
            elif values.encode(self._own.pop(name)) != values.encode(value):
                changed[name] = variables[name]
        if changed:
            self._append(Outcome("Succeeded", "", "", "", changed))

    def returned(self) -> dict[str, Json]:
        """The newest value of each name."""
        newest: dict[str, Json] = {}
        for outcome in self.memory.outcomes:
            newest |= outcome.variables
        return newest

    def returned_where(self, kind: Kind) -> dict[str, tuple[Json, str]]:
        outcomes = (each for each in self.memory.outcomes if each.kind == kind)
        return {name: (value, each.position) for each in outcomes for name, value in each.variables.items()}

    def record(self, kind: Kind, site: Site, variables: dict[str, Json]) -> None:
        stored, returned = backstage.variables_of(self.job), {}
        for name, value in variables.items():
            self.job.set(name, value)
            returned[name] = stored[name]
            if name in self._own:
                self.memory.shadowed[name] = self._own[name]
        self._append(Outcome(kind, site.position, site.label, site.job.name if site.job else "", returned))
        self.save()
        backstage.amend_sends(self.job, returned, _NOTE)  # an outcome belongs to the files sent before it too

    def _append(self, new: Outcome) -> None:
        """What the new outcome hides for good is dropped, so that a loop does not make the note grow."""
        outcomes = self.memory.outcomes
        for old in [each for each in outcomes if each.position == new.position and each.kind == new.kind]:
            old.variables = {name: value for name, value in old.variables.items() if name not in new.variables}
            if not old.variables:
                outcomes[:] = [each for each in outcomes if each is not old]
        outcomes.append(new)

    def save(self) -> None:
        backstage.write_note(self.job, _NOTE, self.memory)
