import os
import re
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from stepwell import names, reading, values
from stepwell.api.connection import Connection
from stepwell.api.context import Context
from stepwell.api.job import Job
from stepwell.api.job.fates import checked_delay
from stepwell.api.job.state import JobState
from stepwell.api.logger import Logger
from stepwell.api.outcome import Outcome
from stepwell.api.rare import Rare
from stepwell.errors import did_you_mean
from stepwell.protocol import (
    ATTACHMENT,
    MAX_MESSAGE_LENGTH,
    ElementSetup,
    Extras,
    Halt,
    JobRecord,
    Link,
    Submission,
)
from stepwell.values import Json

_decoded = lru_cache(maxsize=256)(values.decode_object)  # an element's `args` can be a large table


class Step:
    """One run of a script: its settings, its log and its way to the rest of the flow."""

    __slots__ = (
        "_aborted",
        "_context",
        "_element",
        "_error",
        "_extras",
        "_job",
        "_keeps_effects",
        "_logger",
        "_others",
        "_outcome",
        "_rarities",
        "_runs_programs",
        "_timer_interval",
        "_workspace",
    )

    def __init__(
        self, context: Context, element: ElementSetup, record: JobRecord | None, timer_interval: float
    ) -> None:
        self._context = context
        self._workspace = context.workspace
        self._element = element
        self._runs_programs = bool(context.setup.grants.exec or element.script.needs.exec)
        self._timer_interval = timer_interval
        self._job = None if record is None else Job(record, self)
        self._logger = Logger(context.mask, context.note)
        self._outcome = Outcome(self)
        self._others: list[Job] = []
        self._extras: Extras | None = None
        self._rarities: Rare | None = None
        self._aborted = self._keeps_effects = False
        self._error: str | None = None  # of a timer's step; a job holds its own

    @property
    def job(self) -> Job | None:
        """The job that this step runs for, or null in `tick`."""
        return self._job

    @property
    def logger(self) -> Logger:
        """The job's log."""
        return self._logger

    @property
    def outcome(self) -> Outcome:
        """How the step has gone so far."""
        return self._outcome

    @property
    def flow(self) -> str:
        """The flow's name."""
        return self._context.setup.flow

    @property
    def element(self) -> str:
        """The element's name."""
        return self._element.name

    @property
    def routes(self) -> list[str]:
        """The routes that lead away from the element."""
        return list(self._element.routes or ())

    @property
    def out_connections(self) -> list[Connection]:
        """The connections that lead away from the element."""
        rare = self._rare()
        if rare.connections is None:
            links = (Link("", "success"),) if self._element.routes is None else self._element.outgoing
            rare.connections = [Connection(link) for link in links]
        return list(rare.connections)

    @property
    def in_connections(self) -> list[Connection]:
        """The connections that lead to the element."""
        return [Connection(link) for link in self._element.incoming]

    @property
    def attempt(self) -> int:
        """1 on the job's first run at this element, then 2, and so on."""
        return self._job._record.attempt if self._job else 1

    @property
    def key(self) -> str:
        """Names this job's visit to this element. It stays the same across attempts: use it as an idempotency key."""
        visit = f"{self._job.id}-{self._job._record.visit}" if self._job else f"{self.flow}-{self.element}"
        return f"{self._context.setup.state_id}-{visit}"

    @property
    def now(self) -> datetime:
        """The time on the host's clock, in the flow's time zone."""
        return datetime.fromtimestamp(self._context.now(), ZoneInfo(self._context.setup.timezone))

    @property
    def arguments(self) -> dict[str, Json]:
        """A copy of the element's `args`."""
        return values.decode_object(self._element.arguments)

    def argument(self, name: str, default: Json = None) -> Json:
        """One of the element's `args`, or `default` if it is not given."""
        given = _decoded(self._element.arguments)
        return values.copy(given[name]) if name in given else default

    def expand(self, text: str, job: Job | None = None) -> str:
        """Put the values of variables such as `[Job.Name]` into a text, for this step's job or another."""
        from stepwell import variables

        return variables.expand(text, job or self._job, self)

    def secret(self, name: str) -> str:
        """One of the element's `secrets`. It is masked in the log and cannot be put into a variable."""
        secrets = self._context.setup.secrets
        if name not in secrets:
            raise LookupError(f"the element has no secret '{name}' under `secrets:`{did_you_mean(name, secrets)}")
        return secrets[name]

    def create_path_with_name(self, name: str, create_folder: bool = False) -> str:
        """A new temporary path that ends in `name`. What is not sent is deleted when the step ends."""
        return self._workspace.new_path(name, create_folder)

    def read_text(self, path: str, encoding: str | None = None) -> str:
        """A file's text: UTF-8 unless another encoding is given. Line ends stay as they are."""
        with self._workspace.open(path, "rb") as file:
            content = file.read()
        try:
            return reading.decode(content, encoding, "name its encoding")
        except reading.Unreadable as error:
            raise ValueError(f"line {error.line} of {os.path.basename(path)}: {error.cause}") from None

    def write_text(self, path: str, text: str, encoding: str | None = None) -> None:
        """Create or replace a file."""
        content = values.text(text, "a file's content").encode(encoding or "utf-8")
        with self._workspace.open(path, "wb") as file:
            file.write(content)

    def held_jobs(self) -> list[Job]:
        """The jobs that are held at this element, oldest first. This step may send or fail them."""
        return self._held_jobs("")

    def held_job(self, job_id: int) -> Job | None:
        """One of them, or null."""
        return next(iter(self._held_jobs(str(job_id))), None)

    def _held_jobs(self, key: str) -> list[Job]:
        known, records = self._rare().held, self._context.ask("held", key).jobs
        for record in records:
            if record.id not in known:
                known[record.id] = Job(record, self)
                self._others.append(known[record.id])
        return [known[record.id] for record in records]

    def create_job(self, name: str | None = None, origin: str | None = None) -> Job:
        """A job with no payload and no variables. It comes to be if this step sends it. Its trail names `origin`."""
        record = JobRecord(0, self.flow, self.element, name=names.check(os.fsencode(name)) if name else b"")
        self._others.append(job := Job(record, self))
        if origin:
            self._rare().origins[job] = self._message(origin)
        return job

    def submit(
        self, flow: str, variables: dict[str, Json] | None = None, element: str | None = None, seconds: float = 0
    ) -> None:
        """Start a job with no payload in a flow of this host, at `element` or its first, after `seconds`."""
        packed = values.pack(self._storable("variables", dict(variables or {})))
        element = None if element is None else self._message(element)
        self._open_extras().submissions.append(Submission(self._message(flow), element, packed, checked_delay(seconds)))

    def get_shared(self, key: str, default: Json = None) -> Json:
        """A value that all steps of the flow share, and that survives a restart."""
        written = self._extras.shared if self._extras else {}
        packed = written[key] if key in written else self._context.ask("shared", _checked_key(key)).value
        return default if packed is None else values.decode(packed)

    def set_shared(self, key: str, value: Json) -> None:
        """Set a shared value, or remove it with null. No other step's change can come between a read and this."""
        self.get_shared(key)  # waits for this step's turn
        self._open_extras().shared[key] = None if value is None else values.pack(self._storable(key, value))

    def count(self, key: str) -> int:
        """Add 1 to a shared value and return it, starting with 1. A failed step uses up no number."""
        number: int = self.get_shared(key, 0) + 1
        self.set_shared(key, number)
        return number

    def keep_effects(self) -> None:
        """Have this step's shared values and submissions stand even if it fails."""
        self._keeps_effects = True

    @property
    def timer_interval(self) -> float:
        """The seconds between two calls of `tick`. A change lasts until the host stops."""
        return self._timer_interval

    @timer_interval.setter
    def timer_interval(self, seconds: float) -> None:
        if not checked_delay(seconds):
            raise ValueError("a timer's interval must be longer than 0 seconds")
        self._timer_interval = self._open_extras().timer_interval = float(seconds)

    def halt(self, reason: str, seconds: float | None = None) -> None:
        """Stop the element for `seconds`, or until `stepwell resume`, when the fault is not the job's.

        The job stays in the queue, unless this step sends, holds or fails it.
        """
        self._open_extras().halt = Halt(self._message(reason), None if seconds is None else checked_delay(seconds))

    def _open_extras(self) -> Extras:
        if self._extras is None:
            self._extras = Extras()
        return self._extras

    def _rare(self) -> Rare:
        if self._rarities is None:
            self._rarities = Rare()
        return self._rarities

    def _jobs(self) -> list[Job]:
        return [self._job, *self._others] if self._job else self._others

    def _attachment_for(self, path: str) -> str:
        """The name that the file will have, or has, in the store."""
        folder, name = os.path.split(path)
        if name.startswith(ATTACHMENT) and folder == self._context.setup.payloads:
            return name
        extension = re.sub(r"\W", "", os.path.splitext(name)[1], flags=re.ASCII)[:10]
        return self._rare().attachments.setdefault(path, f"{ATTACHMENT}{os.urandom(12).hex()}.{extension}")

    def _remove_after_commit(self, path: str, job: JobState | None = None) -> None:
        """Have something in a write grant deleted once the step is committed, unless it, or this job, fails."""
        if self._context.setup.grants.write:
            self._rare().removals[self._workspace.resolve(path)] = job

    def _message(self, message: object) -> str:
        return self._context.mask(values.as_text(message or "failed"))[:MAX_MESSAGE_LENGTH]

    def _storable(self, name: str, value: object) -> Json:
        try:
            copy = values.plain(value)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot set '{name}': {error}") from None
        self._refuse_secrets(name, copy)
        return copy

    def _refuse_secrets(self, name: str, value: Json) -> None:
        if self._context.setup.secrets and self._context.mask(spelled := f"{name} {values.as_text(value)}") != spelled:
            raise ValueError(f"cannot set '{name}': it holds a secret, which would be stored")

    def _void_sends(self) -> None:
        """What stays of a failed step is its log, its job's variables, its failures and its say over the element.

        If only its job has failed, and will not run again, the outputs of other jobs stand too. None is discarded,
        though: its content may have been in an output that is now void.
        """
        own = self._job
        void_all = self._aborted or own is None or own._fate != "fail" or self.attempt <= self._element.retries
        for job in self._jobs():
            if job._error is not None or void_all or not job._sends or job is own:
                job._sends.clear()
                if job._error is None:
                    job._fate = None
        if self._extras and not (self._keeps_effects or any(job._sends for job in self._others)):
            self._extras.shared.clear()
            self._extras.submissions.clear()

    def _start_over(self) -> None:
        """Forget all that the step has done, but for its log."""
        for job in self._jobs():
            JobState.__init__(job, job._record, self)
        self._others.clear()
        self._extras = self._rarities = self._error = None
        self._aborted = self._keeps_effects = False
        self._workspace.forget_copies()

    def _forget_failure(self) -> None:
        self._error, self._aborted = None, True
        if self._job:
            self._job._error = self._job._delay = None
        self._void_sends()
        self._aborted = False
        self._workspace.forget_copies()
        self._rare().removals.clear()


def _checked_key(key: str) -> str:
    if len(values.text(key, "a key")) > MAX_MESSAGE_LENGTH:
        raise ValueError(f"a key may have {MAX_MESSAGE_LENGTH:,} characters at most")
    return key
