"""The time that the engine and its scripts go by."""

import time

_LEAST_JUMP = 2.0  # seconds


class Clock:
    """The machine's clock, or one that starts at another time and ticks on from there."""

    def __init__(self, start: float | None = None) -> None:
        self._shift = 0.0 if start is None else start - time.time()
        self._lead = self.now() - time.monotonic()

    def now(self) -> float:
        return time.time() + self._shift

    @property
    def shift(self) -> float:
        """How far this clock is ahead of the machine's."""
        return self._shift

    def jumped(self) -> float:
        """By how many seconds the clock has been set since the last call; 0 if it has just ticked on."""
        former, self._lead = self._lead, self.now() - time.monotonic()
        return jump if abs(jump := self._lead - former) >= _LEAST_JUMP else 0.0

    def skip_to(self, moment: float) -> bool:
        """Called when nothing is to be done before `moment`. Return whether the wait was cut short."""
        return False


class VirtualClock(Clock):
    """Stands still while there is work, and jumps over every wait up to `end`."""

    def __init__(self, start: float, end: float) -> None:
        self._now = start
        self.end = end

    def now(self) -> float:
        return self._now

    @property
    def shift(self) -> float:
        return self._now - time.time()

    def jumped(self) -> float:
        return 0.0

    def skip_to(self, moment: float) -> bool:
        if moment >= self.end:
            return False
        self._now = max(self._now, moment)
        return True
