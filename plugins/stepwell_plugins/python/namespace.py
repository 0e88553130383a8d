"""The built-ins and modules that a script gets."""

import builtins
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from stepwell.worker import Environment
from stepwell_plugins.python.policy import GUARD, refusal_of

MODULES = frozenset(
    """
    __future__ abc array base64 binascii bisect bz2 calendar cmath codecs collections colorsys concurrent configparser
    contextlib copy csv dataclasses datetime decimal difflib email enum errno filecmp fnmatch fractions functools glob
    graphlib gzip hashlib heapq hmac html io ipaddress itertools json keyword locale logging lxml lzma math mimetypes
    numbers operator os pathlib plistlib pprint queue quopri random re secrets shlex shutil sqlite3 stat statistics
    string struct tarfile tempfile textwrap threading time tomllib traceback types typing unicodedata urllib uuid
    warnings weakref xml zipfile zlib zoneinfo
    """.split()  # noqa: SIM905
)
NETWORK_MODULES = frozenset(("ftplib", "http", "imaplib", "poplib", "select", "smtplib", "socket", "ssl"))
_WITHHELD = frozenset(("breakpoint", "compile", "eval", "exec", "input", "__loader__", "__spec__"))
_FROM_SYS = ("exit", "exc_info", "float_info", "maxsize", "platform", "stderr", "stdout", "version", "version_info")


def _guard(target: Any, name: str) -> Any:
    """A script's own private names are its own affair; those of the API and of modules are not."""
    if refusal := refusal_of(name):
        raise AttributeError(refusal)
    is_private = name.startswith("_") and not name.endswith("__")
    if is_private and (type(target).__module__.startswith("stepwell.") or _is_foreign_module(target)):
        raise AttributeError(f"'{name}' is private")
    return target


def _is_foreign_module(target: object) -> bool:
    return isinstance(target, ModuleType) and GUARD not in vars(target).get("__builtins__", ())


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda target, name, *rest: function(_guard(target, name), name, *rest)


def _subset(name: str, members: dict[str, object]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members)
    return module


def builtins_for(environment: Environment, local_module: Callable[[str], ModuleType | None]) -> dict[str, Any]:
    from stepwell import Job, Step

    subsets = {
        "sys": _subset("sys", {name: getattr(sys, name) for name in _FROM_SYS}),
        "stepwell": _subset("stepwell", {"Job": Job, "Step": Step}),
    }
    refusals = environment.workspace.refusals
    granted = environment.setup.withheld or environment.setup.grants

    def guarded_import(name: str, scope: Any = None, _: Any = None, members: Any = (), level: int = 0) -> ModuleType:
        top = name.partition(".")[0]
        if isinstance(members, list):  # only C code passes a list, as when strptime loads its helper
            return __import__(name, fromlist=members)
        if module := local_module(name) or subsets.get(name):
            return module
        if top in NETWORK_MODULES:
            advice = None if granted.net else refusals.network()
        elif top == "subprocess":
            advice = None if granted.exec else refusals.program("")
        elif level or top not in MODULES:
            advice = f"scripts cannot import '{name}'; a module of your own goes under `libraries:`"
        else:
            advice = None
        if advice:
            raise ImportError(advice)
        return __import__(name, fromlist=members)

    return {
        **{name: value for name, value in vars(builtins).items() if name not in _WITHHELD},
        **{function.__name__: _guarded(function) for function in (getattr, setattr, delattr)},
        "open": environment.workspace.open,
        "exit": sys.exit,
        "__import__": guarded_import,
        GUARD: _guard,
    }
