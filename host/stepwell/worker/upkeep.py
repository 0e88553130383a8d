import time
from collections.abc import Callable

_SHARE = 0.05
_LEAST_SECONDS = 0.1


class Upkeep:
    """Collects garbage in step with the work done, and never for more than a twentieth of the time.

    Collectors go by the number of objects. They do not see that one of them holds a parsed file of 100 MB.
    """

    def __init__(self, collect: Callable[[], object]) -> None:
        self._collect = collect
        self._seconds_left = _LEAST_SECONDS

    def after_work(self, seconds: float) -> None:
        self._seconds_left -= seconds
        if self._seconds_left < 0:
            started = time.thread_time()
            self._collect()
            self._seconds_left = max(_LEAST_SECONDS, (time.thread_time() - started) / _SHARE)
