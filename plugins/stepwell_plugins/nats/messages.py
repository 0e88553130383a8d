"""What travels through NATS. Each side decodes it by these types, and trusts nothing that they do not prove."""

import os
from importlib.metadata import version
from typing import Annotated, Literal

from msgspec import Meta, Struct, msgpack

from stepwell.protocol import (
    MAX_LOG_ENTRIES,
    Answer,
    Batch,
    ElementSetup,
    Glance,
    Loaded,
    LogEntry,
    Message,
    Query,
    Results,
    Tidy,
)
from stepwell_sandbox.policy import Grants, Limits

VERSION = version("stepwell")
MAX_FILES = 500_000
MAX_NAME = 100

Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Name = Annotated[str, Meta(max_length=MAX_NAME)]
Count = Annotated[int, Meta(ge=0, le=1 << 62)]

encode = msgpack.Encoder().encode


def new_id() -> str:
    return os.urandom(16).hex()


def decode[Kind](data: bytes, kind: type[Kind]) -> Kind | None:
    try:
        return msgpack.decode(data, type=kind)
    except ValueError, RecursionError:
        return None


class Offer(Struct):
    """A host has work for one more worker. It is all that the queue holds: no job, script or secret."""

    id: Id
    host: Id
    state: Id
    contract: Id


class Knock(Struct):
    """A worker has taken an offer from the queue. The host replies whether it still stands."""

    offer: Id
    worker: Id
    name: Name
    version: Name
    line: Id
    is_warm: bool  # it has the contract's scripts loaded


class RollCall(Struct):
    """A host has started, so any earlier one of its state folder is dead."""

    host: Id
    state: Id


class Presence(Struct):
    worker: Id
    name: Name
    pool: Name
    slots: Count  # none: it is leaving
    busy: Count
    version: Name
    since: Annotated[float, Meta(ge=0, le=1e11)]


class Frame(Struct, array_like=True):
    line: Id
    sender: Id
    kind: Literal["part", "last", "beat", "bye", "echo"]
    number: Count = 0
    body: bytes = b""


class Contract(Struct, tag=True):
    """All that a worker must know of an element. The files that its scripts need follow."""

    flow: str
    state_id: str
    element: ElementSetup
    grants: Grants
    limits: Limits
    workdir: str | None
    timezone: str
    users: tuple[str, ...] | None
    secrets: dict[str, str]
    env: dict[str, str]
    path_map: dict[str, str]
    clock_shift: float
    code: dict[str, bytes]  # for each path on the host, its name among those files
    references: tuple[str, ...] = ()  # folders whose files jobs refer to


class Hired(Struct, tag=True):
    loaded: Loaded
    sees_references: bool  # or else a copy of such a file must travel with its job


class Progress(Struct, tag=True):
    """Which step of the batch runs, and the start of its log."""

    position: Annotated[int, Meta(ge=-1, le=1 << 20)]
    log: Annotated[list[LogEntry], Meta(max_length=MAX_LOG_ENTRIES)]


class Ended(Struct, tag=True):
    """A worker's last word. The cause completes "The worker ..."."""

    cause: Message
    progress: Progress | None = None


class Packing(Struct, tag=True):
    """The step has stopped running, and a parcel follows."""


class Entry(Struct, array_like=True, gc=False):
    path: bytes
    kind: Literal["file", "folder", "link", "other"]
    mode: Annotated[int, Meta(ge=0, le=0o777)] = 0o700
    modified: Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)] = 0  # in nanoseconds
    size: Count = 0
    digest: Annotated[bytes, Meta(max_length=32)] = b""


class Parcel(Struct, tag=True):
    """Announces files, each after its folder. The other side asks for the content that it lacks."""

    entries: Annotated[list[Entry], Meta(max_length=MAX_FILES)]


class Span(Struct, array_like=True, gc=False):
    entry: Count
    start: Count
    size: Count


class Want(Struct, tag=True):
    spans: Annotated[list[Span], Meta(max_length=MAX_FILES)]


class Piece(Struct, tag=True):
    data: bytes | None = None  # the spans, end to end; with none, they are in the object store
    gone: list[Count] = []  # entries that have been removed since the parcel
    trouble: Message | None = None


class Got(Struct, tag=True):
    pass


Transfer = Parcel | Want | Piece | Got
Reply = Results | Query | Glance | Tidy
Spoken = Contract | Hired | Progress | Ended | Packing | Transfer | Batch | Answer | Reply
