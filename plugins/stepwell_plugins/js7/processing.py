"""One order at one job: the part of a JS7 step that is the same for every kind of job."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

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


class Processing:
    def __init__(self, script: Script, environment: Environment, step: Step) -> None:
        assert step.job
        self.step = step
        self.order = Order(step.job)
        self.environment = environment
        in_workflow = site_of(script)
        self.is_in_workflow = in_workflow is not None
        self.site = in_workflow or Site(step.flow, "", step.element, step.element, job=JobDefinition(step.element))
        assert self.site.job
        self.job = self.site.job
        own = OrderScope(self.site, step, self.order)
        self.defaults = Evaluated(self.job.node_arguments, own), Evaluated(self.job.default_arguments, own)
        self.scope = OrderScope(self.site, step, self.order, *self.defaults)

    @cached_property
    def sources(self) -> list[Source]:
        """Sources of the same type are listed by rank. Outside a workflow, `args` are the job's arguments."""
        order, job, given = self.order, self.job, {} if self.is_in_workflow else self.step.arguments
        types = {"Succeeded": "LAST_SUCCEEDED_OUTCOME", "Failed": "LAST_FAILED_OUTCOME"}
        outcomes = (each for each in reversed(order.memory.outcomes) if each.kind in types)
        return [
            *(Source(types[each.kind], each.variables, each.position) for each in outcomes),
            Source("ORDER", order.arguments),
            Source("ORDER_PREPARATION", order.prepared),
            *(Source("JOB_NODE", each) for each in self.defaults),
            Source("JOB", given or Evaluated(job.arguments, self.scope)),
            Source("JOB_ARGUMENT", given or Evaluated(job.job_arguments, self.scope.bare)),
            Source("JOB_RESOURCE", self.environment.setup.secrets, "secrets"),
            *(Source("JOB_RESOURCE", self.scope.resource(name), name) for name in job.resources),
        ]

    def resolver(
        self, declarations: Sequence[Declaration], given: Mapping[str, Json], only: str | None = None
    ) -> Resolver:
        """What is `given` outranks every source. `only` names the one type of source that counts."""
        sources = [Source("EXECUTE_JOB", given), *(each for each in self.sources if only in (None, each.type))]
        hide = partial(self.environment.hide, for_step=True)
        return Resolver(sources, declarations, hide, self.order.job.path or "")

    def resolve(self, declarations: Sequence[Declaration], given: Mapping[str, Json]) -> Resolution:
        """Find each argument's value, and list them in the log."""
        found = self.resolver(declarations, given).resolve()
        listed = [
            f"{each.name}={arguments.MASK if declaration.masked else displayed(each.value)}({each.source})"
            for declaration, each in zip(declarations, found.declared, strict=True)
            if each.value is not None
        ]
        listed += (f"{each.name}=<hidden>({each.source})" for each in found.undeclared)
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
        if failure is None and self.job.fails_on_stderr and stderr in self.step.logger._levels:
            failure = f"job '{self.job.name}' wrote to stderr, and has failOnErrWritten"
        if failure is not None and not threw:
            outcome.set_failed(failure)
        failed = threw or outcome.is_failed() or self.environment.is_overdue()
        outcome.return_code = code if code is not None else FAILED_RETURN_CODE if failed else 0
        memory.runs[self.job.name] = memory.runs.get(self.job.name, 0) + 1
        returned = {name: "" if value is None else value for name, value in variables.items()}
        self.order.record("Failed" if failed else "Succeeded", self.site, returned | {RETURN_CODE: outcome.return_code})


def displayed(value: Json) -> str:
    text = " ".join(text_of(value).splitlines())
    return text if len(text) <= _LONGEST_DISPLAY else text[: _LONGEST_DISPLAY - len("<truncated>")] + "<truncated>"
