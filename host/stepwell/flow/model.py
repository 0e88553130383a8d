"""What every loader makes, and all that the engine knows of a flow."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from stepwell.errors import Place, Problem
from stepwell.protocol import LEVELS, JobRecord, Link, Source
from stepwell_sandbox.policy import Grants, Limits

if TYPE_CHECKING:
    from stepwell.engine.port import Port

DEFAULT_TIMEOUT = 600.0
DEFAULT_TIMER_INTERVAL = 300.0


@dataclass(frozen=True)
class ScriptRequest:
    """Names a script. Its runtime reads it when a host starts."""

    target: str  # a file relative to `folder`, or a class name
    folder: Path
    place: Place  # where it was asked for
    libraries: tuple[str, ...] = ()
    classpath: tuple[str, ...] = ()
    runtime: str | None = None  # by default, the first that accepts the request
    options: Mapping[str, Any] = field(default_factory=dict)  # for that runtime
    source: Source | None = None  # the script's text, if it has no file of its own

    @property
    def path(self) -> Path:
        return self.folder / self.target


class Secret(NamedTuple):
    """Where a secret comes from. Its value is read when a host starts."""

    env: str | None = None
    file: Path | None = None


@dataclass(frozen=True)
class ScriptWork:
    """An element's work that runs in the sandbox."""

    script: ScriptRequest
    monitors: tuple[ScriptRequest, ...] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    grants: Grants = field(default_factory=Grants)
    limits: Limits = field(default_factory=Limits)
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    timeout: float | None = DEFAULT_TIMEOUT
    rerun: bool | None = None  # None: as the script's dialect has it
    arrive_again: bool | None = None  # whether held jobs run again when a host starts; None: as the dialect has it
    timer_interval: float = DEFAULT_TIMER_INTERVAL
    env: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None  # by default, the step's scratch folder
    path_map: Mapping[str, str] = field(default_factory=dict)
    pool: str | None = None  # of workers on other machines


class Arrival(NamedTuple):
    name: bytes = b""
    file: str | None = None  # synced, in the state folder, under a path that is never used again
    reference: bytes | None = None
    variables: bytes = b"{}"
    origin: str | None = None


class NextPoll(NamedTuple):
    time: float
    expects_jobs: bool = False  # something is on its way, so the host is not idle
    can_wait: bool = False  # only a look at the outside world, for which a virtual clock need not stop


class Behaviour:
    """An element's work that runs in the host. As it stands, it passes jobs on, or ends them if there is no route.

    An OSError or StepwellError from a method is reported, and the method is called again after a pause.
    """

    batch_size = 512
    stays_inside = False  # it touches nothing but the state, so a rehearsal may run it
    folders: tuple[str, ...] = ()  # that it reads or writes, each from `grants.resolve`
    references: tuple[str, ...] = ()  # folders whose files its jobs refer to, which the flow's scripts may read

    def summary(self, flow: Flow) -> str:
        """What it does, in a few words for an operator."""
        return ""

    def next_start(self, after: float) -> float | None:
        """When it will next make a job, if that is known. Called from any thread, running or not."""
        return None

    def check(self, flow: Flow) -> Iterable[str]:
        """What is wrong with this element in that flow. Touch nothing."""
        return ()

    def would_take(self, path: str) -> bool:
        """Whether what lies at this real path, beneath one of its `folders`, would go into a job."""
        return False

    def succeed(self, former: Behaviour) -> None:
        """It is about to replace this one of the flow's former version, which still runs. It may yet be refused."""

    async def start(self, port: Port) -> None:
        """Called before all else. If it has `references`, that is before the flow's workers start."""

    async def poll(self, port: Port) -> NextPoll | None:
        """Look for new jobs. Called at the start, at the time that it returns, and after `port.wake`."""
        return None

    async def handle(self, jobs: list[JobRecord], port: Port) -> None:
        """Deal with jobs that have arrived. Those that it leaves as they are come again."""
        await port.pass_on(jobs)

    def left(self, jobs: list[JobRecord], port: Port) -> None:
        """Jobs of the flow have just ended or failed, at whichever element."""

    def close(self) -> None:
        """The host is stopping."""


class Retry(NamedTuple):
    times: int = 0  # runs after the first
    delay: float = 0.0


class LockUse(NamedTuple):
    """A step holds `weight` of the lock's `capacity`. Locks are known by name across the flows of a host."""

    name: str
    weight: int = 1
    capacity: int = 1


class Region(NamedTuple):
    """Elements at which each job that has neither ended nor failed holds a lock."""

    lock: LockUse
    elements: tuple[str, ...]


