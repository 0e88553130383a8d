from collections.abc import Callable
from pathlib import Path

from stepwell.flow.loading import flow_files


def usual_state(path: Path, warn: Callable[[str], None]) -> Path:
    """A flow in a folder of flows has its jobs in that folder's state, where their host looks for them."""
    folder = (path if path.is_dir() else path.parent).resolve()
    own, common = folder / ".stepwell", folder.parent / ".stepwell"
    if not own.exists() and common.exists() and flow_files(folder) and not flow_files(folder.parent):
        return common
    for stray in sorted(folder.glob("*/.stepwell")) if not flow_files(folder) else ():
        warn(f"warning: the jobs in {stray} are not among those of {own}")
    return own
