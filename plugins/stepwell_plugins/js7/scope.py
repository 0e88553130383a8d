"""What the names in an expression mean for an order."""

import os
from collections.abc import Iterator, Mapping
from datetime import datetime

from stepwell.api.step import Step
from stepwell.errors import did_you_mean
from stepwell.values import Json
from stepwell_plugins.js7.definition import CONTROLLER, Expressions, Site
from stepwell_plugins.js7.expressions.evaluation import Scope, Unknown
from stepwell_plugins.js7.order import Order

_SYMBOLS_AS_VARIABLES = {
    "js7OrderId": "orderId",
    "js7WorkflowPath": "workflowPath",
    "js7WorkflowPosition": "workflowPosition",
    "js7Label": "label",
    "js7ControllerId": "controllerId",
    "js7TryCount": "tryCount",
    "js7MaxTries": "maxTries",
    "js7Job": "job",
}


class Evaluated(Mapping[str, Json]):
    """Each value is worked out once, when it is first asked for."""

    def __init__(self, expressions: Expressions, scope: Scope) -> None:
        self._expressions = expressions
        self._scope = scope
        self._values: dict[str, Json] = {}

    def __getitem__(self, name: str) -> Json:
        if name not in self._values:
            self._values[name] = self._expressions[name].value(self._scope)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._expressions

    def __iter__(self) -> Iterator[str]:
        return iter(self._expressions)

    def __len__(self) -> int:
        return len(self._expressions)


class BareScope(Scope):
    """The built-in names alone. A job resource sees no more, so that it means the same for every order."""

    def __init__(self, site: Site, step: Step, order: Order) -> None:
        super().__init__(os.environ)
        self.site = site
        self.step = step
        self.order = order
        self._now: datetime | None = None

    def variable(self, name: str, label: str | None, job: str | None) -> Json:
        match name:
            case _ if name in _SYMBOLS_AS_VARIABLES:
                return self.symbol(_SYMBOLS_AS_VARIABLES[name])
            case "js7WorkflowTimezone":
                return self.symbol("workflow")["timezone"]
            case "js7JobName":
                return self.symbol("job")["name"]
            case "js7JobExecutionCount":
                return self.symbol("job")["executionCount"]
            case "js7EpochSecond":
                return int(self.now().timestamp())
            case "js7EpochMilli":
                return int(self.now().timestamp() * 1000)
        raise Unknown(f"there is no variable '{name}'{did_you_mean(name, self.order.job.variables, list_all=False)}")

    def symbol(self, name: str) -> Json:
        site, memory = self.site, self.order.memory
        if name == "job" and (job := site.job):
            return {
                "name": job.name,
                "executionCount": memory.runs.get(job.name, 0) + 1,
                "processLimit": job.parallelism,
                "timeoutMillis": job.timeout and job.timeout * 1000,
                "sigkillDelayMillis": job.grace and job.grace * 1000,
            }
        known = {
            "orderId": self.order.id,
            "controllerId": CONTROLLER,
            "label": site.label,
            "workflowPath": site.workflow.rpartition("/")[2],
            "workflowPosition": site.position,
            "workflow": {"timezone": str(self.now().tzinfo)},
            "tryCount": memory.tries.get(site.attempt, 1) if site.attempt else 0,
            "maxTries": site.max_tries,
            "timedOut": ": timed out after " in (memory.caught or ""),
        }
        return known[name] if name in known else super().symbol(name)

    def now(self) -> datetime:
        self._now = self._now or self.step.now
        return self._now

    def to_file(self, content: str, name: str) -> str:
        if not self.site.job:
            return super().to_file(content, name)
        path = self.step.create_path_with_name((name or "*").replace("*", "file"))
        self.step.write_text(path, content)
        return path


class OrderScope(BareScope):
    def __init__(self, site: Site, step: Step, order: Order, *defaults: Mapping[str, Json]) -> None:
        """`defaults` rank below the order's own variables."""
        super().__init__(site, step, order)
        self.bare = BareScope(site, step, order)
        self.defaults = defaults
        self._resources = {name: Evaluated(each.arguments, self.bare) for name, each in site.resources.items()}

    def variable(self, name: str, label: str | None, job: str | None) -> Json:
        order = self.order
        if label is None and job is None:
            for source in (order.arguments, order.prepared, order.returned(), *self.defaults):
                if name in source:
                    return source[name]
            return super().variable(name, label, job)
        runs = [each for each in order.memory.outcomes if (each.label == label if job is None else each.job == job)]
        if not runs or name not in runs[-1].variables:
            raise Unknown(f"'{job or label}' has not returned a variable '{name}'")
        return runs[-1].variables[name]

    def argument(self, name: str) -> Json:
        known = self.order.prepared | self.order.arguments
        return known[name] if name in known else super().argument(name)

    def resource(self, name: str) -> Mapping[str, Json]:
        return self._resources[name] if name in self._resources else super().resource(name)
