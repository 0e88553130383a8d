from collections import Counter
from collections.abc import Sequence

from stepwell.flow.model import LockUse


class Locks:
    """A step takes all its locks or none, so there is no deadlock."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()
        self._reserved: set[str] = set()

    def new_round(self) -> None:
        """Elements ask in the order in which they have waited."""
        self._reserved.clear()

    def are_free(self, uses: Sequence[LockUse]) -> bool:
        if all(use.name not in self._reserved and self._held[use.name] + use.weight <= use.capacity for use in uses):
            return True
        self._reserved.update(use.name for use in uses)  # or a stream of small holders would starve a large one
        return False

    def take(self, uses: Sequence[LockUse]) -> None:
        for use in uses:
            self._held[use.name] += use.weight

    def release(self, uses: Sequence[LockUse]) -> None:
        for use in uses:
            self._held[use.name] -= use.weight
