import ast
import builtins
import io
import itertools
import linecache
import logging
import re
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import PurePath
from types import CodeType, ModuleType
from typing import Any

from RestrictedPython.compile import compile_restricted_exec

from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Level, Script, Source
from stepwell.worker import Environment, Program
from stepwell.worker.program import ENTRIES, arguments_of
from stepwell_plugins.python.namespace import builtins_for
from stepwell_plugins.python.policy import Policy

_module_numbers = itertools.count(1)


class PythonProgram(Program):
    def __init__(self, script: Script, environment: Environment, names: dict[str, Any] | None = None) -> None:
        """`names` are globals that a dialect adds."""
        self._environment = environment
        self._name = script.name
        self._files = {source.name for source in script.sources}
        self._libraries = {PurePath(source.name).stem: source for source in script.sources[:-1]}
        self._modules: dict[str, ModuleType] = {}
        self._builtins = builtins_for(environment, self._library) | (names or {})
        _adapt_standard_library(environment)
        self.globals: dict[str, Any] = vars(self.guarded(self._execute, script.sources[-1]))
        self.entries = {entry for entry in ENTRIES if callable(self.globals.get(entry))}

    def call(self, entry: Entry, step: Step) -> object:
        return self.guarded(self.globals[entry], *arguments_of(entry, step))

    def guarded(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call the user's code, and turn what it raises into a ScriptError."""
        try:
            result = function(*arguments)
        except ScriptError:
            raise
        except SystemExit as error:
            if error.code in (None, 0):
                return None
            raise self._explain(error) from None
        except Exception as error:
            raise self._explain(error) from None
        if type(result).__name__ == "generator":
            raise ScriptError(f"{self._name}: {function.__name__} has a `yield`, so its body never runs")
        return result

    def close(self) -> None:
        for module in self._modules.values():
            sys.modules.pop(module.__name__, None)

    def _library(self, name: str) -> ModuleType | None:
        if name in self._libraries and name not in self._modules:
            self._execute(self._libraries[name], name)
        return self._modules.get(name)

    def _execute(self, source: Source, known_as: str = "") -> ModuleType:
        code = _compile(source)
        module = self._modules[known_as] = ModuleType(f"script{next(_module_numbers)}")
        sys.modules[module.__name__] = module  # dataclasses look their module up
        vars(module)["__builtins__"] = self._builtins
        exec(code, vars(module))
        return module

    def _explain(self, error: BaseException) -> ScriptError:
        if isinstance(error, MemoryError):
            cause = self._environment.out_of_memory()
        else:
            cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
            if (advice := self._advice(error)) and "the sandbox refused" not in cause:
                cause += f"; {advice}"
        frames = [
            f"{frame.f_code.co_filename}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in self._files
        ]
        if len(frames) > 1:
            self._environment.log("debug", f"called from {', from '.join(reversed(frames[-20:-1]))}")
        return ScriptError(f"{frames[-1] if frames else self._name}: {cause}")

    def _advice(self, error: BaseException) -> str | None:
        """The grant that would have prevented this error, or the one that it wraps."""
        refusals = self._environment.workspace.refusals
        modules = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)}
        if isinstance(error, OSError) and "subprocess" in modules:
            return refusals.program(str(error.filename or ""))
        if isinstance(error, OSError) and "socket" in modules:
            return refusals.network()
        if isinstance(error, PermissionError) and isinstance(error.filename, str):
            return refusals.file(error.filename) or refusals.file(error.filename2 or error.filename)
        if denied := re.search(r"""["']?(/[^"':]+)["']?: Permission denied""", str(error)):  # from a C library
            return refusals.file(denied[1])
        return self._advice(error.__context__) if error.__context__ else None


@cache  # a dialect may run its script afresh for each step
def _compile(source: Source) -> CodeType:
    text = "\n" * (source.first_line - 1) + source.text
    linecache.cache[source.name] = len(text), None, text.splitlines(keepends=True), source.name
    try:
        result = compile_restricted_exec(ast.parse(text, source.name), source.name, policy=Policy)
    except SyntaxError as error:
        raise ScriptError(f"{source.name}:{error.lineno or 1}: {type(error).__name__}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ScriptError(f"{source.name}: cannot be compiled: {error or 'it is nested too deeply'}") from None
    if result.code is None:
        raise ScriptError("\n".join(source.name + ":" + error.removeprefix("Line ") for error in result.errors))
    return result.code


class _JobLog(logging.Handler):
    def __init__(self, environment: Environment) -> None:
        super().__init__()
        self._environment = environment

    def emit(self, record: logging.LogRecord) -> None:
        levels: tuple[Level, ...] = ("debug", "debug", "info", "warning", "error")
        self._environment.log(levels[min(record.levelno // 10, 4)], self.format(record))


def _adapt_standard_library(environment: Environment) -> None:
    """pathlib, shutil and zipfile open files as our `open` does, and `logging` writes to the job's log."""
    builtins.open = io.open = environment.workspace.open  # type: ignore[assignment]
    logging.basicConfig(handlers=[_JobLog(environment)], format="%(message)s", level=logging.INFO)
