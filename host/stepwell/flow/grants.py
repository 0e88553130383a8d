"""From the paths and grants that a user writes to the real paths that the host and the sandbox take."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from stepwell_sandbox.policy import Grants

_MOST_SYMLINKS = 40  # as in the kernel; more are a loop
_followed: ContextVar[dict[str, str]] = ContextVar("followed")


def resolve(folder: Path, path: str) -> str:
    """Every path in a user's settings goes through here, so that no loader can forget the links on its way."""
    real, symlinks = follow(folder / os.path.expanduser(path))
    _followed.get({}).update(dict.fromkeys(symlinks, real))
    return real


@contextmanager
def noting_symlinks() -> Iterator[dict[str, str]]:
    """Collect the symbolic links that `resolve` follows within the block, each with the path that it came to."""
    followed: dict[str, str] = {}
    token = _followed.set(followed)
    try:
        yield followed
    finally:
        _followed.reset(token)


def follow(path: Path) -> tuple[str, list[str]]:
    """The real path, and where each link on the way lies. One pass finds both, so no link can slip in between."""
    real, symlinks, ahead = "/", list[str](), str(path.absolute()).split("/")[::-1]
    while ahead:
        step = os.path.normpath(os.path.join(real, ahead.pop()))
        if len(symlinks) < _MOST_SYMLINKS and (target := _target_of(step)):
            symlinks.append(step)
            ahead += reversed(target.split("/"))
            step = "/" if target.startswith("/") else real
        real = step
    return real, symlinks


def _target_of(path: str) -> str | None:
    with suppress(OSError):
        return os.readlink(path)
    return None


def grants_from(
    folder: Path,
    read: Iterable[str] = (),
    write: Iterable[str] = (),
    exec: Iterable[str] = (),
    net: bool = False,
    env: Iterable[str] = (),
) -> Grants:
    """A program given by its bare name is looked up on PATH."""

    def resolved(paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(resolve(folder, path) for path in paths)

    programs = (name if "/" in name or os.path.exists(folder / name) else shutil.which(name) or name for name in exec)
    return Grants(resolved(read), resolved(write), resolved(programs), net, tuple(env))
