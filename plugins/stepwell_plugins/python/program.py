import ast
import linecache
import os
import traceback
from collections.abc import Callable
from functools import cache
from types import CodeType, ModuleType
from typing import Any

from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script, Source
from stepwell.worker import Environment, Program
from stepwell.worker.program import ENTRIES, arguments_of
from stepwell_plugins.python.advice import advice_for
from stepwell_plugins.python.importing import Importer
from stepwell_plugins.python.namespace import builtins_for
from stepwell_plugins.python.policy import Policy
from stepwell_plugins.python.standard import adapt_standard_library


class PythonProgram(Program):
    def __init__(self, script: Script, environment: Environment, names: dict[str, Any] | None = None) -> None:
        """`names` are globals that a dialect adds."""
        self._environment = environment
        self._name = script.name
        self._files = {source.name for source in script.sources}
        self._folder = script.options.get("folder", "")
        self._importer = Importer(script, environment, self._execute)
        self._builtins = builtins_for(environment, self._importer) | (names or {})
        adapt_standard_library(environment)
        self.globals: dict[str, Any] = vars(module := self._importer.new_module())
        self.guarded(self._execute, script.sources[-1], module)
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
        self._importer.close()

    def _execute(self, source: Source, module: ModuleType) -> None:
        vars(module).update(__builtins__=self._builtins, __file__=os.path.join(self._folder, source.name))
        exec(_compile(source), vars(module))

    def _explain(self, error: BaseException) -> ScriptError:
        if isinstance(error, MemoryError):
            cause = self._environment.out_of_memory()
        else:
            cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
            if (advice := advice_for(error, self._environment, self._folder)) and "the sandbox refused" not in cause:
                cause += f"; {advice}"
        frames = [
            f"{frame.f_code.co_filename}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in self._files
        ]
        if len(frames) > 1:
            self._environment.log("debug", f"called from {', from '.join(reversed(frames[-20:-1]))}")
        return ScriptError(f"{frames[-1] if frames else self._name}: {cause}")


@cache  # a dialect may run its script afresh for each step
def _compile(source: Source) -> CodeType:
    text = "\n" * (source.first_line - 1) + source.text
    linecache.cache[source.name] = len(text), None, text.splitlines(keepends=True), source.name
    refusals: list[str] = []
    try:
        Policy(refusals).visit(tree := ast.parse(text, source.name))
        if refusals:
            raise ScriptError("\n".join(f"{source.name}:{each.removeprefix('Line ')}" for each in refusals))
        # Not `compile_restricted`, whose own `from __future__ import annotations` would pass to the script.
        return compile(tree, source.name, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise ScriptError(f"{source.name}:{error.lineno or 1}: {type(error).__name__}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ScriptError(f"{source.name}: cannot be compiled: {str(error) or 'it is nested too deeply'}") from None