@dataclass(frozen=True)
class Element:
    name: str
    place: Place
    work: ScriptWork | Behaviour
    routes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    links: tuple[Link, ...] = ()  # more about some of the routes' connections
    open_routes: bool = False  # any route ends the job and keeps its payload, as `try` wants it
    retry: Retry = field(default_factory=Retry)
    locks: tuple[LockUse, ...] = ()
    guards: tuple[Region, ...] = ()  # it is their entrance, outside them, and runs a job only when they have room
    parallel: int | None = None
    delay: float = 0.0  # that a job waits after it has arrived
    holds: bool = False  # a job that arrives is held until an operator retries it
    hours: Callable[[float], float] | None = None  # given the time, when it may next start a job
    group: str | None = None  # the elements of a group halt and resume together, across flows
    lacks: tuple[Problem, ...] = ()  # files that it waits for: it does nothing, and its jobs stay where they are

    def admit(self, job: JobRecord, now: float, delay: float = 0) -> None:
        job.element, job.status, job.attempt = self.name, "held" if self.holds else "waiting", 1
        delay = max(delay, self.delay)
        job.due = now + delay if delay and not self.holds else None

    @property
    def on_error(self) -> tuple[str, ...]:
        """Where a failed job goes. A connection that also carries good data is not for that."""
        mixed = {
            link.element for link in self.links if link.type != "log" and link.levels[1:] and "error" in link.levels
        }
        return tuple(target for target in self.routes.get("error", ()) if target not in mixed)

    @property
    def outgoing(self) -> tuple[Link, ...]:
        described = {(route, link.element) for link in self.links for route in link.routes}
        plain = (
            Link(target, route, "data" if route == "warning" else "plain", levels=(route,))
            if route in LEVELS
            else Link(target, route, "move", name=route)
            for route, targets in self.routes.items()
            for target in targets
            if (route, target) not in described and route != "skipped"
        )
        return (*plain, *self.links)

    def harmless(self) -> Element:
        """For a rehearsal or a test: a behaviour that would touch the world only passes its jobs on."""
        if isinstance(self.work, ScriptWork) or self.work.stays_inside:
            return self
        stand_in = Behaviour()
        stand_in.references = self.work.references
        return replace(self, work=stand_in, open_routes=True)


@dataclass(eq=False)
class Origin:
    """A folder that many flows were loaded from. They share this one object, which a reload keeps up to date."""

    files: tuple[str, ...]  # all that were read or looked for, which no write grant may cover
    listing: Callable[[], Iterable[str]]  # those that a new load would start from


@dataclass(frozen=True)
class Flow:
    name: str
    place: Place
    folder: Path
    timezone: str
    elements: Mapping[str, Element]  # submitted jobs start at the first
    on_failure: str | None = None
    files: tuple[Path, ...] = ()  # what it was loaded from, which no write grant may cover
    users: tuple[str, ...] | None = None
    scope: str | None = None  # flows of one scope have their shared values in common; by default, its name
    orders: Mapping[str, str] = field(default_factory=dict)  # named starts, with the element that takes each
    blockers: tuple[Problem, ...] = ()  # it takes jobs and can be rehearsed, but does not run
    symlinks: Mapping[str, str] = field(default_factory=dict)  # that loading followed, with the path that each led to
    origin: Origin | None = None
    version: str = ""  # with an origin: it differs whenever a change to the origin's files concerns this flow
    facts: Mapping[str, tuple[bytes, ...]] = field(default_factory=dict)  # JSON, for the scripts of its scope

    @property
    def lacks(self) -> tuple[Problem, ...]:
        return tuple(dict.fromkeys(problem for element in self.elements.values() for problem in element.lacks))

    @property
    def shared_scope(self) -> str:
        return self.scope or self.name

    def halt_key(self, element: str) -> tuple[str, str]:
        group = self.elements[element].group
        return (self.name, element) if group is None else ("", group)

    def shorten(self, path: str) -> str:
        """Relative to the flow's folder, if it lies there."""
        return path.removeprefix(f"{self.folder.resolve()}/")

    @property
    def first(self) -> str:
        return next(iter(self.elements))

    @property
    def behaviours(self) -> dict[str, Behaviour]:
        return {name: each.work for name, each in self.elements.items() if isinstance(each.work, Behaviour)}

    def check(self) -> list[Problem]:
        """For its loader: what its behaviours find wrong with their place in it."""
        causes = ((name, cause) for name, behaviour in self.behaviours.items() for cause in behaviour.check(self))
        return [Problem(self.elements[name].place, cause) for name, cause in causes]

    @property
    def references(self) -> tuple[str, ...]:
        return tuple(folder for behaviour in self.behaviours.values() for folder in behaviour.references)


class Want(NamedTuple):
    """A sign that a script needs a grant."""

    place: Place
    kind: Literal["read", "write", "exec", "net"]
    target: str = ""


@dataclass(frozen=True)
class Project:
    """What a path on the command line holds. A flow with errors is left out, and does not stop the others."""

    flows: tuple[Flow, ...]
    problems: tuple[Problem, ...] = ()
    wants: tuple[Want, ...] = ()
    left_out: frozenset[str] | None = None  # the names of the flows with errors, if the loader can tell


@dataclass(frozen=True)
class Overrides:
    """What the command line adds to every flow."""

    grants: Grants = field(default_factory=Grants)
    path_map: Mapping[str, str] = field(default_factory=dict)
    confined: bool = True
    rehearsal: bool = False  # write grants become read grants, and exec and net are dropped
    symlinks: Mapping[str, str] = field(default_factory=dict)  # as in a Flow
