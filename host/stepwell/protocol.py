"""What host and worker say to each other. The host trusts none of what it hears."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, structs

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

LEVELS = ("success", "warning", "error")
ATTACHMENT = "attachment-"  # starts the name of a stored file that jobs have besides their payloads
_ATTACHMENT = rf"{ATTACHMENT}[0-9a-f]{{24}}\.[0-9A-Za-z_]{{0,10}}"

SHORTEST_LOAD_SECONDS = 10.0  # a step's timeout may be too short to load its script in
BATCH_SECONDS = 0.02  # a worker starts no further step of a batch after this long

Status = Literal["waiting", "running", "held", "done", "failed"]
Level = Literal["debug", "info", "warning", "error"]
Question = Literal["held", "shared", "family", "trail"]
LinkType = Literal["plain", "move", "data", "log", "data_with_log", "filter", "folder_filter"]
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
    family: int | None = None  # None: named by its own id
    attachments: str = ""  # their names, between spaces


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
    locks: tuple[str, ...] = ()  # added to the element's
    waits: bool = False  # a job that it neither sends nor fails is held, and arrives again after a restart
    connection_types: tuple[LinkType, ...] = ()  # those that it is declared for; by default, any
    uses_data_folder: bool = False  # a writable folder that all such scripts of a host share
    sharing: str = ""  # scripts share a worker only if this is equal


class Link(Struct, frozen=True):
    """One connection between two elements. `plain` is a route of `to:`, which serves as move or as data."""

    element: str  # at the other end
    route: str
    type: LinkType = "plain"
    name: str = ""
    levels: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    exclude_folders: tuple[str, ...] = ()
    otherwise: bool = False  # takes what no other filter does
    dataset: str = "Log"
    arguments: bytes = b"{}"

    @property
    def routes(self) -> tuple[str, ...]:
        """Those that lead over it."""
        return (self.route,) if self.type == "log" else (self.route, *self.levels)


class Synonym(NamedTuple):
    """Another name that all scripts may use for a group of bracket variables, or for a prefix in an XPath."""

    kind: Literal["group", "prefix"]
    name: str
    meaning: str


class ElementSetup(Struct):
    name: str
    script: Script
    monitors: tuple[Script, ...]
    arguments: bytes
    routes: tuple[str, ...] | None  # None: every route is open
    timeout: float | None
    outgoing: tuple[Link, ...] = ()
    incoming: tuple[Link, ...] = ()
    retries: int = 0
    synonyms: tuple[Synonym, ...] = ()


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
    users: tuple[str, ...] | None = None
    data_folder: str | None = None
    withheld: Grants | None = None  # in a rehearsal, what the user has granted

    @property
    def rehearsal(self) -> bool:
        return self.withheld is not None


class Batch(Struct, tag=True):
    element: str
    jobs: list[JobRecord]  # none: the timer has fired
    clock_shift: float
    timer_interval: float
    more_waiting: bool = False  # behind this batch; known for serial scripts only
    may_read_on: bool = False  # whether it may go on after a step has read shared values; see reads.py


class Ticket(Struct, array_like=True, gc=False):
    variables: JsonObject
    notes: JsonObject = b"{}"
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] = 0
    arrival: Annotated[float, Meta(ge=-1e12, le=1e12)] = 0.0  # 0: now
    family: Annotated[int, Meta(ge=1, le=1 << 53)] | None = None
    attachments: str = ""

    @classmethod
    def of(cls, job: JobRecord) -> Ticket:
        return cls(job.variables, job.notes, job.priority, job.arrival, job.family, job.attachments)

    def applied_to(self, job: JobRecord) -> JobRecord:
        return structs.replace(job, **structs.asdict(self))


class Send(Struct, array_like=True, gc=False):
    route: Message
    ticket: Ticket
    output: int | None = None  # an entry in the worker's output folder; None is the payload as stored
    name: Annotated[bytes, Meta(max_length=MAX_NAME_BYTES)] | None = None
    target: Message | None = None  # one of the route's elements; by default, all


class Effect(Struct, array_like=True, gc=False):
    """What becomes of one job. `move` with no sends ends it; `keep` leaves it held as it was, `stay` in the queue."""

    job: int | None  # None: the step made this job
    fate: Literal["move", "hold", "keep", "stay", "retry", "fail"]
    ticket: Ticket
    sends: Annotated[list[Send], Meta(max_length=MAX_SENDS)] = []
    output: int | None = None  # the changed payload of a held job
    error: Message | None = None
    delay: Seconds | None = None
    origin: Message | None = None  # of a job that the step made


class Submission(Struct, array_like=True):
    flow: Message
    element: Message | None
    variables: JsonObject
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
    attachments: dict[Annotated[str, Meta(pattern=rf"\A{_ATTACHMENT}\Z")], int] = {}  # new ones, with their outputs
    assumed: Message | None = None  # why a rehearsal took the step as a success without seeing it through
    tidies: bool = False  # it has files to delete once it is committed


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
    has_run: bool = False
    has_tick: bool = False
    serial: bool = False
    home: Message = ""  # serial scripts with the same run on one worker
    error: Message | None = None


class Ready(Struct, tag=True):
    elements: dict[str, Loaded]


class Results(Struct, tag=True):
    """For the first steps of the batch, in order. The host queues the other jobs again."""

    steps: list[StepResult]
    worn_out: bool = False  # the worker's state is suspect, so it should get no more work


class Query(Struct, tag=True):
    """Asks about shared state, which the batch then has to itself until its commit."""

    finished: list[StepResult]  # to be committed before the answer is looked up
    kind: Question
    key: Message


class Glance(Struct, tag=True):
    """Asks how things stand just now. The step takes no turn, so the answer may be out of date at once."""

    kind: Literal["shared", "facts", "count"]
    key: Message  # of the shared value or the flows' facts, or the flow whose jobs under way are counted
    element: Message | None = None  # to count at this one alone


class Happening(Struct, array_like=True):
    """A line of a job's trail."""

    time: float
    element: str
    module: str
    outcome: str
    detail: str
    target: str
    link_type: str


class Answer(Struct, tag=True):
    value: bytes | None = None
    jobs: list[JobRecord] = []
    happenings: list[Happening] = []


class Tidy(Struct, tag=True):
    """Tells the worker that its last step is committed. It answers in kind, once it has deleted that step's files."""

    trouble: Message | None = None


def is_attachment(name: str) -> bool:
    return bool(re.fullmatch(_ATTACHMENT, name))
