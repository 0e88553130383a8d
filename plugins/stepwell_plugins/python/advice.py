"""Has the standard library say which grant it lacked."""

import os
import re
import sys
import traceback
from collections import deque
from types import FrameType
from typing import Any

from stepwell.worker import Environment
from stepwell_plugins.python.policy import GUARD

_WRAPPERS = ("glob", "os", "pathlib", "shutil", "subprocess")
_CHANGES = frozenset(("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate"))
_last_changed: deque[str] = deque(maxlen=1)  # an OSError does not say whether its call would have read or written


class Refused(Exception):
    """No OSError, which `glob` and `os.walk` would take for an empty folder."""


def advice_for(error: BaseException, environment: Environment, folder: str) -> str | None:
    """The line that would have prevented this error, or the one that it wraps. `folder` is the flow's."""
    refusals = environment.workspace.refusals
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = {frame.f_globals.get("__name__") for frame in frames}
    if isinstance(error, OSError) and "subprocess" in modules:
        return refusals.program(str(error.filename or ""))
    if isinstance(error, OSError) and "socket" in modules:
        return refusals.network()
    if isinstance(error, KeyError) and frames and isinstance(frames[-1].f_locals.get("self"), type(os.environ)):
        line = f"allow: {{env: [{error.args[0]}]}}"
        is_granted = error.args[0] in environment.setup.grants.env
        return (
            None
            if is_granted
            else f"the sandbox hides the environment; add `{line}` to the element, or pass --allow-env"
        )
    if isinstance(error, OSError) and isinstance(error.filename, str):
        if isinstance(error, PermissionError):
            writing = error.filename in _last_changed or None
            return refusals.file(error.filename, writing) or refusals.file(error.filename2 or error.filename, writing)
        beside = os.path.join(folder, error.filename)
        if isinstance(error, FileNotFoundError) and os.path.exists(beside) and not os.path.isabs(error.filename):
            return (
                "a relative path leads to the step's scratch folder; for the flow's file, use "
                f"`Path(__file__).parent` and add `allow: {{read: [{error.filename}]}}` to the element"
            )
    if denied := re.search(r"""["']?(/[^"':]+)["']?: Permission denied""", str(error)):  # from a C library
        return refusals.file(denied[1])
    if isinstance(error, PermissionError) and error.errno and not (error.filename or error.__context__):
        return (  # as from lxml's `write`, which keeps the path to itself
            "to change the payload through a library, give it job.writable_path(); "
            "for another file, add `allow: {write: [FOLDER]}` to the element"
        )
    return advice_for(error.__context__, environment, folder) if error.__context__ else None


def refuse_aloud(environment: Environment) -> None:
    """Some calls make nothing of the kernel's refusal: an empty list, a status of 127, or an error with no path."""
    refusals = environment.workspace.refusals

    def listing(path: Any) -> str | None:
        return refusals.file(os.fsdecode(path or "."), writing=False) if _is_unreadable(path or ".") else None

    def database(path: Any) -> str | None:
        if os.fsdecode(path).startswith((":memory:", "file:")) or not path:
            return None
        if os.path.exists(path):
            return listing(path)
        return refusals.file(os.fsdecode(path), writing=True)

    def program(name: Any, *_: object) -> str | None:
        return None if environment.setup.grants.exec else refusals.program(os.fsdecode(name))

    checks: dict[str, tuple[type[Exception], Any]] = {
        "os.exec": (PermissionError, program),
        "os.posix_spawn": (PermissionError, program),
        "os.scandir": (Refused, listing),
        "os.system": (PermissionError, lambda _: refusals.program("/bin/sh")),
        "sqlite3.connect": (PermissionError, database),
        "subprocess.Popen": (PermissionError, program),
    }

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGES:
            _last_changed.append(str(arguments[0]))
        elif event in checks and _is_scripts_call(sys._getframe(1)):
            kind, check = checks[event]
            if advice := check(*arguments):
                raise kind(advice)

    sys.addaudithook(audit)


def _is_scripts_call(frame: FrameType) -> bool:
    """An installed package may look around for what is optional, and so does the worker."""
    for caller, _ in traceback.walk_stack(frame):
        if GUARD in caller.f_builtins:
            return True
        if caller.f_globals.get("__name__", "").partition(".")[0] not in _WRAPPERS:
            break
    return False


def _is_unreadable(path: Any) -> bool:
    if isinstance(path, int):
        return False
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
