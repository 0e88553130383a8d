"""What every loader makes, and all that the engine knows of a flow."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from stepwell.errors import Place, Problem
from stepwell.protocol import JobRecord, Source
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
    timer_interval: float = DEFAULT_TIMER_INTERVAL
    env: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None  # by default, the step's scratch folder
    path_map: Mapping[str, str] = field(default_factory=dict)


class Arrival(NamedTuple):
    name: bytes = b""
    file: str | None = None  # synced, in the state folder, under a path that is never used again
    reference: bytes | None = None
    variables: bytes = b"{}"


class NextPoll(NamedTuple):
    time: float
    expects_jobs: bool = False  # something is on its way, so the host is not idle
    can_wait: bool = False  # only a look at the outside world, for which a virtual clock need not stop


class Behaviour:
    """An element's work that runs in the host. As it stands, it passes jobs on, or ends them if there is no route.

    An OSError or StepwellError from a method is reported, and the method is called again after a pause.
    """

    batch_size = 512
    references: tuple[str, ...] = ()  # folders whose files its jobs refer to, which the flow's scripts may read

    def check(self, flow: "Flow") -> Iterable[str]:
        """What is wrong with this element in that flow. Touch nothing."""
        return ()

    async def start(self, port: "Port") -> None:
        """Make ready what the flow's workers must find in place. Called once, before they start."""

    async def poll(self, port: "Port") -> NextPoll | None:
        """Look for new jobs. Called at the start, at the time that it returns, and after `port.wake`."""
        return None

    async def handle(self, jobs: list[JobRecord], port: "Port") -> None:
        """Deal with jobs that have arrived. Those that it leaves as they are come again."""
        await port.pass_on(jobs)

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
    open_routes: bool = False  # any route ends the job and keeps its payload, as `try` wants it
    retry: Retry = field(default_factory=Retry)
    locks: tuple[LockUse, ...] = ()
    guards: tuple[Region, ...] = ()  # it is their entrance, outside them, and runs a job only when they have room
    parallel: int | None = None


@dataclass(frozen=True)
class Flow:
    name: str
    place: Place
    folder: Path
    timezone: str
    elements: Mapping[str, Element]  # submitted jobs start at the first
    on_failure: str | None = None
    files: tuple[Path, ...] = ()  # what it was loaded from, which no write grant may cover

    @property
    def first(self) -> str:
        return next(iter(self.elements))

    @property
    def behaviours(self) -> dict[str, Behaviour]:
        return {name: each.work for name, each in self.elements.items() if isinstance(each.work, Behaviour)}

    @property
    def references(self) -> tuple[str, ...]:
        return tuple(folder for behaviour in self.behaviours.values() for folder in behaviour.references)


@dataclass(frozen=True)
class Project:
    """What a path on the command line holds. A flow with errors is left out, and does not stop the others."""

    flows: tuple[Flow, ...]
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Overrides:
    """What the command line adds to every flow."""

    grants: Grants = field(default_factory=Grants)
    path_map: Mapping[str, str] = field(default_factory=dict)
    confined: bool = True
