"""Locks that a job holds across several elements. Who holds one follows from where jobs are, so it survives a crash."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stepwell.flow.model import Region
from stepwell.store.database import Database

if TYPE_CHECKING:
    from stepwell.engine.lane import Lane


class Regions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_lock: defaultdict[str, list[tuple[Lane, Region]]] = defaultdict(list)
        self._waiting: set[Lane] = set()

    def reset(self, lanes: Iterable[Lane]) -> None:
        self._by_lock.clear()
        for lane in lanes:
            for region in lane.element.guards:
                self._by_lock[region.lock.name].append((lane, region))

    def room(self, gate: Lane) -> int:
        """How many jobs the element may let through now."""
        room = min(self._free(region) // region.lock.weight for region in gate.element.guards)
        if room <= 0:
            self._waiting.add(gate)
        return room

    def _free(self, wanted: Region) -> int:
        held = sum(
            region.lock.weight * (gate.taken + self._database.count_under_way(gate.flow.name, region.elements))
            for gate, region in self._by_lock[wanted.lock.name]
        )
        return wanted.lock.capacity - held

    def waiting_gates(self) -> set[Lane]:
        """Those that found no room, which should look again once any job has moved."""
        waiting, self._waiting = self._waiting, set()
        return waiting
