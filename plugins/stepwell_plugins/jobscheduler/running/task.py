"""The order in which a task calls its hooks, and what their results mean."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from stepwell.errors import ScriptError
from stepwell.worker import StepTimeout
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import CLOSING_HOOKS
from stepwell_plugins.jobscheduler.spooler.session import Session


@dataclass
class Result:
    ok: bool | None  # None: an error has left the step with no result
    cause: str | None = None


class Task:
    def __init__(self, session: Session, body: Code | None, monitors: Sequence[Code]) -> None:
        self.session = session
        self.running: Code | None = None
        self.started = self.last_used = session.environment.now()
        self.has_begun = False
        self._body = body
        self._monitors = monitors
        self._started: list[Code] = []
        self._reached: set[str] = set()
        self.has_closing_hooks = False

    def begin(self) -> str | None:
        """Return the hook that has said no, if one has. Raise ScriptError."""
        self.has_begun = True
        for monitor in self._monitors:
            self._start(monitor)
            if self._call(monitor, "spooler_task_before") is False:
                return "spooler_task_before"
        if self._body:
            self._start(self._body)
            for hook in ("spooler_init", "spooler_open"):
                self._reached.add(hook)
                if self._call(self._body, hook) is False:
                    return hook
        return None

    def before(self) -> bool:
        """Raise ScriptError."""
        return all(self._call(monitor, "spooler_process_before") is not False for monitor in self._monitors)

    def process(self) -> Result:
        assert self._body
        try:
            result = self._call(self._body, "spooler_process")
        except ScriptError as error:
            if self.session.environment.assumed:
                return Result(self.session.order is not None)
            self.session.fail(str(error))
            return Result(False if self._monitors else None, str(error))
        if result is None:
            return Result(self.session.order is not None)
        return Result(result, None if result else f"{self._body.part.script.name}: {self._body.why_false}")

    def after(self, result: Result) -> Result:
        """Raise ScriptError."""
        for monitor in reversed(self._monitors):
            if (verdict := self._call(monitor, "spooler_process_after", bool(result.ok))) is not None:
                cause = result.cause or f"{monitor.part.script.name}: spooler_process_after returned false"
                result = Result(verdict, None if verdict else cause)
        return result

    def end(self) -> None:
        session = self.session
        if "spooler_open" in self._reached:
            self._call_closing("spooler_close")
            self._call_closing("spooler_on_error" if session.error else "spooler_on_success")
        if "spooler_init" in self._reached:
            self._call_closing("spooler_exit")
        if session.error and not session.exit_code:
            session.exit_code = 1
        for monitor in reversed(self._monitors):
            try:
                if monitor in self._started:
                    self._call(monitor, "spooler_task_after")
            except ScriptError as error:
                session.environment.log("warning", error)

    def abandon(self) -> None:
        """The host stops between two orders. The closing hooks can still finish their files, but no step is left."""
        self.session.order = None
        with suppress(OSError, EOFError):
            self.end()

    def _call_closing(self, hook: str) -> None:
        assert self._body
        try:
            self._call(self._body, hook)
        except ScriptError as error:
            self.session.fail(str(error))

    def _start(self, code: Code) -> None:
        if code not in self._started:  # a script may be its own monitor
            self._turn_of(code, code.start, self.session)
            self._started.append(code)
            self.has_closing_hooks |= not CLOSING_HOOKS.isdisjoint(code.hooks)

    def _call(self, code: Code, hook: str, *arguments: bool) -> bool | None:
        return self._turn_of(code, code.call, hook, *arguments) if hook in code.hooks else None

    def _turn_of[Outcome](self, code: Code, action: Callable[..., Outcome], *arguments: object) -> Outcome:
        self.running = code
        try:
            return action(*arguments)
        finally:
            self.running = None
            if self.session.environment.is_overdue():  # whatever the script has made of the interruption
                raise StepTimeout


def finish_subprocesses(session: Session) -> None:
    while session.subprocesses:
        if error := session.subprocesses.pop()._finish():
            session.fail(error)
