"""The built-ins that a script gets."""

import builtins
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from stepwell.worker import Environment
from stepwell_plugins.python.policy import GUARD, refusal_of

_WITHHELD = frozenset(("breakpoint", "compile", "eval", "exec", "input", "__loader__", "__spec__"))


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


def builtins_for(environment: Environment, importer: Callable[..., ModuleType]) -> dict[str, Any]:
    return {
        **{name: value for name, value in vars(builtins).items() if name not in _WITHHELD},
        **{function.__name__: _guarded(function) for function in (getattr, setattr, delattr)},
        "open": environment.workspace.open,
        "exit": sys.exit,
        "__import__": importer,
        "__lazy_import__": importer,  # Python's own would take a module that the worker has loaded, unchecked
        GUARD: _guard,
    }
