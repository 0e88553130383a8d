"""Elements that watch one folder make one job of each item between them, even where it has to be copied."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from stepwell.engine.port import Port

TAKEN = "taken"  # items that are jobs, but still lie in the folder

_turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


@asynccontextmanager
async def turn_at(folder: str, port: Port) -> AsyncIterator[set[tuple[bytes, bytes]]]:
    """No rival takes anything within the block. Yields the names and fingerprints of what they have taken before."""
    topic, own = f"takes from {os.fsencode(folder)!r}", (port.flow.name, port.element.name)
    async with _turns.setdefault((port.state.path, folder), asyncio.Lock()):
        takers = port.database.marked(topic).keys()  # in the database, since a rival may not have started yet
        if own not in takers:
            await port.commit(lambda changes: port.mark(changes, topic, {b"": b""}))
        yield {item for rival in takers - {own} for item in port.database.marks(TAKEN, *rival).items()}
