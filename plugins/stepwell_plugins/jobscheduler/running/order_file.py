"""A file order's file stays where others can replace it. What has taken its place must not be cleared away unseen."""

import os

from stepwell import names
from stepwell.files import trees
from stepwell_plugins.jobscheduler.spec import FILE_PATH, SeenFile
from stepwell_plugins.jobscheduler.spooler.order import Order


class OrderFile:
    """Made at the start of a step."""

    def __init__(self, order: Order, given: str) -> None:
        self._environment = order._session.environment
        reference = order._job.path if order._job else ""  # its name need not be UTF-8, as a parameter is
        is_referred_to = reference and names.readable(os.fsencode(reference)) == given
        self.path = os.path.abspath(reference if is_referred_to else self._environment.workspace.mapped(given))
        now, seen = self._fingerprint(), order._standing.file
        self.seen = order._standing.file = seen if seen and seen.path == given else SeenFile(given, now)
        self._was_intact = now == self.seen.fingerprint

    @classmethod
    def of(cls, order: Order | None) -> OrderFile | None:
        return cls(order, given) if order and (given := order.params.value(FILE_PATH)) else None

    @property
    def is_replaced(self) -> bool:
        return self._fingerprint() not in ("", self.seen.fingerprint)

    def accept_changes(self) -> None:
        """At the end of a step. If the step could change the file, there is no telling that someone else did."""
        is_rehearsal = self._environment.setup.rehearsal
        if is_rehearsal or not self._was_intact or (now := self._fingerprint()) == self.seen.fingerprint:
            return
        if not self._environment.workspace.refusals.file(self.path, True):
            self.seen.fingerprint, self.seen.was_changed = now, bool(now)

    def _fingerprint(self) -> str:
        try:
            return trees.fingerprint(self.path)
        except OSError, ValueError:
            return ""
