"""One order at one job: the part of a JS7 step that is the same for every kind of job."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from stepwell.api import backstage
from stepwell.api.step import Step
from stepwell.protocol import Level, Script
from stepwell.values import Json
from stepwell.worker import Environment
from stepwell_plugins.js7 import arguments
from stepwell_plugins.js7.arguments import Declaration, Resolution, Resolver, Source
from stepwell_plugins.js7.conversion import text_of
from stepwell_plugins.js7.definition import CONTROLLER, JobDefinition, Site, site_of
from stepwell_plugins.js7.order import RETURN_CODE, Order
from stepwell_plugins.js7.scope import Evaluated, OrderScope

FAILED_RETURN_CODE = 99
_LONGEST_DISPLAY = 1000
_OUTCOME_SOURCES = {"Succeeded": "LAST_SUCCEEDED_OUTCOME", "Failed": "LAST_FAILED_OUTCOME"}


class Processing:
    def __init__(self, script: Script, environment: Environment, step: Step) -> None:
        assert step.job
        self.step = step
        self.order = Order(step.job)
        self.environment = environment
        in_workflow = site_of(script)
        self.is_in_workflow = in_workflow is not None
        self.site = in_workflow or _site_alone(step.flow, step.element)
        assert self.site.job
        self.job = self.site.job
        self._sources: list[Source] | None = None

    @cached_property
    def defaults(self) -> tuple[Evaluated, Evaluated]:
        own = OrderScope(self.site, self.step, self.order)
        return Evaluated(self.job.node_arguments, own), Evaluated(self.job.default_arguments, own)

    @cached_property
    def scope(self) -> OrderScope:
        return OrderScope(self.site, self.step, self.order, *self.defaults)

    @property
    def sources(self) -> list[Source]:
        """Those that have values. Sources of the same type are listed by rank."""
        if self._sources is None:
            self._sources = [each for each in self._all_sources() if each.values]
        return self._sources

    def _all_sources(self) -> Iterator[Source]:
        order, job = self.order, self.job
        for outcome in reversed(order.memory.outcomes):
            if outcome.kind in _OUTCOME_SOURCES:
                yield Source(_OUTCOME_SOURCES[outcome.kind], outcome.variables, outcome.position)
        yield Source("ORDER", order.arguments)
        yield Source("ORDER_PREPARATION", order.prepared)
        yield Source("JOB_RESOURCE", self.environment.setup.secrets, "secrets")
        if self.is_in_workflow:
            yield from (Source("JOB_NODE", each) for each in self.defaults)
            yield Source("JOB", Evaluated(job.arguments, self.scope))
            yield Source("JOB_ARGUMENT", Evaluated(job.job_arguments, self.scope.bare))
            yield from (Source("JOB_RESOURCE", self.scope.resource(name), name) for name in job.resources)
        elif given := self.step.arguments:
            yield Source("JOB", given)
            yield Source("JOB_ARGUMENT", given)

    def resolver(
        self, declarations: Sequence[Declaration], given: Mapping[str, Json], only: str | None = None
    ) -> Resolver:
        """What is `given` outranks every source. `only` names the one type of source that counts."""
        sources = [each for each in self.sources if each.type == only] if only else self.sources
        if given:
            sources = [Source("EXECUTE_JOB", given), *sources]
        return Resolver(sources, declarations, self._hide, self.order.job.path)

    def _hide(self, text: str) -> None:
        self.environment.hide(text, for_step=True)

    def resolve(self, declarations: Sequence[Declaration], given: Mapping[str, Json]) -> Resolution:
        """Find each argument's value, and list them in the log."""
        found = self.resolver(declarations, given).resolve()
        listed = [
            f"{each.name}={arguments.MASK if declaration.masked else displayed(each.value)}({each.source})"
            for declaration, each in zip(declarations, found.declared, strict=True)
            if each.value is not None
        ]
        listed += [f"{each.name}=<hidden>({each.source})" for each in found.undeclared]
        if listed:
            self.step.logger.info(f"Job Parameterization: {', '.join(listed)}")
        return found

    def judge(self, found: Resolution) -> tuple[str | None, bool]:
        """Why the step fails because of its arguments, if it does, and whether the job's own code is to run."""
        mock_level = next((each.value for each in found.declared if each.name == "mock_level"), None) or "OFF"
        causes = [f"required arguments are missing: {', '.join(found.missing)}"] * bool(found.missing) + found.errors
        if mock_level != "OFF":
            self.step.logger.info(f"the job is not run, because mock_level is {mock_level}")
        failure = "; ".join(causes) if causes and mock_level != "INFO" else None
        return failure, mock_level == "OFF" and not failure

    def preassigned(self, name: str) -> Json:
        return arguments.look_up(arguments.ranked(self.sources), [name]).value

    def details(self, source_type: str) -> dict[str, tuple[Json, str | None]]:
        """The values of one type of source, each with where it came from."""
        sources = (each for each in reversed(self.sources) if each.type == source_type)
        return {name: (each.values[name], each.detail) for each in sources for name in each.values}

    def last_outcomes(self) -> dict[str, dict[str, tuple[Json, str]]]:
        return {each.kind: self.order.returned_where(each.kind) for each in self.order.memory.outcomes}

    def resources_env(self) -> dict[str, str | None]:
        merged = ChainMap(*(self.site.resources[name].env for name in self.job.resources))
        return {name: expression.text(self.scope.bare) for name, expression in merged.items()}

    def facts(self) -> dict[str, Any]:
        site = self.site
        return {
            "controllerId": CONTROLLER,
            "agentId": self.job.agent or CONTROLLER,
            "orderId": self.order.id,
            "jobName": self.job.name,
            "jobInstructionLabel": site.label,
            "workflowPath": site.workflow,
            "workflowName": site.workflow.rpartition("/")[2],
            "workflowVersionId": site.version,
            "workflowPosition": site.position,
        }

    def conclude(
        self, variables: dict[str, Json], code: int | None, failure: str | None, threw: bool, stderr: Level = "error"
    ) -> None:
        """Hand over the outcome. What the job has thrown, the caller throws on. `stderr` is that stream's level."""
        outcome, memory = self.step.outcome, self.order.memory
        if failure is None and self.job.fails_on_stderr and backstage.has_logged(self.step.logger, stderr):
            failure = f"job '{self.job.name}' wrote to stderr, and has failOnErrWritten"
        if failure is not None and not threw:
            outcome.set_failed(failure)
        failed = threw or outcome.is_failed() or self.environment.is_overdue()
        outcome.return_code = code if code is not None else FAILED_RETURN_CODE if failed else 0
        memory.runs[self.job.name] = memory.runs.get(self.job.name, 0) + 1
        returned = {name: "" if value is None else value for name, value in variables.items()}
        self.order.record("Failed" if failed else "Succeeded", self.site, returned | {RETURN_CODE: outcome.return_code})


@cache
def _site_alone(flow: str, element: str) -> Site:
    """Outside a workflow, the element is the job."""
    return Site(flow, "", element, element, job=JobDefinition(element))


def displayed(value: Json) -> str:
    text = " ".join(text_of(value).splitlines())
    return text if len(text) <= _LONGEST_DISPLAY else text[: _LONGEST_DISPLAY - len("<truncated>")] + "<truncated>"
