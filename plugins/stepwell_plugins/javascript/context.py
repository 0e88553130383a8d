"""A QuickJS context with the API in it and nothing else of the host: no `process`, no `require`."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from dukpy import _dukpy

from stepwell import values
from stepwell.api.bridge import Bridge
from stepwell.api.description import CLASSES, camel_case, members
from stepwell.errors import ScriptError
from stepwell.protocol import MAX_VALUE_DEPTH, Source
from stepwell.worker import Environment
from stepwell_plugins.javascript import numbers
from stepwell_plugins.javascript.proxies import Proxies
from stepwell_plugins.javascript.standby import Standby

# dukpy gives all code one file name, so each source gets lines of its own; ours come first.
_OWN_LINES = 5000
ASYNCHRONOUS = re.compile(r"\b(async|Promise|queueMicrotask|import|fromAsync)\b")
_FRAME = re.compile(r"^ +at .*<(?:dukpy|input)>:(\d+)", re.MULTILINE)
_NODE_GLOBAL = re.compile(r"ReferenceError: (fetch|process|Buffer|Intl|setTimeout|setInterval) is not defined")


class Context:
    """dukpy's native module calls the methods that start with an underscore, and reads `_ctx`."""

    def __init__(self, environment: Environment, name: str) -> None:
        self.bridge = Bridge()
        self._standby = Standby(lambda: self._run("__stepwell.serve()"))
        self.functions: dict[str, Callable[..., Any]] = {
            "log": environment.log,
            "next_call": self._standby.next_call,
        }  # for `__stepwell.python(name, ...)`
        self._environment = environment
        self._name = name
        self._ctx = _dukpy.create_context()
        self._sources: list[Source] = []
        self._starts = [_OWN_LINES + 1]
        self._clock_shift = 0.0
        self._proxies: Proxies | None = None
        self.uses_promises = False  # dukpy settles them only when an evaluation ends
        self.evaluate(f"{_binding()}, {str(bool(environment.clock_shift)).lower()})")

    def load(self, source: Source) -> None:
        """Run a user's source as a global script."""
        self.evaluate(self.place(source) + "\n;undefined")

    def place(self, source: Source) -> str:
        """Its text, moved to lines of its own, by which an error is traced back to it."""
        start = self._starts[-1]
        self._sources.append(source)
        self.uses_promises |= bool(ASYNCHRONOUS.search(source.text))
        self._starts.append(start + len(source.text.splitlines()) + 1)
        text = "//" + source.text if source.text.startswith("#!") else source.text
        return "\n" * (start - 1) + text

    def release(self) -> None:
        """Let go of every Python object now, not when the engine gets round to it. Their proxies stop working."""
        self.bridge.release()
        if self._proxies:
            self._proxies.release()

    def expose(self, name: str, value: object) -> None:
        """Make a Python class, object or function a global. Scripts use its public attributes, live."""
        self.evaluate(f"globalThis[{values.encode(name).decode()}] = {self.expression_for(value)}; undefined")

    def expression_for(self, value: object) -> str:
        """JavaScript that yields this Python value. It must be evaluated, and before the next is asked for."""
        if self._proxies is None:
            self._proxies = Proxies(self.bridge)
            self.functions["proxy"] = self._proxies.serve
            self.evaluate(f"Object.assign(__stepwell, {_own_code('proxies.js')}(__stepwell)); undefined")
        return f"__stepwell.receive({values.encode(self._proxies.send(value)).decode()})"

    def call(self, expression: str) -> Any:
        """As `evaluate`, for an expression that runs at every step. It is much quicker."""
        is_quick = not (self.uses_promises or self._standby.is_serving)
        return self._guarded(self._standby.call if is_quick else self._run, expression)

    def evaluate(self, code: str) -> Any:
        """Run code of our own, and return its JSON value. Raise ScriptError with the user's line."""
        return self._guarded(self._run, code)

    def _guarded(self, run: Callable[[str], Any], code: str) -> Any:
        try:
            if self._clock_shift != self._environment.clock_shift and self._sources:
                self._clock_shift = self._environment.clock_shift
                run(f"__stepwell.shiftClock({self._clock_shift})")
            return run(code)
        except _dukpy.JSRuntimeError as error:
            raise ScriptError(self._explain(str(error))) from None

    def _run(self, code: str) -> Any:
        self._standby.end()
        result = _dukpy.eval_string(self, code.encode(), b"{}", False, "<dukpy>")
        return None if result is None else values.decode(result)

    def _explain(self, report: str) -> str:
        cause = re.split(r"\n +at ", report)[0].strip()
        if cause in ("InternalError: out of memory", "null"):  # QuickJS throws null when it has no room for an error
            cause = self._environment.out_of_memory()
        if _NODE_GLOBAL.fullmatch(cause):
            cause += "; this is not Node.js, and no grant adds it: use `job` and `step`, or Python or Java"
        for line in map(int, _FRAME.findall(report)):
            if 0 <= (index := bisect_right(self._starts, line) - 1) < len(self._sources) and self._sources[index].name:
                source = self._sources[index]
                return f"{source.name}:{line - self._starts[index] + source.first_line}: {cause}"
        return f"{self._name}: {cause}"

    def _check_exported_function_exists(self, name: bytes) -> bool:
        return True

    def _call_python(self, name: bytes, arguments: bytes) -> bytes:
        try:
            if name.isdigit():
                return numbers.encode_reply(self.bridge.call(int(name), numbers.decode(arguments)))
            return values.encode([self.functions[name.decode()](*values.decode(arguments))])
        except MemoryError:
            return values.encode(self._environment.out_of_memory())
        except Exception as error:
            return values.encode(values.as_text(str(error)))


@cache
def _own_code(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


@cache
def _binding() -> str:
    """The binding's source, up to its last argument."""
    described = [
        (
            member.owner.__name__,
            member.name,
            (member.result.base.__name__, member.result.item and member.result.item.base.__name__),
            camel_case(member.python_name) if member.kind == "getter" else None,
            [position for position, each in enumerate(member.parameters) if each.shape.base in CLASSES],
        )
        for member in members()
    ]
    description = {"classes": [each.__name__ for each in CLASSES], "members": described, "deepest": MAX_VALUE_DEPTH}
    return f"{_own_code('binding.js')}({values.encode(description).decode()}"
