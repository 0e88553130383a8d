"""The instructions that run no job. They are steps like any other, so each is committed whole or not at all."""

import re
from collections.abc import Iterator, Mapping

from stepwell import values
from stepwell.api import backstage
from stepwell.api.step import Step
from stepwell.errors import ScriptError, did_you_mean
from stepwell.protocol import MAX_DELAY, Entry, Script
from stepwell.values import Json
from stepwell.worker import Environment, Program
from stepwell_plugins.js7.conversion import text_of
from stepwell_plugins.js7.definition import Parameter, site_of
from stepwell_plugins.js7.order import FILE, Branch, Order
from stepwell_plugins.js7.scope import OrderScope

_TYPES: dict[str | None, tuple[type, ...]] = {
    "String": (str,),
    "Number": (int, float),
    "Boolean": (bool,),
    "List": (list,),
    "Map": (dict,),
    "Object": (dict,),
}


class Instruction(Program):
    entries: tuple[Entry, ...] = ("run",)

    def __init__(self, script: Script, environment: Environment) -> None:
        site = site_of(script)
        assert site
        assert site.control
        self._site = site
        self._control = site.control
        self._run = getattr(self, f"_{site.control.kind.lower()}")

    def call(self, entry: Entry, step: Step) -> None:
        assert step.job
        order = Order(step.job)
        try:
            self._run(order, OrderScope(self._site, step, order))
        except ValueError as error:
            raise ScriptError(f"{self._control.place}: {error}") from None

    def _start(self, order: Order, scope: OrderScope) -> None:
        """Check a new order against orderPreparation."""
        control, job = self._control, order.job
        causes = list(_mistakes(order.arguments, control.parameters, control.allows_undeclared, ""))
        if causes:
            raise ValueError(f"the order is rejected: {'; '.join(causes)}")
        given = set(order.arguments)
        for name, parameter in control.parameters.items():
            order.arguments[name] = _filled(order.arguments.get(name), parameter, scope)
        for name, value in order.arguments.items():
            if (
                name != FILE or not backstage.record_of(job).payload
            ):  # a stored payload's path changes from step to step
                job.set(name, value)
        order.memory.id = order.id
        order.memory.prepared = [
            name for name, each in control.parameters.items() if each.is_constant and name not in given
        ]
        order.save()

    def _if(self, order: Order, scope: OrderScope) -> None:
        for number, predicate in enumerate(self._control.predicates, 1):
            if predicate.holds(scope):
                order.job.send(f"then{number}")
                return

    def _try(self, order: Order, scope: OrderScope) -> None:
        order.memory.tries[self._site.position] = 1
        order.save()

    def _catch(self, order: Order, scope: OrderScope) -> None:
        order.memory.caught = order.job.error
        order.record("Caught", self._site, {})

    def _retry(self, order: Order, scope: OrderScope) -> None:
        site, memory, delays = self._site, order.memory, self._control.delays
        assert site.attempt
        tries = memory.tries.get(site.attempt, 1)
        if site.max_tries and tries >= site.max_tries:
            memory.tries[site.attempt] = 0  # so that an operator's retry starts the tries anew
            order.job.fail(f"{memory.caught} (in the last of {tries} tries)")
        elif tries and scope.step.attempt == 1 and delays and (delay := delays[min(tries, len(delays)) - 1]):
            order.job.retry(memory.caught or "", delay)
        else:
            memory.tries[site.attempt] = tries + 1
        order.save()

    def _fail(self, order: Order, scope: OrderScope) -> None:
        control = self._control
        message = control.expression and control.expression.text(scope)
        order.record("Failed", self._site, control.variables)
        order.job.fail(message or f"{control.place}: the order has reached {control.kind}")

    _finish = _fail  # a successful Finish is only a route

    def _sleep(self, order: Order, scope: OrderScope) -> None:
        assert self._control.expression
        if scope.step.attempt > 1:
            return
        text = self._control.expression.text(scope) or ""
        if not re.fullmatch(r"-?(\d+:){0,2}\d+(\.\d+)?", text):
            raise ValueError(f"Sleep needs seconds or hh:mm:ss, not '{text[:100]}'")
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
        if seconds > 0:
            order.job.retry(f"sleeping for {seconds:g} s", min(seconds, MAX_DELAY))

    def _fork(self, order: Order, scope: OrderScope) -> None:
        memory = order.memory
        if memory.branch and memory.branch.fork == self._site.position:
            self._end_branch(order, memory.branch, scope)
        elif memory.awaits:
            self._join(order, memory.awaits, scope.step)
        elif self._control.branches:
            self._split(order, scope.step.key + f"-{backstage.record_of(order.job).version}")

    def _split(self, order: Order, key: str) -> None:
        memory, job = order.memory, order.job
        own = memory.id, memory.branch
        for name in self._control.branches:
            memory.id, memory.branch = f"{order.id}|{name}", Branch(job.id, name, self._site.position, key)
            order.save()
            job.send(f"branch {name}")
        (memory.id, memory.branch), memory.awaits = own, key
        order.save()
        job.hold()

    def _end_branch(self, order: Order, branch: Branch, scope: OrderScope) -> None:
        """Results gather in a shared value, which outlasts a cancel and a retry of the waiting order."""
        job, step = order.job, scope.step
        wanted = {} if job.error else self._control.branches.get(branch.name, {})
        ended = step.get_shared(branch.key, {})
        try:
            ended[branch.name] = [job.error, {name: each.value(scope) for name, each in wanted.items()}]
            step.set_shared(branch.key, ended)
        except (ScriptError, ValueError) as error:  # it is the parent that fails, so that no branch goes past the join
            ended[branch.name] = [str(error), {}]
            step.set_shared(branch.key, ended)
        if ended.keys() >= self._control.branches.keys() and (parent := step.held_job(branch.parent)):
            parent.send("join")
        if backstage.record_of(job).payload:
            job.send("end")  # the branch may have changed its copy
        else:
            job.send_to_null()

    def _join(self, order: Order, key: str, step: Step) -> None:
        ended = step.get_shared(key, {})
        if not ended.keys() >= self._control.branches.keys():
            order.job.hold()
            return
        step.set_shared(key, None)
        order.memory.awaits = None
        errors = [f"branch '{name}' has failed: {ended[name][0]}" for name in self._control.branches if ended[name][0]]
        results = {name: value for branch in self._control.branches for name, value in ended[branch][1].items()}
        order.record("Failed" if errors else "Succeeded", self._site, {} if errors else results)
        if errors:
            order.job.fail("; ".join(errors))


