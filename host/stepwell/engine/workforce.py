"""How many local workers start at a time, and which of the idle ones stay."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path

from stepwell.engine.crew import RECENT_SECONDS, Crew
from stepwell.engine.worker import GRACE_SECONDS

_IDLE_WORKERS_KEPT = 12
_MEMORY_FOR_EACH_REGULAR = 100 << 20  # ten times what a Python or JavaScript worker takes
_SLOW_START_SECONDS = 1.0


class Workforce:
    def __init__(self, cores: int) -> None:
        self._starts = asyncio.Semaphore(cores + 1)

    @cached_property
    def _most_regulars(self) -> int:
        return memory_size() // _MEMORY_FOR_EACH_REGULAR

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Hundreds of flows may get work in the same second. A script that is slow to load gives up its place."""
        await self._starts.acquire()
        with ExitStack() as place:
            place.callback(self._starts.release)
            place.callback(asyncio.get_running_loop().call_later(_SLOW_START_SECONDS, place.close).cancel)
            yield

    def trim(self, crews: Iterable[Crew]) -> None:
        spare = [(worker, crew) for crew in crews for worker in crew.spare_workers()]
        spare.sort(key=lambda pair: pair[0].idle_since, reverse=True)
        for rank, (worker, crew) in enumerate(spare):
            is_recent = time.monotonic() - worker.idle_since < RECENT_SECONDS
            is_kept = rank < _IDLE_WORKERS_KEPT or (is_recent and crew.is_regular and rank < self._most_regulars)
            if not is_kept or (len(crew.workers) > 1 and not is_recent):
                crew.dismiss(worker, GRACE_SECONDS)


def memory_size(root: Path = Path("/")) -> int:
    """The machine's, or less in a container or under `MemoryMax=`."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1 or 2 of control groups
        for level in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # no such limit
                sizes.append(int((root / f"sys/fs/cgroup/{controllers}{level}" / name).read_text()))
    return min(sizes)
