# ruff: noqa: N802
"""Where a JavaScript or Python job writes: its log, its streams and its outcome."""

import re
from collections.abc import Callable
from typing import Any

from stepwell import values
from stepwell.protocol import Level
from stepwell.worker.output import LineLog
from stepwell_plugins.js7.jobs.script_values import JavaMap, as_json, spelled


class Logger:
    def __init__(self, log: Callable[[Level, str], None]) -> None:
        self._log = log
        self._level = "INFO"

    def _write(self, level: Level, message: Any, rest: tuple[Any, ...]) -> None:
        text = (
            "null"
            if message is None
            else spelled(message)
            if hasattr(message, "toString")
            else values.as_text(as_json(message))
        )
        if rest and "%" in text and not isinstance(rest[0], BaseException):
            given = tuple(each if type(each) in (int, float) else spelled(each) for each in rest)
            form = re.sub(r"%[%nb]", lambda code: {"%n": "\n", "%b": "%s"}.get(code[0], code[0]), text)
            text = form % given[: form.replace("%%", "").count("%")]
        elif rest and level in ("warning", "error"):  # the form that takes what was thrown
            text += f"\n{spelled(rest[0])}"
        self._log(level, text)

    def info(self, message: Any, *rest: Any) -> None:
        self._write("info", message, rest)

    def debug(self, message: Any, *rest: Any) -> None:
        if self.isDebugEnabled():
            self._write("debug", message, rest)

    def trace(self, message: Any, *rest: Any) -> None:
        if self.isTraceEnabled():
            self._write("debug", message, rest)

    def warn(self, message: Any, *rest: Any) -> None:
        self._write("warning", message, rest)

    def error(self, message: Any, *rest: Any) -> None:
        self._write("error", message, rest)

    def isDebugEnabled(self) -> bool:
        return self._level in ("DEBUG", "TRACE")

    def isTraceEnabled(self) -> bool:
        return self._level == "TRACE"


class Writer(LineLog):
    def print(self, text: Any) -> None:
        self.write(spelled(text))

    def println(self, text: Any = "") -> None:
        self.write(spelled(text) + "\n")


class Outcome:
    def __init__(self) -> None:
        self._variables = JavaMap()
        self._code: int | None = None
        self._message: str | None = None
        self._failed = False

    def getReturnCode(self) -> int | None:
        return self._code

    def setReturnCode(self, code: int | None) -> None:
        if code is not None and type(code) is not int:
            raise TypeError(f"a return code is a whole number, not {code!r}")
        self._code = code

    def putVariable(self, name: str, value: Any = None) -> None:
        self._variables[name] = value

    def putVariables(self, variables: Any) -> None:
        self._variables.update(as_json(variables))

    def getVariables(self) -> JavaMap:
        return self._variables

    def getMessage(self) -> str | None:
        return self._message

    def setMessage(self, message: Any) -> None:
        self._message = None if message is None else spelled(message)

    def setFailed(self, message: Any = None) -> None:
        self._failed = True
        self.setMessage(self._message if message is None else message)

    def isFailed(self) -> bool:
        return self._failed