def _mistakes(given: Mapping[str, Json], wanted: Mapping[str, Parameter], open: bool, within: str) -> Iterator[str]:
    for name in given:
        if name not in wanted and not open and within + name != FILE:
            yield f"'{within}{name}' is not declared{did_you_mean(name, wanted, list_all=False)}"
    for name, parameter in wanted.items():
        value, shown = given.get(name), within + name
        if value is None:
            yield from [f"'{shown}' is missing"] * (parameter.value is None)
        elif parameter.is_final:
            yield f"'{shown}' is final, and cannot be given"
        elif type(value) not in _TYPES.get(parameter.type, (type(value),)):
            advice = f"; as an option, write --var {name}:=JSON" if isinstance(value, str) and not within else ""
            yield f"'{shown}' must be a {parameter.type}, not {values.encode(value).decode()[:100]}{advice}"
        elif parameter.members:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield from _mistakes(item, parameter.members, False, f"{shown}.")
                else:
                    yield f"each element of '{shown}' must be an object"


def _filled(value: Json, parameter: Parameter, scope: OrderScope) -> Json:
    """With its defaults."""
    if value is None and parameter.value:
        value = parameter.value.value(scope)
        return text_of(value) if parameter.type == "String" else value
    if isinstance(value, list) and parameter.members:
        return [_filled(item, parameter, scope) for item in value]
    if isinstance(value, dict) and parameter.members:
        return {name: _filled(value.get(name), member, scope) for name, member in parameter.members.items()}
    return value
