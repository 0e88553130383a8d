"""A JavaScript job: `class JS7Job extends js7.Job`.

Each order must find a fresh interpreter, and a new one costs ten times as much as a step. So the script is run again
in the old one, as long as it leaves nothing behind there.
"""

import re
from functools import cache, cached_property
from importlib.resources import files
from types import SimpleNamespace

from stepwell import values
from stepwell.errors import ScriptError
from stepwell_plugins.java.packages import JavaPackage
from stepwell_plugins.javascript.context import ASYNCHRONOUS, Context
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
    _context: Context
    _is_warm = False

    @cached_property
    def _reuses_context(self) -> bool:
        *libraries, main = self._script.sources
        uses_java = _JAVA.search(main.text)
        return not (libraries or uses_java or _UNTRACEABLE.search(main.text) or ASYNCHRONOUS.search(main.text))

    def _create(self, environment: JobEnvironment | None) -> list[JobArgument | str]:
        if self._is_warm and not self._run("__js7.tidy()"):
            self._context.evaluate("undefined")  # ends its waiting loop, which would keep it alive
            self._is_warm = self._reuses_context = False
        if not self._is_warm:
            self._start_engine()
        context = self._context
        members: list[JobArgument | str] = []
        host = SimpleNamespace(
            declare=lambda *fields: members.append(JobArgument(*fields)),
            include=members.append,
            java_type=self._java.type,
        )
        if self._is_warm:
            context.release()
        self._run(f"__js7.connect({context.expression_for(host)})")
        if not self._is_warm:
            for source in self._script.sources:
                context.load(source)
        job_class = "__js7.rerun()" if self._is_warm else _JOB_CLASS
        if not self._run(f"__js7.create({job_class}, {context.expression_for(environment)})"):
            raise ScriptError(f"{self._script.name}: it defines no `class JS7Job extends js7.Job`")
        return members

    def _start_engine(self) -> None:
        context = self._context = Context(self._environment, self._script.name)
        context.evaluate(f"{_binding()}()")
        if self._reuses_context:
            (source,) = self._script.sources
            kept = f"{context.place(source)}\n;{_JOB_CLASS}", list(set(re.findall(r"\w+", source.text)))
            context.evaluate(f"__js7.keep(...{values.encode(kept).decode()})")
            self._is_warm = True
        else:
            packages = {root: JavaPackage(self._java, root) for root in JAVA_ROOTS}
            context.evaluate(f"void Object.assign(globalThis, {context.expression_for(packages)})")

    def _run(self, code: str) -> object:
        return self._context.call(code) if self._is_warm else self._context.evaluate(code)

    def _process(self, order: OrderProcessStep) -> None:
        call = f"__stepwell.enter(() => __js7.process({self._context.expression_for(order)}))"
        if self._run(call) == "pending" and self._run("__stepwell.settled()") == "pending":
            raise ScriptError(f"{self._script.name}: processOrder awaits something that never happens")

    def _cancel(self, order: OrderProcessStep) -> None:
        """Once processOrder has been interrupted: the engine cannot run two calls at a time."""
        self._context.evaluate("__js7.cancel()")


@cache
def _binding() -> str:
    return files(__package__).joinpath("binding.js").read_text()
