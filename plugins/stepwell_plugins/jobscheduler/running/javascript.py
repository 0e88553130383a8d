import re
from collections.abc import Callable, Iterable
from typing import Any

from stepwell.errors import ScriptError
from stepwell.protocol import Source
from stepwell.worker import Environment
from stepwell_plugins.javascript.context import Context, own_code
from stepwell_plugins.javascript.proxies import UNDEFINED
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import JOB_HOOKS, MONITOR_HOOKS, NEEDS_DATE_JS, Joined, Part
from stepwell_plugins.jobscheduler.spooler.objects import globals_of
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.views import Manner, view_of

_TASKS_IN_A_CONTEXT = 100
_JOINED = "<joined>"
_DEFINED_HOOKS = "() => [{}]".format(
    ",".join(f"typeof {hook} == 'function' && '{hook}'" for hook in JOB_HOOKS + MONITOR_HOOKS)
)
# Each gives true or false, or else the result's type and its truth.
_CALLS = {hook: f"(...given) => __stepwell.typed({hook}(...given))" for hook in JOB_HOOKS + MONITOR_HOOKS}


def _empty_if_missing(value: str | None) -> object:
    return value or ""


def _undefined_if_missing(value: str | None) -> object:
    return UNDEFINED if value is None else value


class JavaScriptCode(Code):
    def __init__(self, part: Part, environment: Environment) -> None:
        super().__init__(part, environment)
        self._libraries = part.script.sources[: part.libraries]
        self._own = Joined(part.script.sources[part.libraries :])
        self._source = Source(_JOINED, self._own.text)
        self._manner = Manner(part.style, _undefined_if_missing if part.style == "spidermonkey" else _empty_if_missing)
        self._context: Context | None = None
        self._tasks = 0
        self._java = None
        if "home" in part.script.options:
            from stepwell_plugins.jobscheduler.running.java_in_javascript import JavaAccess

            self._java = JavaAccess(part.script, environment)
        # Code outside the functions runs when a task starts, so for now it is only compiled.
        context = Context(environment, part.script.name)
        sources = (*self._libraries, self._source)
        self._load(context, (each._replace(text=f"(function () {{ {each.text}\n}})") for each in sources))

    def start(self, session: Session) -> None:
        """A new context costs several times a step, so the last one is cleared and used again where that is safe."""
        super().start(session)
        context, self._context, self.hooks = self._context, None, ()
        sources, lasting = (*self._libraries, self._source), self.part.lasting
        self._tasks += 1
        if context and not self.part.keeps_state:
            self._expose(context)
        elif context and lasting is not None and self._tasks % _TASKS_IN_A_CONTEXT:
            context.call("__stepwell.clearGlobals")
            self._expose(context)
            self._load(context, sources[lasting:])
        else:
            if context:
                context.close()
            self._expose(context := Context(self.environment, self.part.script.name))
            if self._java:
                self._java.install(context)
            if self.part.style != "spidermonkey":
                context.evaluate(own_code(__package__, "strings.js"))
            self._load(context, sources[: lasting or 0])
            context.evaluate(own_code(__package__, "globals.js"))
            self._load(context, sources[lasting or 0 :])
        self._context, self.hooks = context, set(filter(None, context.call(_DEFINED_HOOKS)))

    def _expose(self, context: Context) -> None:
        context.expose({name: view_of(value, self._manner) for name, value in globals_of(self.session).items()})

    def _load(self, context: Context, sources: Iterable[Source]) -> None:
        for source in sources:
            self._run(context.load, source)

    def call(self, hook: str, *arguments: bool) -> bool | None:
        assert self._context
        result = self._run(self._context.call, _CALLS[hook], *arguments)
        if isinstance(result, bool):
            return result
        kind, truth = result
        if self.part.style == "spidermonkey":
            return kind == "undefined" or bool(truth)
        if kind in ("undefined", "null"):
            return None
        if kind != "boolean":
            raise ScriptError(f"{self.part.script.name}: {hook} returned a {kind}; it must return true or false")
        return bool(truth)

    def _run(self, action: Callable[..., Any], *arguments: object) -> Any:
        """With the user's file and line in an error."""
        try:
            if not self._java:
                return action(*arguments)
            with self._java.classes.watched():
                return action(*arguments)
        except ScriptError as error:
            message = re.sub(rf"^{_JOINED}:(\d+)", lambda at: str(self._own.place(int(at[1]))), str(error))
            if "not a function" in message and "Date.today(" in self._source.text and not self._libraries:
                message += f"; {NEEDS_DATE_JS}"
            raise ScriptError(message) from None
