"""The elements through which orders enter a flow, are changed, and leave it."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from stepwell import names, values
from stepwell.flow.model import Behaviour, Flow
from stepwell.protocol import JobRecord
from stepwell.reading.patterns import Bounded
from stepwell.store.transaction import Transaction
from stepwell_plugins.jobscheduler.live.standing import apply, keep, standing_of
from stepwell_plugins.jobscheduler.spec import COMMAND, ENTRANCE, FILE_PATH, Command, Standing, route_to

if TYPE_CHECKING:
    from stepwell.engine.port import Port

_WAIT_FOR_STEP = 0.2


class End(Behaviour):
    stays_inside = True

    def summary(self, flow: Flow) -> str:
        return "end"


class Gate(Behaviour):
    """Where orders wait for room in a nested chain."""

    stays_inside = True


class FileSource(NamedTuple):
    folder: str
    pattern: Bounded
    state: str | None


class Entrance(Behaviour):
    """Gives an order what its file or its source has for it, and sends it to its first state."""

    stays_inside = True

    def __init__(self, permanent: Mapping[str, Command], sources: Sequence[FileSource]) -> None:
        self._permanent = permanent
        self._sources = sources

    def summary(self, flow: Flow) -> str:
        return "new orders"

    async def handle(self, jobs: list[JobRecord], port: Port) -> None:
        def admit(changes: Transaction) -> None:
            for job in jobs:
                if not port.is_cancelled(job):
                    self._admit(changes, job, port)

        await port.commit(admit)

    def _admit(self, changes: Transaction, job: JobRecord, port: Port) -> None:
        if job.reference:
            self._prepare_file_order(job, os.fsdecode(job.reference))
        elif (standing := standing_of(job)).id is None and not job.payload:
            standing.id = names.readable(job.name) or None
            keep(job, standing)
        if (order := self._permanent.get((standing := standing_of(job)).id or "")) and not standing.is_prepared:
            self._prepare_permanent_order(changes, job, port, order)
        standing = standing_of(job)
        start, suspended, standing.start, standing.suspended = standing.start, standing.suspended, None, False
        keep(job, standing)
        if start is not None and route_to(start) not in port.element.routes:
            _fail(changes, job, f"SCHEDULER-149 the chain has no state '{start}'")
            return
        port.send(changes, job, "success" if start is None else route_to(start))
        if suspended:
            _suspend(changes, job)

    def _prepare_file_order(self, job: JobRecord, path: str) -> None:
        folder, name = os.path.split(path)
        states = (each.state for each in self._sources if each.folder == folder and each.pattern.search(name))
        path = names.readable(os.fsencode(path))
        apply(job, Command(id=path, parameters={FILE_PATH: path}, state=next(states, None)))

    def _prepare_permanent_order(self, changes: Transaction, job: JobRecord, port: Port, order: Command) -> None:
        """The file's settings, then what commands have changed since the last run, then what this start brings."""
        key = _pending_key(port, order.id or "")
        stored = changes.database.shared(port.flow.name, key)
        own, variables = standing_of(job), values.decode_object(job.variables)
        job.variables, priority = b"{}", job.priority
        apply(job, msgspec.structs.replace(order, suspended=order.suspended and stored is None))
        apply(job, msgspec.json.decode(stored or b"{}", type=Command))
        given = {name.lower() for name in variables}
        defaults = {
            name: value for name, value in values.decode_object(job.variables).items() if name.lower() not in given
        }
        job.variables, job.priority = values.encode(defaults | variables), priority or job.priority
        keep(
            job,
            msgspec.convert(
                {**msgspec.to_builtins(standing_of(job)), **msgspec.to_builtins(own), "is_prepared": True}, Standing
            ),
        )
        if stored != b"{}":
            changes.share(port.flow.name, key, b"{}")


class Commands(Behaviour):
    """A command arrives as a job. `add_order` turns that job into the order; the others end it."""

    stays_inside = True

    def __init__(self, permanent: Mapping[str, Command]) -> None:
        self._permanent = permanent

    def summary(self, flow: Flow) -> str:
        return "commands from scripts"

    async def handle(self, jobs: list[JobRecord], port: Port) -> None:
        def carry_out(changes: Transaction) -> None:
            desk = _Desk(changes, port, self._permanent)
            for job in jobs:
                if not port.is_cancelled(job):
                    desk.carry_out(job)

        await port.commit(carry_out)


