"""What host and worker say to each other. The host trusts none of what it hears."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from stepwell_sandbox.policy import Grants

MAX_VARIABLES_BYTES = 8 << 20
MAX_VALUE_DEPTH = 100
MAX_LOG_BYTES = 1 << 20
MAX_LOG_ENTRIES = 10_000
MAX_MESSAGE_LENGTH = 10_000
MAX_SENDS = 100_000
MAX_NAME_BYTES = 255
MAX_DELAY = 100 * 365 * 86400.0
MAX_PRIORITY = 2**31 - 1

BATCH_SECONDS = 0.02  # a worker starts no further step of a batch after this long

Status = Literal["waiting", "running", "held", "done", "failed"]
Level = Literal["debug", "info", "warning", "error"]
Entry = Literal["run", "before", "after", "tick"]
Message = Annotated[str, Meta(max_length=MAX_MESSAGE_LENGTH)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_DELAY)]
JsonObject = Annotated[bytes, Meta(max_length=MAX_VARIABLES_BYTES)]


class JobRecord(Struct, array_like=True, gc=False):
    """A job as it is stored, and as a worker gets it. The fields are the columns of the `jobs` table."""

    id: int
    flow: str
    element: str
    status: Status = "waiting"
    name: bytes = b""  # as the file system has it, which need not be UTF-8
    payload: str | None = None  # an entry in the flow's payload folder
    reference: bytes | None = None  # a path outside the store, which the job does not own
    variables: bytes = b"{}"
    notes: bytes = b"{}"  # what travels with the job besides its variables
    priority: int = 0
    arrival: float = 0.0
    due: float | None = None
    attempt: int = 1  # at this element
    visit: int = 0  # counts the moves between elements
    version: int = 0  # counts the changes, and numbers the trail
    error: str | None = None
    parent: int | None = None
    updated: float = 0.0


class Source(NamedTuple):
    name: str  # what errors call it
    text: str
    first_line: int = 1  # where the text starts in that file


class Script(Struct, frozen=True):
    """A snapshot of a script, made in the host and loaded in a worker."""

    runtime: str
    loader: str  # "module:function", called in the worker with this script and the worker's Environment
    name: str
    sources: tuple[Source, ...] = ()  # libraries first, the script itself last
    options: dict[str, Any] = {}  # for the loader
    needs: Grants = Grants()  # of the runtime, not of the user; they give no reach outside the sandbox
    files: tuple[str, ...] = ()  # the user's code on disk, which no write grant may cover
    rerun: bool = False  # the default for the element's `rerun`
    sharing: str = ""  # scripts share a worker only if this is equal


class ElementSetup(Struct):
    name: str
    script: Script
    monitors: tuple[Script, ...]
    arguments: bytes
    routes: tuple[str, ...] | None  # None: every route is open
    timeout: float | None


class Setup(Struct, tag=True):
    flow: str
    state_id: str
    elements: list[ElementSetup]
    grants: Grants  # the user's
    payloads: str
    scratch: str
    workdir: str | None
    memory: int
    timezone: str
    secrets: dict[str, str]
    path_map: dict[str, str]
    clock_shift: float


class Batch(Struct, tag=True):
    element: str
    jobs: list[JobRecord]  # none: the timer has fired
    clock_shift: float
    timer_interval: float


class Ticket(Struct, array_like=True, gc=False):
    variables: JsonObject
    notes: JsonObject
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)]


class Send(Struct, array_like=True, gc=False):
    route: Message
    ticket: Ticket
    output: int | None = None  # an entry in the worker's output folder; None is the payload as stored
    name: Annotated[bytes, Meta(max_length=MAX_NAME_BYTES)] | None = None


class Effect(Struct, array_like=True, gc=False):
    """What becomes of one job. `move` with no sends ends it; `stay` leaves it in the queue."""

    job: int | None  # None: the step made this job
    fate: Literal["move", "hold", "stay", "retry", "fail"]
    ticket: Ticket
    sends: Annotated[list[Send], Meta(max_length=MAX_SENDS)] = []
    output: int | None = None  # the changed payload of a held job
    error: Message | None = None
    delay: Seconds | None = None


class Submission(Struct, array_like=True):
    flow: Message
    element: Message | None
    name: Annotated[bytes, Meta(max_length=MAX_NAME_BYTES)]
    ticket: Ticket
    delay: Seconds


class Halt(Struct, array_like=True):
    reason: Message
    seconds: Seconds | None


class Extras(Struct):
    """What few steps do."""

    shared: dict[Message, JsonObject | None] = {}
    submissions: Annotated[list[Submission], Meta(max_length=MAX_SENDS)] = []
    timer_interval: Annotated[float, Meta(gt=0, le=MAX_DELAY)] | None = None
    halt: Halt | None = None


class LogEntry(NamedTuple):
    level: Level
    message: Annotated[str, Meta(max_length=MAX_LOG_BYTES)]


class StepResult(Struct, array_like=True, gc=False):
    effects: Annotated[list[Effect], Meta(max_length=MAX_SENDS)]  # the step's own job first
    log: Annotated[list[LogEntry], Meta(max_length=MAX_LOG_ENTRIES + 1)]
    seconds: Seconds
    skipped: bool = False
    error: Message | None = None
    extras: Extras | None = None


class Loaded(Struct):
    has_tick: bool = False
    serial: bool = False
    error: Message | None = None


class Ready(Struct, tag=True):
    elements: dict[str, Loaded]


class Results(Struct, tag=True):
    """For the first steps of the batch, in order. The host queues the other jobs again."""

    steps: list[StepResult]
    worn_out: bool = False  # the worker's state is suspect, so it should get no more work


class Query(Struct, tag=True):
    """Asks for the element's held jobs, or for a shared value. It ends the batch with the step that asks."""

    finished: list[StepResult]  # to be committed before the answer is looked up
    key: Message | None


class Answer(Struct, tag=True):
    value: bytes | None = None
    jobs: list[JobRecord] = []
