"""A QuickJS context with the API in it and nothing else of the host: no `process`, no `require`."""

import re
import time
from bisect import bisect_right
from collections.abc import Callable, Mapping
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
from stepwell.worker.upkeep import Upkeep
from stepwell_plugins.javascript import numbers
from stepwell_plugins.javascript.engine import create_engine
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
        self._proxies = Proxies(self.bridge)
        self._upkeep = Upkeep(lambda: self.evaluate("__stepwell.sweep()"))  # which ends the loop, so dukpy collects
        self.functions: dict[str, Callable[..., Any]] = {  # for `__stepwell.python(name, ...)`
            "log": environment.log,
            "members": _members_of,
            "next_call": self._standby.next_call,
            **self._proxies.functions,
        }
        self._environment = environment
        self._name = name
        self._ctx = create_engine(environment.setup.memory * 3 // 4)  # Python needs the rest
        self._sources: list[Source] = []
        self._starts = [_OWN_LINES + 1]
        self._clock_shift = 0.0
        self.uses_promises = False  # dukpy settles them only when an evaluation ends
        settings = [each.__name__ for each in CLASSES], MAX_VALUE_DEPTH, bool(environment.clock_shift)
        binding, proxies = (own_code(__package__, name) for name in ("binding.js", "proxies.js"))
        self.evaluate(f"void {binding}({proxies}, ...{values.encode(settings).decode()})")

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
        self._proxies.release()

    def expose(self, objects: Mapping[str, object]) -> None:
        """Make Python classes, objects or functions globals. Scripts use their public attributes, live."""
        self.call("(objects) => void Object.assign(globalThis, objects)", dict(objects))

    def install(self, function: str, *arguments: object) -> None:
        """Call a dialect's function that sets the context up."""
        sent = values.encode(self._proxies.send(arguments)).decode()
        self.evaluate(f"void {function}(...__stepwell.receive({sent}))")

    def call(self, function: str, *arguments: object) -> Any:
        """Call a function, given as code of our own, with any Python values. The code is compiled only once."""
        message = [function, *map(self._proxies.send, arguments)]
        started = time.monotonic()
        if self.uses_promises or self._standby.is_serving:
            result = self.evaluate(f"__stepwell.answer({values.encode(message).decode()})")
        else:
            result = self._guarded(self._standby.call, message)
        self._upkeep.after_work(time.monotonic() - started)
        return result

    def enter(self, entry: str, function: str, *arguments: object) -> Any:
        """As `call`, for a function that returns `__stepwell.verdictOn` a script's entry point, which may be async."""
        result = self.call(function, *arguments)
        if result == "pending" and (result := self.evaluate("__stepwell.settled()")) == "pending":
            raise ScriptError(f"{self._name}: {entry} awaits something that never happens")
        return result

    def evaluate(self, code: str) -> Any:
        """Run code of our own, and return its JSON value. Raise ScriptError with the user's line."""
        return self._guarded(self._run, code)

    def close(self) -> None:
        """End the loop that waits for calls, which keeps the context alive."""
        self._standby.end()

    def _guarded(self, run: Callable[[Any], Any], request: object) -> Any:
        try:
            if self._clock_shift != self._environment.clock_shift and self._sources:
                self._clock_shift = self._environment.clock_shift
                self.call("__stepwell.shiftClock", self._clock_shift)
            return run(request)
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

    _check_exported_function_exists = bool  # yes, for any name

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
def own_code(package: str | None, name: str) -> str:
    """A JavaScript file of a plugin."""
    return files(package or "").joinpath(name).read_text()


@cache
def _members_of(class_name: str) -> list[tuple[object, ...]]:
    """As the binding's `addMember` takes them."""
    return [
        (
            str(number),
            member.name,
            (member.result.base.__name__, member.result.item and member.result.item.base.__name__),
            camel_case(member.python_name) if member.kind == "getter" else None,
            [position for position, each in enumerate(member.parameters) if each.shape.base in CLASSES],
        )
        for number, member in enumerate(members())
        if member.owner.__name__ == class_name
    ]
