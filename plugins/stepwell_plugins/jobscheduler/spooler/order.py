"""Orders, and the chains that they go through."""

import posixpath
from datetime import datetime

from stepwell.api import backstage
from stepwell.api.job import Job
from stepwell.errors import did_you_mean
from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.spec import ORDER_NOTE, Chain, Command, Node, Standing
from stepwell_plugins.jobscheduler.spooler.job import SchedulerJob, job_at
from stepwell_plugins.jobscheduler.spooler.log import Log
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.variables import Scripted, VariableSet, checked, text

NEXT = "next"  # in a native flow, the state that skips the element


def _carried(name: str) -> property:
    return property(
        lambda order: getattr(order._standing, name), lambda order, value: setattr(order._standing, name, text(value))
    )


class Order(Scripted):
    """The order that is being processed, if it has a job, or else a new one."""

    def __init__(self, session: Session, job: Job | None = None) -> None:
        self._session = session
        self._job = job
        self._params = VariableSet()
        self._standing = Standing()
        self._priority = 0
        self._at: float | None = None
        self._assigned_state: str | None = None
        self._is_set_back = False
        self._is_removed = False
        self._displaced: dict[str, str | None] = {}  # by the node's own parameters, for this step
        self._load()

    def _load(self) -> None:
        if job := self._job:
            self._params._load(backstage.variables_of(job))
            self._standing = backstage.read_note(job, ORDER_NOTE, Standing)
            self._priority = job.priority

    def _store(self) -> None:
        if job := self._job:
            if job.priority != self._priority:
                job.priority = self._priority
            backstage.write_note(job, ORDER_NOTE, self._standing)
            store_changes(self._params, job)

    def _parameters_here(self) -> dict[str, str]:
        """`STATE/name` is `name` at that state, and nothing at the others."""
        everything, prefix = self._params._as_dict(), f"{self.state}/".lower()
        own = {name[len(prefix) :]: value for name, value in everything.items() if name.lower().startswith(prefix)}
        return {name: value for name, value in everything.items() if "/" not in name} | own

    def _as_command(self, replace: bool) -> Command:
        standing = self._standing
        return Command(
            id=standing.id,
            parameters=self._params._as_dict(),
            title=standing.title,
            state=self._assigned_state,
            end_state=standing.end_state,
            priority=self._priority,
            at=self._at,
            suspended=standing.suspended,
            payload=standing.payload,
            xml_payload=standing.xml_payload,
            replace=replace,
        )

    title, state_text, xml_payload = map(_carried, ("title", "state_text", "xml_payload"))

    @property
    def id(self) -> str:
        return self._standing.id or (str(self._job.id) if self._job else "")

    @id.setter
    def id(self, value: object) -> None:
        if self._job:
            raise ValueError("an order that is in a job chain keeps its id")
        self._standing.id = text(value)

    @property
    def history_id(self) -> str:
        return str(self._job.id if self._job else "")

    @property
    def params(self) -> VariableSet:
        return self._params

    @params.setter
    def params(self, given: VariableSet) -> None:
        self._params._entries = dict(checked(given)._entries)

    @property
    def payload(self) -> VariableSet | str:
        return self._params if self._standing.payload is None else self._standing.payload

    @payload.setter
    def payload(self, given: object) -> None:
        if isinstance(given, VariableSet):
            self.params, self._standing.payload = given, None
        else:
            self._standing.payload = text(given)

    def payload_is_type(self, name: str) -> bool:
        return self._standing.payload is None and name.lower().endswith("variable_set")

    @property
    def state(self) -> str:
        if self._assigned_state is not None or not self._job:
            return self._assigned_state or ""
        return self._session.node.state if self._session.node else self._session.step.element

    @state.setter
    def state(self, value: object) -> None:
        self._assigned_state = self._known(text(value))
        self._standing.setbacks, self._is_set_back = 0, False

    @property
    def end_state(self) -> str:
        return self._standing.end_state

    @end_state.setter
    def end_state(self, value: object) -> None:
        self._standing.end_state = text(value) and self._known(text(value))

    def _known(self, state: str) -> str:
        session = self._session
        if self._job and session.node:
            session.catalog.chains[session.node.chain.lower()].node(state)
        elif self._job and (routes := session.step.routes) and state not in (NEXT, "success", *routes):
            raise LookupError(f"element '{session.step.element}' has no route '{state}'{did_you_mean(state, routes)}")
        return state

    @property
    def priority(self) -> int:
        return self._priority

    @priority.setter
    def priority(self, value: int) -> None:
        self._priority = int(value)

    @property
    def suspended(self) -> bool:
        return self._standing.suspended

    @suspended.setter
    def suspended(self, value: bool) -> None:
        self._standing.suspended = bool(value)

    @property
    def at(self) -> str:
        return f"{datetime.fromtimestamp(self._at):%Y-%m-%d %H:%M:%S}" if self._at else ""

    @at.setter
    def at(self, when: object) -> None:
        if self._job:
            raise ValueError("SCHEDULER-217 the start time of an order cannot be set while it is processed")
        self._at = when.timestamp() if isinstance(when, datetime) else times.start_time(text(when), self._session.now)

    def setback(self) -> None:
        if self._assigned_state is not None or not self._job:
            raise ValueError("SCHEDULER-188 an order that has been moved cannot be set back")
        if not self._session.node:
            raise ValueError("setback() works in a live folder only; in a native flow, fail and use `retry:`")
        self._standing.setbacks += not self._is_set_back
        self._is_set_back = True

    @property
    def setback_count(self) -> int:
        return self._standing.setbacks if self._session.node else self._session.step.attempt - 1

    def remove_from_job_chain(self) -> None:
        self._is_removed = True

    @property
    def last_error(self) -> str:
        return (self._job and self._job.error) or ""

    @property
    def log(self) -> Log:
        return Log(self._session)

    @property
    def job_chain(self) -> JobChain | None:
        session, step = self._session, self._session.step
        if not self._job:
            return None
        if session.node:
            return JobChain(session, session.catalog.chains[session.node.chain.lower()])
        own = Node(step.element, step.element, NEXT, "error" if "error" in step.routes else None)
        return JobChain(session, Chain(step.flow, "", [own, *(Node(route) for route in (NEXT, *step.routes))]))

    @property
    def job_chain_node(self) -> JobChainNode | None:
        return chain.node(self.state) if (chain := self.job_chain) else None

    @property
    def xml(self) -> str:
        from lxml import etree

        chain = self.job_chain
        root = etree.Element("order", id=self.id, state=self.state, title=self.title, priority=str(self._priority))
        root.set("job_chain", chain.path if chain else "")
        params = etree.SubElement(etree.SubElement(root, "payload"), "params")
        for name, value in self._params._as_dict().items():
            etree.SubElement(params, "param", name=name, value=value)
        return etree.tostring(root, encoding="unicode")


