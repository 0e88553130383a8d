from collections.abc import Callable

from stepwell.api import backstage
from stepwell.protocol import Level
from stepwell_plugins.jobscheduler.spec import LOG_LEVELS
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.variables import Scripted, text

_LEVELS: dict[int, Level] = {2: "error", 1: "warning", 0: "info"}


def _writer(level: str) -> Callable[[Log, object], None]:
    return lambda log, line="": log.log(LOG_LEVELS[level], line)  # type: ignore[misc]


def kept(name: str, default: object = "") -> property:
    """A setting that a script can read back, and that has no further effect."""
    return property(
        lambda owner: vars(owner).get(f"_{name}", default), lambda owner, value: setattr(owner, f"_{name}", value)
    )


class Mail(Scripted):
    """Stepwell sends no mail."""

    def __init__(self, log: Log) -> None:
        self._log = log

    to, cc, bcc, subject, body, smtp, queue_dir = map(kept, ("to", "cc", "bcc", "subject", "body", "smtp", "queue_dir"))

    def add_file(self, *_: object) -> None:
        pass

    add_header_field = add_file

    def dequeue(self) -> int:
        return 0

    def send(self) -> None:
        self._log.warn(f"the mail '{self.subject}' to {self.to} is not sent: Stepwell sends no mail")


setattr(Mail, "from", kept("from"))


class Log(Scripted):
    def __init__(self, session: Session, of_task: bool = False) -> None:
        self._session = session
        self._of_task = of_task
        self._mail = Mail(self)

    error, warn, info, debug = map(_writer, ("error", "warn", "info", "debug"))
    debug1, debug2, debug3, debug4, debug5, debug6, debug7, debug8, debug9 = (
        _writer(f"debug{n}") for n in range(1, 10)
    )
    mail_on_error, mail_on_warning, mail_on_success, mail_it = (kept(f"mail{n}", False) for n in range(4))
    mail_on_process = kept("mail_on_process", 0)

    def log(self, level: int, line: object) -> None:
        session, level = self._session, min(int(level), LOG_LEVELS["error"])
        if level >= session.log_level:
            session.environment.log(_LEVELS.get(level, "debug"), text(line))
        if level == LOG_LEVELS["error"]:
            session.last_error_line = text(line)
            if self._of_task:
                session.fail(f"SCHEDULER-140 the task logged an error: {text(line)}")

    def start_new_file(self) -> None:
        """Each step's log is apart from the others already."""

    def log_file(self, path: str) -> None:
        for line in self._session.step.read_text(text(path)).splitlines():
            self.info(line)

    @property
    def level(self) -> int:
        return self._session.log_level

    @level.setter
    def level(self, level: int) -> None:
        self._session.log_level = min(int(level), LOG_LEVELS["error"])

    @property
    def last_error_line(self) -> str:
        return self._session.last_error_line

    @property
    def filename(self) -> str:
        """Of a copy of the step's log so far."""
        step = self._session.step
        path = step.create_path_with_name("task.log")
        step.write_text(path, "".join(f"[{level}] {message}\n" for level, message in backstage.entries_of(step.logger)))
        return path

    @property
    def mail(self) -> Mail:
        return self._mail
