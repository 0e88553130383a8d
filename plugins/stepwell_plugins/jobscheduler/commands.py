"""Turns XML commands into what is sent to a flow."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from stepwell.errors import ConfigurationError
from stepwell_plugins.jobscheduler import schema, times
from stepwell_plugins.jobscheduler.catalog import Catalog
from stepwell_plugins.jobscheduler.markup import Tag, boolean, number, one_of
from stepwell_plugins.jobscheduler.plans import read_plan
from stepwell_plugins.jobscheduler.run_time import Holidays, RunTime
from stepwell_plugins.jobscheduler.spec import Command, look_up

NAMES = ("add_order", "order", "modify_order", "remove_order", "start_job", "modify_job", "commands")
_JOB_COMMANDS = one_of("stop", "unstop", "start", "wake")


class CommandReader:
    def __init__(
        self, catalog: Catalog, folder: str, now: datetime, copyable: Callable[[str], Mapping[str, str]]
    ) -> None:
        """`copyable` gives the parameters of the "task" or the "order"."""
        self._catalog = catalog
        self._folder = folder
        self._now = now
        self._copyable = copyable

    def read(self, tag: Tag) -> list[tuple[str, Command]]:
        """Each command with its flow. Raise ConfigurationError."""
        if tag.name not in NAMES:
            tag.fail(f"the command <{tag.name}> is not supported; there are: {', '.join(NAMES)}")
        if errors := [problem for problem in schema.problems(tag) if not problem.warning]:
            raise ConfigurationError(*errors)
        return list(self._commands(tag))

    def _commands(self, tag: Tag) -> Iterator[tuple[str, Command]]:
        try:
            if tag.name == "commands":
                for each in tag:
                    yield from self._commands(each)
            else:
                yield self._for_job(tag) if tag.name.endswith("_job") else self._for_order(tag)
        except LookupError as error:
            tag.fail(str(error))

    def _for_order(self, tag: Tag) -> tuple[str, Command]:
        chain = look_up(self._catalog.chains, "job chain", tag.need("job_chain"), self._folder)
        command = read_order(tag, self._parameters(tag))
        command.at = self._start(tag)
        for state in filter(None, (command.state, command.end_state)):
            chain.node(state)
        if tag.name in ("modify_order", "remove_order"):
            command.action = "modify_order" if tag.name == "modify_order" else "remove_order"
            command.id = tag.need("order")
            command.ends_setback = tag.read("setback", boolean) is False
            command.resets = bool(tag.read("action", one_of("reset")))
        return chain.path, command

    def _for_job(self, tag: Tag) -> tuple[str, Command]:
        job = look_up(self._catalog.jobs, "job", tag.need("job"), self._folder)
        action = tag.require("cmd", _JOB_COMMANDS) if tag.name == "modify_job" else "start"
        if job.flow is None or (job.takes_orders and action in ("start", "wake")):
            tag.fail(f"job '{job.path}' runs for orders only" + ", and no usable chain has it" * (job.flow is None))
        if action in ("stop", "unstop"):
            return job.flow, Command("stop" if action == "stop" else "unstop", job.element)
        if not tag.flag("force", True) or tag.get("at") == "period":
            tag.fail("a start that waits for the job's period is not supported")
        after = tag.read("after", times.duration)
        at = self._now.timestamp() + after if after else self._start(tag)
        return job.flow, Command(parameters=self._parameters(tag), title=tag.get("name"), at=at)

    def _start(self, tag: Tag) -> float | None:
        if tag.get("at") or not (given := tag.one("run_time")):
            return tag.read("at", lambda text: times.start_time(text, self._now))
        run_time, now = RunTime(read_plan(given, Holidays()), str(self._now.tzinfo)), self._now.timestamp()
        if given.get("schedule") or given.get("time_zone") or any(each.repeat for each in run_time.all_periods()):
            given.fail("in a command, <run_time> may name one start only; write an order file for more")
        if (start := run_time.next_after(now)) and run_time.next_after(start):
            given.fail("in a command, <run_time> may name one start only; write an order file for more")
        return start

    def _parameters(self, tag: Tag) -> dict[str, str]:
        found: dict[str, str] = {}
        for each in (
            child for holder in (tag, *tag.all("payload")) for group in holder.all("params") for child in group
        ):
            if each.name == "copy_params":
                found |= self._copyable(each.require("from", one_of("task", "order")))
            elif each.name == "param":
                found[each.need("name")] = each.get("value") or ""
            else:
                each.fail("<include> is not supported in a command")
        return found


def read_order(tag: Tag, parameters: dict[str, str]) -> Command:
    """What an order file and the commands for orders have in common."""
    payload = tag.one("xml_payload")
    return Command(
        id=tag.get("id"),
        parameters=parameters,
        title=tag.get("title"),
        state=tag.get("state"),
        end_state=tag.get("end_state"),
        priority=tag.read("priority", number(-(2**31) + 1)),
        suspended=tag.read("suspended", boolean),
        xml_payload="".join(each.xml for each in payload) if payload else None,
        replace=tag.flag("replace", True),
    )
