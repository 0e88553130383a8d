"""Stepwell: a sandboxed, durable scripting host for job flows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stepwell.api.job import Job
    from stepwell.api.step import Step
    from stepwell.client import Client
    from stepwell.hookspecs import hookimpl

__all__ = ["Client", "Job", "Step", "hookimpl"]

_HOMES = {
    "Client": "stepwell.client",
    "Job": "stepwell.api.job",
    "Step": "stepwell.api.step",
    "hookimpl": "stepwell.hookspecs",
}


def __getattr__(name: str) -> Any:
    """Every worker and every command imports this package, so it loads nothing until asked."""
    if name not in _HOMES:
        raise AttributeError(f"module 'stepwell' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
