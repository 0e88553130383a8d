from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepwell.api.connection import Connection
    from stepwell.api.job import Job
    from stepwell.api.job.state import JobState
    from stepwell.api.workspace import Sent
    from stepwell.metadata.dataset import Dataset


@dataclass
class Rare:
    """The state of a step that most steps never need, and so do not pay for."""

    held: dict[int, Job] = field(default_factory=dict)
    unfinished: set[JobState] = field(default_factory=set)  # auto-completion is off
    misdirected: set[JobState] = field(default_factory=set)  # a send did nothing, so they must not go on unasked
    taken: dict[str, JobState] = field(default_factory=dict)  # paths given to a send, with the job that sent
    sent_changed: set[JobState] = field(default_factory=set)
    logs: dict[tuple[JobState, str], tuple[Sent, str]] = field(default_factory=dict)  # by level, with the model
    datasets: dict[str, Dataset] = field(default_factory=dict)  # by attachment
    attachments: dict[str, str] = field(default_factory=dict)  # the new ones, by the path of their content
    embedded: dict[JobState, Dataset] = field(default_factory=dict)
    fonts: dict[JobState, list[str]] = field(default_factory=dict)
    finishers: list[Callable[[], object]] = field(default_factory=list)  # called when the script has ended
    removals: dict[str, JobState | None] = field(default_factory=dict)  # with the job that must not have failed
    origins: dict[JobState, str] = field(default_factory=dict)
    connections: list[Connection] | None = None
