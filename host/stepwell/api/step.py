import os
from datetime import datetime
from zoneinfo import ZoneInfo

from stepwell import names, values
from stepwell.api.context import Context
from stepwell.api.job import Job, checked_delay
from stepwell.api.logger import Logger
from stepwell.api.outcome import Outcome
from stepwell.errors import did_you_mean
from stepwell.protocol import MAX_MESSAGE_LENGTH, ElementSetup, Extras, Halt, JobRecord, Submission, Ticket
from stepwell.values import Json


class Step:
    """One run of a script: its settings, its log and its way to the rest of the flow."""

    __slots__ = (
        "_context",
        "_element",
        "_error",
        "_extras",
        "_held",
        "_job",
        "_logger",
        "_others",
        "_outcome",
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
        self._held: list[Job] | None = None
        self._extras: Extras | None = None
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
        return self.arguments.get(name, default)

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
        with self._workspace.open(path, encoding=encoding or "utf-8-sig", newline="") as file:
            try:
                text: str = file.read()
            except UnicodeDecodeError as error:
                line = error.object.count(b"\n", 0, error.start) + 1
                cause = f"line {line} of {os.path.basename(path)} is not {error.encoding}; name the file's encoding"
                raise ValueError(cause) from None
        return text

    def write_text(self, path: str, text: str, encoding: str | None = None) -> None:
        """Create or replace a file."""
        content = values.text(text, "a file's content").encode(encoding or "utf-8")
        with self._workspace.open(path, "wb") as file:
            file.write(content)

    def held_jobs(self) -> list[Job]:
        """The jobs that are held at this element, oldest first. This step may send or fail them."""
        if self._held is None:
            self._held = [Job(record, self) for record in self._context.ask(None).jobs]
            self._others += self._held
        return list(self._held)

    def create_job(self, name: str | None = None) -> Job:
        """A job with no payload and no variables. It comes to be if this step sends it."""
        record = JobRecord(0, self.flow, self.element, name=names.check(os.fsencode(name)) if name else b"")
        self._others.append(job := Job(record, self))
        return job

    def submit(
        self, flow: str, variables: dict[str, Json] | None = None, element: str | None = None, seconds: float = 0
    ) -> None:
        """Start a job with no payload in a flow of this host, at `element` or its first, after `seconds`."""
        ticket = Ticket(values.pack(self._storable("variables", dict(variables or {}))), b"{}", 0)
        element = None if element is None else self._message(element)
        self._open_extras().submissions.append(
            Submission(self._message(flow), element, b"", ticket, checked_delay(seconds))
        )

    def get_shared(self, key: str, default: Json = None) -> Json:
        """A value that all steps of the flow share, and that survives a restart."""
        written = self._extras.shared if self._extras else {}
        packed = written[key] if key in written else self._context.ask(_checked_key(key)).value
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

    def _message(self, message: object) -> str:
        return self._context.mask(values.as_text(message or "failed"))[:MAX_MESSAGE_LENGTH]

    def _storable(self, name: str, value: object) -> Json:
        try:
            copy = values.plain(value)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot set '{name}': {error}") from None
        if self._context.setup.secrets and self._context.mask(spelled := values.as_text(copy)) != spelled:
            raise ValueError(f"cannot set '{name}': the value holds a secret, and would be stored")
        return copy

    def _void_sends(self) -> None:
        """What stays of a failed step is its log, its job's variables, its failures and its say over the element."""
        for job in (self._job, *self._others):
            if job is not None:
                job._sends.clear()
                if job._error is None:
                    job._fate = None
        if self._extras:
            self._extras.shared.clear()
            self._extras.submissions.clear()

    def _forget_failure(self) -> None:
        self._error = None
        if self._job:
            self._job._error = self._job._delay = None
        self._void_sends()
        self._workspace.forget_copies()


def _checked_key(key: str) -> str:
    if len(values.text(key, "a key")) > MAX_MESSAGE_LENGTH:
        raise ValueError(f"a key may have {MAX_MESSAGE_LENGTH:,} characters at most")
    return key