class _Desk:
    """Within one commit."""

    def __init__(self, changes: Transaction, port: Port, permanent: Mapping[str, Command]) -> None:
        self._changes = changes
        self._port = port
        self._permanent = permanent
        self._under_way: dict[str | None, JobRecord] | None = None

    def carry_out(self, job: JobRecord) -> None:
        changes, port = self._changes, self._port
        try:
            command = msgspec.convert(values.decode_object(job.variables).get(COMMAND), Command)
            if command.state is not None and route_to(command.state) not in port.element.routes:
                raise ValueError(f"SCHEDULER-149 the chain has no state '{command.state}'")
            if command.action in ("stop", "unstop"):
                self._set_stopped(command)
            elif (order := self._find(command.id)) and port.is_taken(order.id):
                job.due, job.visit = changes.now + _WAIT_FOR_STEP, 1  # which marks it as under way
                changes.save(job)
                return
            elif self._for_order(job, command, order):
                return
        except ValueError as error:
            _fail(changes, job, str(error))
        else:
            port.finish(changes, job, "success", f"{command.action} {command.id}")

    def _set_stopped(self, command: Command) -> None:
        if command.id is None or command.id not in self._port.flow.elements:
            raise ValueError(f"there is no element '{command.id}'")
        reason = "a command has stopped the job" if command.action == "stop" else None
        self._port.set_halted(self._changes, self._port.flow.name, command.id, reason)

    def _find(self, order_id: str | None) -> JobRecord | None:
        if order_id is None:
            return None
        if self._under_way is None:
            self._under_way = {_id_of(job): job for job in self._changes.database.unfinished(self._port.flow.name)}
        order = self._under_way.get(order_id)
        return order if order and order.status not in ("done", "failed") else None

    def _for_order(self, job: JobRecord, command: Command, order: JobRecord | None) -> bool:
        """Return whether the job has become an order."""
        if command.action == "add_order":
            if order and not command.replace:
                raise ValueError(f"SCHEDULER-186 the order '{command.id}' is in the chain already")
            if order:
                self._remove(order, f"replaced by job {job.id}")
        elif order and command.action == "remove_order":
            self._remove(order, f"removed by job {job.id}")
            return False
        elif order:
            self._modify(order, command)
            return False
        elif command.id not in self._permanent or command.action == "remove_order":
            raise ValueError(f"no order '{command.id}' is under way in the chain")
        elif command.at is None:
            self._remember(command)
            return False
        job.variables, job.visit = b"{}", 0
        apply(job, command)
        standing = standing_of(job)
        standing.is_prepared = command.action == "add_order"
        keep(job, standing)
        if command.id is not None and self._under_way is not None:
            job.name = command.id.rpartition("/")[2].encode()
            self._under_way[command.id] = job
        self._port.flow.elements[ENTRANCE].admit(job, self._changes.now, self._wait_for(command))
        self._changes.record(job, self._port.element.name, "success", detail=command.action)
        return True

    def _wait_for(self, command: Command) -> float:
        return max((command.at or 0) - self._changes.now, 0)

    def _remember(self, command: Command) -> None:
        """For the next run of a permanent order."""
        flow, key = self._port.flow.name, _pending_key(self._port, command.id or "")
        stored = self._changes.database.shared(flow, key)
        first = {"suspended": self._permanent[command.id or ""].suspended}
        earlier: dict[str, Any] = {} if command.resets else values.decode_object(stored) if stored else first
        parameters = {**earlier.get("parameters", {}), **command.parameters}
        self._changes.share(
            flow, key, values.encode({**earlier, **msgspec.to_builtins(command), "parameters": parameters})
        )

    def _remove(self, order: JobRecord, why: str) -> None:
        if order.payload:
            _fail(self._changes, order, why)
        else:
            order.status, order.due = "done", None
            self._changes.record(order, order.element, "cancelled", detail=why)

    def _modify(self, order: JobRecord, command: Command) -> None:
        has_started, was_held = order.element != ENTRANCE, order.status == "held"
        if has_started:
            apply(order, msgspec.structs.replace(command, state=None, suspended=None))
        else:
            apply(order, command)
        if has_started and (command.state is not None or command.resets):
            standing = standing_of(order)
            standing.setbacks = 0
            keep(order, standing)
            self._port.send(self._changes, order, "success" if command.state is None else route_to(command.state))
        if command.at is not None or command.ends_setback:
            order.due = self._changes.now + wait if (wait := self._wait_for(command)) else None
        if has_started and (command.suspended or (was_held and command.suspended is None and not command.resets)):
            order.status, order.due = "held", None
        elif was_held:
            order.status = "waiting"
        self._changes.record(order, order.element, "modified")


def _id_of(job: JobRecord) -> str:
    """An order that has been given no id goes by its job's."""
    waiting_as = os.fsdecode(job.reference or job.name) if job.element == ENTRANCE and not job.payload else None
    return standing_of(job).id or waiting_as or str(job.id)


def _pending_key(port: Port, order_id: str) -> str:
    return f"order {port.flow.name},{order_id}"


def _suspend(changes: Transaction, job: JobRecord) -> None:
    job.status, job.due = "held", None
    changes.record(job, job.element, "held", detail="the order is suspended until `stepwell retry`")


def _fail(changes: Transaction, job: JobRecord, error: str) -> None:
    job.status, job.due, job.error = "failed", None, error
    changes.record(job, job.element, "failed", detail=error)
