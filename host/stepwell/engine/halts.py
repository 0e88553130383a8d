"""Elements that a script has stopped, for a while or until an operator resumes them."""

import math
from collections.abc import Collection

from stepwell.engine.lane import Lane
from stepwell.store.database import Database
from stepwell.store.topics import HALT, PAUSED, TIMED_HALT
from stepwell.store.transaction import Transaction


class Halts:
    def __init__(self, lanes: Collection[Lane]) -> None:
        self._lanes = lanes

    def begin(self, changes: Transaction, lane: Lane, reason: str, seconds: float | None) -> None:
        if seconds is None:
            self.set(changes, lane.halt_key, reason)
            return
        changes.mark(TIMED_HALT, *lane.halt_key, b"", reason.encode())
        for member in (each for each in self._lanes if each.halt_key == lane.halt_key):
            member.halt(max(changes.now + seconds, member.halted_until or 0))
        lane.engine.report(lane.flow.name, lane.element.name, f"halted for {seconds:g} s: {reason}", HALT)

    def set(self, changes: Transaction, key: tuple[str, str], reason: str | None) -> None:
        """Halt until further notice, or with no reason resume."""
        changes.mark(TIMED_HALT, *key, b"", None)
        changes.mark(HALT, *key, b"", None if reason is None else reason.encode())
        self.refresh(changes.database)

    def refresh(self, database: Database) -> None:
        halted, timed = database.marked(HALT), database.marked(TIMED_HALT)
        for lane in self._lanes:
            if lane.halt_key in halted and lane.halted_until != math.inf:
                lane.halt(math.inf)
                reason = halted[lane.halt_key].decode()
                lane.notify("info" if reason == PAUSED else "error", f"halted until `stepwell resume`: {reason}")
            elif lane.halted_until is not None and lane.halt_key not in (
                halted if lane.halted_until == math.inf else timed
            ):
                lane.resume()
                lane.notify("info", "resumed")