def store_changes(variables: VariableSet, job: Job) -> None:
    for name, value in variables._changes().items():
        if value is None:
            job.unset(name)
        else:
            job.set(name, value)


class JobChain(Scripted):
    def __init__(self, session: Session, chain: Chain) -> None:
        self._session = session
        self._chain = chain

    @property
    def name(self) -> str:
        return posixpath.basename(self._chain.path)

    @property
    def path(self) -> str:
        return f"/{self._chain.path}"

    @property
    def title(self) -> str:
        return self._chain.title

    @property
    def states(self) -> list[str]:
        return [node.state for node in self._chain.nodes]

    @property
    def order_count(self) -> int:
        return self._session.count_orders(self._chain.path)

    def node(self, state: object) -> JobChainNode:
        return JobChainNode(self, self._chain.node(text(state)))

    def add_order(self, order: Order) -> None:
        self._add(order, replace=False)

    def add_or_replace_order(self, order: Order) -> None:
        self._add(order, replace=True)

    def _add(self, order: Order, replace: bool) -> None:
        if not isinstance(order, Order) or order._job:
            raise TypeError("expected a new order, as spooler.create_order() makes one")
        command = order._as_command(replace)
        for state in filter(None, (command.state, command.end_state)):
            if not self._session.surroundings.is_native:
                self._chain.node(state)
        self._session.send(self._chain.path, command)


class JobChainNode(Scripted):
    def __init__(self, chain: JobChain, node: Node) -> None:
        self._chain = chain
        self._node = node

    @property
    def state(self) -> str:
        return self._node.state

    @property
    def next_state(self) -> str:
        return self._node.next_state or ""

    @property
    def error_state(self) -> str:
        return self._node.error_state or ""

    @property
    def next_node(self) -> JobChainNode | None:
        return self._chain.node(self.next_state) if self.next_state else None

    @property
    def error_node(self) -> JobChainNode | None:
        return self._chain.node(self.error_state) if self.error_state else None

    @property
    def job(self) -> SchedulerJob | None:
        return job_at(self._chain._session, f"/{self._node.job}") if self._node.job else None
