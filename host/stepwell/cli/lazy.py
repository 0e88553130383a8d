"""A command whose module loads only when it is used, so that `stepwell --help` stays quick."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import click


class LazyCommand(click.Command):
    def __init__(self, name: str, home: str, summary: str) -> None:
        """`home` is the real command, as "module:name"."""
        super().__init__(name, short_help=summary)
        self._home = home

    @property
    def make_context(self) -> Callable[..., Any]:
        command: click.Command = resolve_name(self._home)
        return command.make_context
