"""Makes sure that a folder is the one that the user means, and not the bare mount point of a share that is away."""

import asyncio
import os
from typing import TYPE_CHECKING

from stepwell.errors import StepwellError
from stepwell.files import durable, mounts
from stepwell.store.topics import ASSUMPTION
from stepwell_sandbox.policy import lies_in

if TYPE_CHECKING:
    from stepwell.engine.port import Port


async def reach(folder: str, port: Port) -> mounts.Mount:
    """Create the folder if need be, and return its mount. Raise StepwellError while its share is not mounted."""
    key = os.fsencode(folder)
    known = port.marks(ASSUMPTION).get(key)
    if lies_in(folder, [port.state.path]):
        raise StepwellError(f"{folder} lies in the state folder")
    mount, was_there = await asyncio.to_thread(_reach, folder, os.fsdecode(known or b"/"), port)
    if known and not was_there:
        port.warn(f"{folder} was gone, and has been made again")
    if known != (point := os.fsencode(mount.point)):
        await port.commit(lambda changes: port.mark(changes, ASSUMPTION, {key: point}))
    return mount


def _reach(folder: str, last_seen_on: str, port: Port) -> tuple[mounts.Mount, bool]:
    mount = mounts.mount_of(folder)
    for expected in mounts.configured():
        if lies_in(folder, [expected.point]) and not lies_in(mount.point, [expected.point]):
            raise StepwellError(f"waiting for {expected.point} to be mounted, as /etc/fstab has it")
    if not lies_in(mount.point, [last_seen_on]):
        raise StepwellError(
            f"waiting for {last_seen_on} to be mounted again; if {folder} is meant to be a plain folder now, "
            f"run `stepwell resume PATH {port.element.name}`"
        )
    was_there = os.path.isdir(folder)
    durable.ensure_real_folder(folder)
    return mount, was_there
