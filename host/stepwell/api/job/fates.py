import os

from stepwell import names, values
from stepwell.api.job.state import JobState, PendingSend
from stepwell.api.logger import filled_in, level_of
from stepwell.api.workspace import Sent
from stepwell.errors import did_you_mean
from stepwell.protocol import MAX_DELAY, MAX_SENDS
from stepwell.values import Json

PROCESS_RETRY_SECONDS = 60.0


class Fates(JobState):
    """What becomes of the job."""

    __slots__ = ()

    def send(self, route: str | None = None, path: str | None = None, name: str | None = None) -> None:
        """Send the payload, or the file or folder at `path`, along a route (by default `success`).

        Each call makes one output, with the variables as they are at the call.
        """
        if self._is_settled("send"):
            return
        route = "success" if route is None else values.text(route, "a route")
        routes = self._step._element.routes
        if routes and route != "success" and route not in routes:
            raise ValueError(f"element '{self._step.element}' has no route '{route}'{did_you_mean(route, routes)}")
        self._queue(PendingSend(route, self._ticket(), *self._output(path, name)))
        self._fate = self._fate or "move"

    def fail(self, message: str, extra: Json = None) -> None:
        """Fail the job. The script goes on, but no send of this job takes effect. `extra` replaces `%1`."""
        if not self._is_settled("fail"):
            self._fate, self._error, self._delay = "fail", self._step._message(filled_in(message, extra)), None

    def retry(self, message: str, seconds: float = 0) -> None:
        """Give up this attempt and run again after `seconds`, whatever the element's `retry` says."""
        if not self._is_settled("retry"):
            self._delay = checked_delay(seconds)
            self._fate, self._error = "retry", self._step._message(message)

    def fail_and_retry(self, message: str, extra: Json = None) -> None:
        """Run again if this is the first attempt, and otherwise fail the job."""
        (self.retry if self._record.attempt == 1 else self.fail)(filled_in(message, extra))

    def fail_retry(self, message: str, extra: Json = None) -> None:
        """The same as `fail_and_retry`."""
        self.fail_and_retry(message, extra)

    def fail_process(self, message: str, extra: Json = None) -> None:
        """Blame the element rather than the job: it halts for a minute, and the job stays in its queue."""
        if not self._is_settled("fail_process"):
            self._error, self._delay = self._step._message(filled_in(message, extra)), None
            self._fate = "stay"
            self._step.halt(self._error, PROCESS_RETRY_SECONDS)

    def hold(self, seconds: float | None = None) -> None:
        """Keep the job at this element until another step sends it, an operator retries it or `seconds` pass."""
        if not self._is_settled("hold"):
            self._fate, self._delay = "hold", None if seconds is None else checked_delay(seconds)

    def set_auto_complete(self, flag: bool) -> None:
        """With false, the job is held at this element even if this step sends outputs for it."""
        self._require_live()
        unfinished = self._step._rare().unfinished
        (unfinished.discard if flag else unfinished.add)(self)

    def log(self, kind: int, message: Json, extra: Json = None) -> None:
        """Log by number: -1 debug, 1 info, 2 warning, 3 error. `extra` replaces `%1`."""
        self._require_live()
        self._step.logger._add(level_of(kind), filled_in(message, extra))

    def _is_settled(self, call: str) -> bool:
        self._require_live()
        if self._error is not None:
            self._step.logger.warn(f"{call} is ignored, because the job has failed")
        return self._error is not None

    def _queue(self, send: PendingSend) -> None:
        if len(self._sends) >= MAX_SENDS:
            raise ValueError(f"a step may send {MAX_SENDS:,} outputs at most")
        self._sends.append(send)

    def _output(
        self, path: str | None, name: str | None, strip_prefix: bool = False
    ) -> tuple[Sent | None, bytes | None]:
        """The content and name of a send. None stands for the job's own."""
        workspace, output = self._step._workspace, None
        if embedded := self._embedded:
            embedded.finish_writing()
        if path and (path := workspace.resolve(path)) not in (self._original_path(), self._current_path()):
            output = workspace.note_sent(path)
            strip_prefix |= not name and workspace.is_payload(path)
            name = name or path
        elif workspace.has_copies and (changed := workspace.copy_of(self._original_path())):
            output = workspace.note_sent(changed)
            if self not in (rare := self._step._rare()).sent_changed:  # earlier sends were from before the change
                rare.sent_changed.add(self)
                self._sends[:] = [send._replace(output=send.output or "stored") for send in self._sends]
        if not name:
            return output, None
        last = os.fsencode(name).rstrip(b"/").rpartition(b"/")[2]
        if strip_prefix:
            last = names.without_prefix(last.rpartition(b"\\")[2])
        context = self._step._context
        if context.setup.secrets and context.mask(shown := names.readable(last)) != shown:
            raise ValueError("the output's name holds a secret, which would be stored")
        return output, names.check(names.with_bytes_of(self._record.name, last))


def checked_delay(seconds: float) -> float:
    if not 0 <= seconds <= MAX_DELAY:
        raise ValueError(f"a delay must lie between 0 seconds and 100 years, not {seconds}")
    return float(seconds)
