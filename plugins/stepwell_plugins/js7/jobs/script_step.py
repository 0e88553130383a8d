# ruff: noqa: N802
"""OrderProcessStep, for JavaScript and Python jobs. It has Java's names, and needs no JVM."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stepwell import values
from stepwell.api.job import Job
from stepwell.api.step import Step
from stepwell.values import Json
from stepwell_plugins.java.packages import JavaClasses
from stepwell_plugins.js7.arguments import COMMON
from stepwell_plugins.js7.jobs.script_arguments import BoundArgument, Declared, DetailValue
from stepwell_plugins.js7.jobs.script_output import Logger, Outcome, Writer
from stepwell_plugins.js7.jobs.script_values import JavaList, JavaMap, JavaScriptMap, as_json, spelled
from stepwell_plugins.js7.processing import Processing

_VIEW = re.compile(r"get(\w+)AsName(Value|StringValue|ValueString)Map")
_SOURCES = {
    "OrderArguments": "ORDER",
    "JobArguments": "JOB",
    "JobResourcesArguments": "JOB_RESOURCE",
    "LastSucceededOutcomes": "LAST_SUCCEEDED_OUTCOME",
    "LastFailedOutcomes": "LAST_FAILED_OUTCOME",
}
_ASSIGNED = {
    "AssignedArgumentsFromOrder": ("ORDER",),
    "AssignedArgumentsFromOrderPreparation": ("ORDER_PREPARATION",),
    "AssignedArgumentsFromJob": ("JOB", "JOB_NODE", "JOB_ARGUMENT"),
}


class JobEnvironment:
    def __init__(self, processing: Processing) -> None:
        self._processing = processing

    def getAllArgumentsAsNameValueMap(self) -> JavaMap:
        return JavaMap({name: value for name, (value, _) in self._processing.details("JOB_ARGUMENT").items()})

    def getSystemEncoding(self) -> str:
        return "UTF-8"

    def getJobKey(self) -> str:
        return "{workflowName}:{jobName}".format(**self._processing.facts())

    def __str__(self) -> str:
        return f"JobEnvironment({self.getJobKey()})"


class OrderProcessStep:
    """The getters that differ only in their source, or in giving text, are made by `__getattr__`."""

    def __init__(self, processing: Processing, java: JavaClasses, is_python: bool) -> None:
        self._processing = processing
        self._java = java
        self._list: Callable[[Iterable[Any]], list[Any]] = JavaList if is_python else list
        self._is_python = is_python
        log = processing.environment.log
        self._logger = Logger(log)
        self._outcome = Outcome()
        self._writers = Writer(log, "info"), Writer(log, "error")
        self._arguments: dict[str, BoundArgument] = {}
        self._cancelables = JavaMap()

    def _bind(self, written: list[Declared]) -> bool:
        """Give the step its arguments, and return whether processOrder is to be called."""
        processing, declared = self._processing, [*written, *map(Declared.of, COMMON)]
        found = processing.resolve([each.declaration for each in declared], {})
        bound = [BoundArgument(each, self._own(each.value), None) for each in found.undeclared]
        for each, argument in zip(declared, found.declared, strict=True):
            value = each.default if argument.value is None else self._own(argument.value)
            try:
                if value is not None and each.declaration.kind.shape == "SET":
                    value = set(value) if self._is_python else list(dict.fromkeys(value))
                elif value is not None:
                    value = each.wrap(value, self._java, processing.environment.workspace.mapped)
            except (ValueError, TypeError) as error:
                found.errors.append(str(error))
            bound.append(BoundArgument(argument, value, each))
        self._arguments = {each.getName(): each for each in sorted(bound, key=BoundArgument.getName)}
        self._logger._level = self.getArgumentValue("log_level")
        failure, runs = processing.judge(found)
        if failure:
            self._outcome.setFailed(failure)
        return runs

    def _conclude(self, threw: bool) -> None:
        for writer in self._writers:
            writer.finish()
        outcome = self._outcome
        failure = (outcome.getMessage() or "") if outcome.isFailed() else None
        variables = {}
        for name, value in as_json(outcome.getVariables()).items():
            try:
                variables[name] = values.plain(value)
            except (TypeError, ValueError) as error:
                failure = failure or f"variable '{name}' cannot be returned: {error}"
        self._processing.conclude(variables, outcome.getReturnCode(), failure, threw)

    def _own(self, value: Json) -> Any:
        """With the containers that the script expects."""
        if isinstance(value, dict):
            members = {name: self._own(item) for name, item in value.items()}
            return JavaMap(members) if self._is_python else JavaScriptMap(members)
        return self._list(map(self._own, value)) if isinstance(value, list) else value

    def __getattr__(self, name: str) -> Callable[[], Any]:
        subject = name.removeprefix("get")
        if (fact := subject[:1].lower() + subject[1:]) in (facts := self._processing.facts()) and subject != name:
            return lambda: facts[fact]
        if subject in _ASSIGNED:
            return lambda: self._list(self._view(subject).values())
        view = _VIEW.fullmatch(name)
        if not view or view[1] not in ("AllArguments", "UndeclaredArguments", *_SOURCES, *_ASSIGNED):
            raise AttributeError(f"the step has no method {name}")
        show = (
            (lambda value: value) if view[2] == "Value" else (lambda value: None if value is None else spelled(value))
        )
        return lambda: JavaMap({key: show(each.getValue()) for key, each in self._view(view[1]).items()})

    def _view(self, subject: str) -> Mapping[str, BoundArgument | DetailValue]:
        if subject in _SOURCES:
            return self._details(self._processing.details(_SOURCES[subject]))
        if subject in _ASSIGNED:
            sources = _ASSIGNED[subject]
            return {name: each for name, each in self._arguments.items() if each.getValueSource().type in sources}
        return self.getAllArguments("UNDECLARED" if subject == "UndeclaredArguments" else None)

    def _details(self, found: Mapping[str, tuple[Json, str | None]]) -> JavaMap:
        return JavaMap({name: DetailValue(self._own(value), source) for name, (value, source) in found.items()})

    def getJob(self) -> Job:
        return self._processing.order.job

    def getStep(self) -> Step:
        return self._processing.step

    def getLogger(self) -> Logger:
        return self._logger

    def getOutcome(self) -> Outcome:
        return self._outcome

    def getOut(self) -> Writer:
        return self._writers[0]

    def getErr(self) -> Writer:
        return self._writers[1]

    def getAllArguments(self, kind: Any = None) -> JavaMap:
        return JavaMap({n: each for n, each in self._arguments.items() if not kind or each.getType() == spelled(kind)})

    def getAllDeclaredArguments(self) -> list[Any]:
        return self._list(self.getAllArguments("DECLARED").values())

    def getDeclaredArgument(self, name: str) -> BoundArgument | None:
        argument = self._arguments.get(name)
        return argument if argument and argument.getType() == "DECLARED" else None

    def getArgumentValue(self, name: str) -> Any:
        return self._arguments[name].getValue() if name in self._arguments else None

    def getDeclaredArgumentValue(self, name: str) -> Any:
        return self.getDeclaredArgument(name) and self.getArgumentValue(name)

    def getArgumentValueAsString(self, name: str) -> str | None:
        return None if (value := self.getArgumentValue(name)) is None else spelled(value)

    def getDeclaredArgumentValueAsString(self, name: str) -> str | None:
        return self.getArgumentValueAsString(name) if self.getDeclaredArgument(name) else None

    def getPreAssignedArgumentValue(self, name: str) -> Any:
        return self._own(self._processing.preassigned(name))

    def getJobResourcesArgumentsAsNameDetailValueMap(self) -> JavaMap:
        return self._details(self._processing.details("JOB_RESOURCE"))

    def getJobResourcesEnv(self) -> JavaMap:
        return JavaMap(self._processing.resources_env())

    def getLastOutcomes(self) -> JavaMap:
        return JavaMap({kind: self._details(found) for kind, found in self._processing.last_outcomes().items()})

    def getLastSucceededOutcomes(self) -> Any:
        return self.getLastOutcomes().get("Succeeded")

    def getLastFailedOutcomes(self) -> Any:
        return self.getLastOutcomes().get("Failed")

    def setCancelableResource(self, resource: Any) -> None:
        self.addCancelableResource("default", resource)

    def addCancelableResource(self, name: str, resource: Any) -> None:
        self._cancelables[name] = resource

    def getCancelableResource(self) -> Any:
        return self._cancelables.get("default")

    def getCancelableResources(self) -> JavaMap:
        return self._cancelables

    def executeJob(self, job_class: Any, given: Any = None) -> None:
        """Run a Java job within this step."""
        jvm, outcome = self._java.jvm(), self._outcome
        reply = self._java.type("com.sos.js7.job.StepwellDialect").execute(
            job_class.__name__, jvm.bridge.handle_for(self.getStep()), values.encode(as_json(given or {})).decode()
        )
        variables, code, failure = values.decode(reply)
        outcome.putVariables(variables)
        outcome.setReturnCode(outcome.getReturnCode() if code is None else code)
        if failure is not None:
            outcome.setFailed(failure)
