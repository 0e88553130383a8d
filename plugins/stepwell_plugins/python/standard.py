"""Fits the standard library to a job: its files, its log and its grants."""

import builtins
import io
import logging
import os
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from stepwell.api.workspace import Workspace
from stepwell.protocol import Level
from stepwell.worker import Environment
from stepwell_plugins.python.advice import refuse_aloud

# How each function uses the paths that it starts with, in the modes of `open`.
_PATH_MODES = {"stat": ("r",), "chmod": ("r+",), "utime": ("r+",), "rename": ("r", "w"), "replace": ("r", "w")}


class _JobLog(logging.Handler):
    def __init__(self, environment: Environment) -> None:
        super().__init__()
        self._environment = environment

    def emit(self, record: logging.LogRecord) -> None:
        levels: tuple[Level, ...] = ("debug", "debug", "info", "warning", "error")
        self._environment.log(levels[min(record.levelno // 10, 4)], self.format(record))


@cache
def adapt_standard_library(environment: Environment) -> None:
    """pathlib, shutil and zipfile reach files as our `open` does, and `logging` writes to the job's log."""
    builtins.open = io.open = environment.workspace.open  # type: ignore[assignment]
    for name, modes in _PATH_MODES.items():
        setattr(os, name, _located(getattr(os, name), modes, environment.workspace))
    logging.basicConfig(handlers=[_JobLog(environment)], format="%(message)s", level=logging.INFO)
    refuse_aloud(environment)


def _located(function: Callable[..., Any], modes: tuple[str, ...], workspace: Workspace) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        paths = [
            workspace.locate(os.fsdecode(path), mode) if isinstance(path, str | os.PathLike) else path
            for path, mode in zip(arguments, modes, strict=False)
        ]
        return function(*paths, *arguments[len(paths) :], **options)

    for capable in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if function in capable:
            capable.add(call)
    return call
