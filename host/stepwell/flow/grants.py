"""From the grants that a user writes to the absolute paths that the sandbox takes."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from stepwell_sandbox.policy import Grants


def resolve(folder: Path, path: str) -> str:
    return os.path.realpath(folder / os.path.expanduser(path))


def links_on_the_way(folder: Path, path: str) -> tuple[str, ...]:
    """Where the links lie that `resolve` follows first."""
    written = folder / os.path.expanduser(path)
    links = (each for each in (written, *written.parents) if os.path.islink(each))
    return tuple(os.path.join(os.path.realpath(link.parent), link.name) for link in links)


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
        given = list(paths)
        links.extend(link for path in given for link in links_on_the_way(folder, path))
        return tuple(resolve(folder, path) for path in given)

    programs = (name if "/" in name or os.path.exists(folder / name) else shutil.which(name) or name for name in exec)
    return Grants(resolved(read), resolved(write), resolved(programs), net, tuple(env), tuple(links))
