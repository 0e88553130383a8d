# ruff: noqa: N802, N803, N815
"""A Python job: `class JS7Job(js7.Job)`."""

import inspect
from types import SimpleNamespace
from typing import Any

from stepwell.errors import ScriptError
from stepwell.protocol import Script
from stepwell.worker import Environment
from stepwell.worker.alarm import uninterrupted
from stepwell_plugins.java.packages import JavaClasses, JavaPackage
from stepwell_plugins.js7.jobs.script import JAVA_ROOTS, ScriptJob
from stepwell_plugins.js7.jobs.script_arguments import JobArgument
from stepwell_plugins.js7.jobs.script_step import JobEnvironment, OrderProcessStep
from stepwell_plugins.python.program import PythonProgram


class Job:
    """It has no constructor, because a subclass need not call one."""

    declaredArguments: Any = None
    jobEnvironment: JobEnvironment | None = None

    def processOrder(self, js7Step: OrderProcessStep) -> None:
        pass

    def onProcessOrderCanceled(self, js7Step: OrderProcessStep) -> None:
        pass

    def getDeclaredArguments(self) -> Any:
        return self.declaredArguments

    def getJobEnvironment(self) -> JobEnvironment | None:
        return self.jobEnvironment

    def setJobEnvironment(self, environment: JobEnvironment | None) -> None:
        self.jobEnvironment = environment


def _constants(*names: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: name for name in names})


class _Builtins:
    """`import builtins` gives the script's own, so that a change to `print` ends with the order."""


class _Interpreter(PythonProgram):
    def __init__(self, script: Script, environment: Environment, java: JavaClasses) -> None:
        self._java = java
        js7 = SimpleNamespace(
            Job=Job,
            JobArgument=JobArgument,
            DisplayMode=_constants("MASKED", "UNMASKED", "UNKNOWN"),
            IncludableArgument=_constants("CREDENTIAL_STORE", "PROXY", "JAVA_KEY_STORE", "SSH_PROVIDER"),
        )
        super().__init__(script, environment, {"js7": js7, "__import__": self._import})

    def _import(self, name: str, scope: Any = None, local: Any = None, members: Any = (), level: int = 0) -> Any:
        root = name.partition(".")[0]
        if name == "builtins":
            module = _Builtins()
            module.__dict__ = self._builtins
            return module
        if root not in JAVA_ROOTS:
            return self._importer(name, scope, local, members, level)
        package = JavaPackage(self._java, name if members else root)
        if root == "java":
            vars(package)["type"] = self._java.type
        return package


class PythonJob(ScriptJob):
    is_python = True
    _interpreter: _Interpreter | None = None

    def _create(self, environment: JobEnvironment | None) -> list[JobArgument | str]:
        if self._interpreter:
            self._interpreter.close()
        self._interpreter = interpreter = _Interpreter(self._script, self._environment, self._java)
        job_class = interpreter.globals.get("JS7Job")
        if not (isinstance(job_class, type) and issubclass(job_class, Job)):
            raise ScriptError(f"{self._script.name}: it defines no `class JS7Job(js7.Job)`")
        if job_class.processOrder is Job.processOrder:
            raise ScriptError(f"{self._script.name}: JS7Job has no method processOrder")
        self._job: Job = interpreter.guarded(job_class)
        self._job.setJobEnvironment(environment)
        holder = interpreter.guarded(self._job.getDeclaredArguments)
        if isinstance(holder, list | tuple):
            holder = dict(enumerate(holder))
        named = holder if isinstance(holder, dict) else dict(inspect.getmembers(holder))
        members = [
            each if isinstance(each, list) else [each] * isinstance(each, JobArgument) for each in named.values()
        ]
        return [each for group in members for each in group if isinstance(each, JobArgument | str)]

    def _process(self, order: OrderProcessStep) -> None:
        assert self._interpreter
        self._interpreter.guarded(self._job.processOrder, order)

    def _cancel(self, order: OrderProcessStep) -> None:
        assert self._interpreter
        self._interpreter.guarded(self._job.onProcessOrderCanceled, order)

    def interrupt(self) -> None:
        with uninterrupted():
            self._call_cancel_hook()
        super().interrupt()
