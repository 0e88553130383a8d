import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib.resources import files

from stepwell.errors import ScriptError
from stepwell.protocol import Source
from stepwell.worker import Environment
from stepwell_plugins.javascript.context import Context
from stepwell_plugins.javascript.proxies import UNDEFINED
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import JOB_HOOKS, MONITOR_HOOKS, NEEDS_DATE_JS, Joined, Part
from stepwell_plugins.jobscheduler.spooler.objects import globals_of
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.views import Manner, view_of

_TASKS_IN_A_CONTEXT = 100
_JOINED = "<joined>"
_DEFINED_HOOKS = "[{}]".format(
    ",".join(f"typeof {hook} == 'function' && '{hook}'" for hook in JOB_HOOKS + MONITOR_HOOKS)
)


@cache
def _own_code(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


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
        with self._naming_places():
            for source in (*self._libraries, self._source):
                context.load(source._replace(text=f"(function () {{ {source.text}\n}})"))

    def start(self, session: Session) -> None:
        """A new context costs several times a step, so the last one is cleared and used again where that is safe."""
        super().start(session)
        context, self._context, self.hooks = self._context, None, ()
        sources, lasting = (*self._libraries, self._source), self.part.lasting
        self._tasks += 1
        if context and not self.part.keeps_state:
            self._expose(context)
        elif context and lasting is not None and self._tasks % _TASKS_IN_A_CONTEXT:
            context.call("__stepwell.clearGlobals()")
            self._expose(context)
            self._load(context, sources[lasting:])
        else:
            self._expose(context := Context(self.environment, self.part.script.name))
            if self._java:
                self._java.install(context)
            if self.part.style != "spidermonkey":
                context.evaluate(_own_code("strings.js"))
            self._load(context, sources[: lasting or 0])
            context.evaluate(_own_code("globals.js"))
            self._load(context, sources[lasting or 0 :])
        self._context, self.hooks = context, set(filter(None, context.call(_DEFINED_HOOKS)))

    def _expose(self, context: Context) -> None:
        objects = {name: view_of(value, self._manner) for name, value in globals_of(self.session).items()}
        context.call(f"void Object.assign(globalThis, {context.expression_for(objects)})")

    def _load(self, context: Context, sources: Sequence[Source]) -> None:
        with self._watched(), self._naming_places():
            for source in sources:
                context.load(source)

    def call(self, hook: str, *arguments: bool) -> bool | None:
        assert self._context
        given = ",".join(str(each).lower() for each in arguments)
        with self._watched(), self._naming_places():
            kind, truth = self._context.call(f"(r => [r === null ? 'null' : typeof r, !!r])({hook}({given}))")
        if self.part.style == "spidermonkey":
            return kind == "undefined" or bool(truth)
        if kind in ("undefined", "null"):
            return None
        if kind != "boolean":
            raise ScriptError(f"{self.part.script.name}: {hook} returned a {kind}; it must return true or false")
        return bool(truth)

    def _watched(self) -> AbstractContextManager[None]:
        return self._java.classes.watched() if self._java else nullcontext()

    @contextmanager
    def _naming_places(self) -> Iterator[None]:
        try:
            yield
        except ScriptError as error:
            message = re.sub(rf"^{_JOINED}:(\d+)", lambda at: str(self._own.place(int(at[1]))), str(error))
            if "not a function" in message and "Date.today(" in self._source.text and not self._libraries:
                message += f"; {NEEDS_DATE_JS}"
            raise ScriptError(message) from None
