"""What the loader tells a worker about a job, and what a worker asks of a chain."""

import posixpath
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from stepwell.errors import Place, did_you_mean
from stepwell.protocol import MAX_PRIORITY, Script, Source
from stepwell_plugins.jobscheduler.run_time import RunTime

Style = Literal["beans", "methods", "spidermonkey"]

JOB_HOOKS = tuple(f"spooler_{name}" for name in ("init", "open", "process", "close", "on_success", "on_error", "exit"))
MONITOR_HOOKS = tuple(f"spooler_{name}" for name in ("task_before", "process_before", "process_after", "task_after"))
CLOSING_HOOKS = {"spooler_close", "spooler_on_success", "spooler_on_error", "spooler_exit", "spooler_task_after"}
LOG_LEVELS = {"error": 2, "warn": 1, "info": 0, "debug": -1} | {f"debug{depth}": -depth for depth in range(1, 10)}
NEEDS_DATE_JS = "Date.today comes from date.js: <include> it, or add datejs@0.0.2 under `libraries:` or with --library"

ENTRANCE = "(start)"  # the elements that every flow has besides its nodes
COMMANDS = "(commands)"
COMMAND = "(command)"  # the variable that carries a Command there
ORDER_NOTE = "order"
FILE_PATH = "scheduler_file_path"


def route_to(state: str) -> str:
    """States are often called `success` and `error`, which as routes mean something else."""
    return f"to {state}"


class Joined(NamedTuple):
    """A script's own text and its includes, which make one program."""

    pieces: tuple[Source, ...]

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)

    def place(self, line: int) -> Place:
        starts = [1]
        for piece in self.pieces[:-1]:
            starts.append(starts[-1] + piece.text.count("\n") + 1)
        index = max(bisect_right(starts, line) - 1, 0)
        return Place(self.pieces[index].name, self.pieces[index].first_line + line - starts[index])


class Part(Struct):
    """A job's script, or one monitor."""

    loader: str  # "module:class" of its Code
    script: Script
    style: Style = "beans"
    libraries: int = 0  # how many of the script's sources come before its own
    keeps_state: bool = False  # it has globals, or hooks that mark the end of a task
    lasting: int | None = None  # if it can be run again for a new task: how many sources need not be


class Node(Struct):
    state: str
    job: str | None = None
    next_state: str | None = None
    error_state: str | None = None
    is_end: bool = False


class Chain(Struct):
    path: str  # with no leading slash, which makes it the flow's name too
    title: str
    nodes: list[Node]

    def node(self, state: str) -> Node:
        if found := next((node for node in self.nodes if node.state == state), None):
            return found
        advice = did_you_mean(state, (node.state for node in self.nodes))
        raise LookupError(f"SCHEDULER-149 job chain '{self.path}' has no state '{state}'{advice}")


class JobEntry(Struct):
    path: str
    title: str = ""
    takes_orders: bool = True
    flow: str | None = None  # one of the places where it runs
    element: str | None = None


class Settled(Struct):
    """What a worker knows of the live folder from its start. A change to any of it gives the flow new workers."""

    root: str = ""
    variables: dict[str, str] = {}
    chain: Chain | None = None  # the job's own


def look_up[Item](objects: Mapping[str, Item], kind: str, path: str, folder: str) -> Item:
    """From the root, as commands do, or else from the caller's folder."""
    for start in ("/", f"/{folder}"):
        if (key := posixpath.normpath(posixpath.join(start, path)).lstrip("/").lower()) in objects:
            return objects[key]
    raise LookupError(f"there is no usable {kind} '{path}'{did_you_mean(path, objects, list_all=False)}")


class NodeSpec(Struct):
    chain: str
    state: str
    on_error: str | None = None
    return_codes: list[tuple[int, int, str]] = []  # lowest, highest, state
    chain_parameters: dict[str, str] = {}
    parameters: dict[str, str] = {}
    outer_state: str | None = None  # in a nested chain
    outer_error_state: str | None = None


class JobSpec(Struct):
    entry: JobEntry
    parameters: dict[str, str] = {}
    environment: dict[str, str] = {}
    stop_on_error: bool = False
    tasks: int = 1
    idle_timeout: float = 5.0
    log_level: int = 0
    stderr_fails: bool = False
    ignored_signals: list[int] = []
    setback_delays: dict[int, float] = {}
    most_setbacks: int = 0
    error_delays: dict[int, float | None] = {}  # None: stop
    commands: list[tuple[list[str], str]] = []  # exit codes, XML
    run_time: RunTime | None = None  # only where the end of a period ends the task


class Spec(Struct):
    job: JobSpec
    body: Part
    monitors: Sequence[Part] = ()
    node: NodeSpec | None = None


class Command(Struct, omit_defaults=True):
    """None leaves a thing as it is."""

    action: Literal["add_order", "modify_order", "remove_order", "stop", "unstop"] = "add_order"
    id: str | None = None  # of the order, or the element to stop
    parameters: dict[str, str] = {}
    title: str | None = None
    state: str | None = None
    end_state: str | None = None
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] | None = None
    at: Annotated[float, Meta(ge=0, le=1e11)] | None = None
    suspended: bool | None = None
    payload: str | None = None
    xml_payload: str | None = None
    replace: bool = True
    ends_setback: bool = False
    resets: bool = False


class SeenFile(Struct):
    """The file of an order, as its steps have found and left it."""

    path: str
    fingerprint: str  # empty if there was none
    was_changed: bool = False  # during a step that could write to it


class Standing(Struct, omit_defaults=True):
    """What an order carries besides its parameters, in a note of its job."""

    id: str | None = None
    title: str = ""
    state_text: str = ""
    start: str | None = None  # the state at which it is to enter the chain
    end_state: str = ""
    suspended: bool = False  # it is to be held where it arrives
    setbacks: int = 0
    payload: str | None = None
    xml_payload: str | None = None
    file: SeenFile | None = None
    is_prepared: bool = False  # it has what its order file gives it
