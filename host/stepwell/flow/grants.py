"""From the grants that a user writes to the absolute paths that the sandbox takes."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from stepwell_sandbox.policy import Grants


def resolve(folder: Path, path: str) -> str:
    return os.path.realpath(folder / os.path.expanduser(path))


def grants_from(
    folder: Path,
    read: Iterable[str] = (),
    write: Iterable[str] = (),
    exec: Iterable[str] = (),
    net: bool = False,
    env: Iterable[str] = (),
) -> Grants:
    """A program given by its bare name is looked up on PATH."""

    links: list[str] = []

    def resolved(paths: Iterable[str]) -> tuple[str, ...]:
        written = [folder / os.path.expanduser(path) for path in paths]
        on_the_way = (each for path in written for each in (path, *path.parents) if os.path.islink(each))
        links.extend(os.path.join(os.path.realpath(link.parent), link.name) for link in on_the_way)
        return tuple(map(os.path.realpath, written))

    programs = (name if "/" in name or os.path.exists(folder / name) else shutil.which(name) or name for name in exec)
    return Grants(resolved(read), resolved(write), resolved(programs), net, tuple(env), tuple(links))
