"""A JavaScript job: `class JS7Job extends js7.Job`.

Each order must find a fresh interpreter, and a new one costs ten times as much as a step. So the script is run again
in the old one, as long as it leaves nothing behind there.
"""

import re
from functools import cached_property
from types import SimpleNamespace

from stepwell.errors import ScriptError
from stepwell_plugins.java.packages import JavaPackage
from stepwell_plugins.javascript.context import ASYNCHRONOUS, Context, own_code
from stepwell_plugins.js7.jobs.script import JAVA_ROOTS, ScriptJob
from stepwell_plugins.js7.jobs.script_arguments import JobArgument
from stepwell_plugins.js7.jobs.script_step import JobEnvironment, OrderProcessStep

_JOB_CLASS = "typeof JS7Job === 'function' ? JS7Job : null"
_JAVA = re.compile(rf"(?<![\w.@/])(Java\s*[.\[]|({'|'.join(JAVA_ROOTS)})\b)")
# Ways to reach a built-in without naming it, or to change one unseen.
_UNTRACEABLE = re.compile(
    r"[pP]rototype|__proto__|\.\s*constructor|\b(globalThis|eval|Function|Reflect|definePropert\w+)"
)


class JavaScriptJob(ScriptJob):
    _context: Context | None = None

    @cached_property
    def _reuses_context(self) -> bool:
        *libraries, main = self._script.sources
        uses_java = _JAVA.search(main.text)
        return not (libraries or uses_java or _UNTRACEABLE.search(main.text) or ASYNCHRONOUS.search(main.text))

    def _create(self, environment: JobEnvironment | None) -> list[JobArgument | str]:
        context, self._context = self._context, None
        if context and self._reuses_context and context.call("__js7.tidy"):
            context.release()
        else:
            if context:
                context.close()
                self._reuses_context = False
            context = self._start_engine()
        self._context = context
        members: list[JobArgument | str] = []
        host = SimpleNamespace(
            declare=lambda *fields: members.append(JobArgument(*fields)),
            include=members.append,
            java_type=self._java.type,
        )
        context.call("__js7.connect", host)
        for source in () if self._reuses_context else self._script.sources:
            context.load(source)
        job_class = "__js7.rerun()" if self._reuses_context else _JOB_CLASS
        if not context.call(f"(environment) => __js7.create({job_class}, environment)", environment):
            raise ScriptError(f"{self._script.name}: it defines no `class JS7Job extends js7.Job`")
        return members

    def _start_engine(self) -> Context:
        context = Context(self._environment, self._script.name)
        context.install(own_code(__package__, "binding.js"))
        if self._reuses_context:
            (source,) = self._script.sources
            words = list(set(re.findall(r"\w+", source.text)))
            context.call("__js7.keep", f"{context.place(source)}\n;{_JOB_CLASS}", words)
        else:
            context.expose({root: JavaPackage(self._java, root) for root in JAVA_ROOTS})
        return context

    def _process(self, order: OrderProcessStep) -> None:
        assert self._context
        self._context.enter("processOrder", "__js7.process", order)

    def _cancel(self, order: OrderProcessStep) -> None:
        """Once processOrder has been interrupted: the engine cannot run two calls at a time."""
        assert self._context
        self._context.evaluate("__js7.cancel()")
