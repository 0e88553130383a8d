"""Runs one step: the monitors, the script, and the clock that limits them."""

import gc
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stepwell.api.effects import conclude
from stepwell.api.logger import Logger
from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import (
    MAX_MESSAGE_LENGTH,
    SHORTEST_LOAD_SECONDS,
    ElementSetup,
    Entry,
    JobRecord,
    Loaded,
    LogEntry,
    Script,
    StepResult,
)
from stepwell.worker.environment import Environment
from stepwell.worker.program import Program, StepTimeout, load_program
from stepwell.worker.upkeep import Upkeep
from stepwell_sandbox.children import adopt_orphans, end_children

_INTERRUPT_AGAIN = 0.05
_HEAVY_SECONDS = 0.005  # a quicker step cannot have left much behind


class Runner:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._programs: dict[str, list[Program]] = {}  # the monitors, then the script
        self._load_logs: dict[str, list[LogEntry]] = {}
        self._running: Program | None = None
        self._loading = False
        self._timed_out = False
        self._last_seconds = 0.0
        self._upkeep = Upkeep(gc.collect)
        adopt_orphans()
        signal.signal(signal.SIGALRM, self._on_alarm)

    def load(self, element: ElementSetup) -> Loaded:
        environment = self._environment
        environment.logger = Logger(environment.mask, environment.note)
        try:
            self._start_clock(element.timeout and max(element.timeout, SHORTEST_LOAD_SECONDS))
            monitors = [self._load(monitor, ("before", "after")) for monitor in element.monitors]
            body = self._load(element.script, ("run", "tick", "before", "after"))
        except BaseException as error:
            return Loaded(error=environment.mask(self._explain(error, element))[:MAX_MESSAGE_LENGTH])
        finally:
            self._start_clock(None)
            self._environment.finish_output()
        self._programs[element.name] = [*monitors, body]
        self._load_logs[element.name] = environment.logger._entries
        is_serial = any(program.serial for program in (*monitors, body))
        return Loaded("run" in body.entries, "tick" in body.entries, is_serial, body.home)

    def _load(self, script: Script, wanted: tuple[Entry, ...]) -> Program:
        self._loading = True
        try:
            program = load_program(script, self._environment)
        finally:
            self._loading = False
        if not any(entry in program.entries for entry in wanted):
            missing = "run(job, step)" if "run" in wanted else "before(job, step) or after(job, step, ok)"
            raise ScriptError(f"{script.name}: it defines no {missing}")
        return program

    def run(self, element: ElementSetup, record: JobRecord | None, timer_interval: float) -> StepResult:
        environment = self._environment
        if self._last_seconds > _HEAVY_SECONDS:
            self._upkeep.after_work(self._last_seconds)
        started = time.monotonic()
        step = Step(environment, element, record, timer_interval)
        environment.begin_step(step.logger)
        for level, message in self._load_logs.pop(element.name, ()):
            environment.log(level, message)
        self._start_clock(element.timeout)
        programs = self._programs[element.name]
        skipped = False
        if record is None:
            self._call(programs[-1], "tick", step)
        else:
            skipped = not self._run_with_monitors(programs, step)
        self._start_clock(None)
        if environment.runs_programs:
            end_children()
            environment.finish_output()
        if environment.assumed:
            step._open_extras().assumed = step._message(environment.assumed)
        self._last_seconds = time.monotonic() - started
        result = conclude(step, skipped, self._last_seconds)
        try:
            environment.workspace.clear()
        except OSError:
            environment.worn_out = True
        return result

    def _run_with_monitors(self, programs: list[Program], step: Step) -> bool:
        """Return whether the body had its turn. A script may be its own innermost monitor."""
        assert step.job
        for program in programs:
            if "before" in program.entries:
                verdict = self._call(program, "before", step)
                if _is_no(verdict) or step.job._fate not in (None, "move"):
                    return False
        body = programs[-1]
        if "run" in body.entries:
            self._call(body, "run", step)
        elif "tick" in body.entries:
            step.job.hold()  # for the timer to deal with
        for program in reversed(programs):
            if "after" in program.entries and not self._timed_out and _is_no(self._call(program, "after", step)):
                step.outcome.set_failed("a monitor's `after` returned false")
        return True

    def _call(self, program: Program, entry: Entry, step: Step) -> object:
        result = failure = None
        try:
            try:
                self._running = program
                result = program.call(entry, step)
            finally:
                self._running = None
        except BaseException as error:
            self._running = None
            failure = self._explain(error, step._element)
        self._environment.finish_output()
        if self._environment.is_overdue():  # whatever the script made of the interruption
            self._timed_out = self._environment.worn_out = True
            failure = self._timeout_message(step._element)
        if failure and step.outcome.is_failed():
            step.logger.error(failure)
        if failure:
            step.outcome.set_failed(failure)
        if failure and self._environment.assumed:
            step.outcome.set_succeeded()
        return result

    def _explain(self, error: BaseException, element: ElementSetup) -> str:
        if isinstance(error, StepTimeout) or self._timed_out:
            return self._timeout_message(element)
        if isinstance(error, ScriptError):
            is_too_large = "File too large" in str(error)
            return str(error) + "; it has reached the element's disk limit, which `disk:` sets" * is_too_large
        self._environment.worn_out = True
        if isinstance(error, MemoryError):
            return f"{element.script.name}: {self._environment.out_of_memory()}"
        return f"{element.script.name}: {type(error).__name__}: {error}"

    def _timeout_message(self, element: ElementSetup) -> str:
        if self._environment.is_cancelled():
            return "cancelled"
        return f"{element.script.name}: timed out after {element.timeout:g} s; `timeout:` sets the limit"

    def _start_clock(self, seconds: float | None) -> None:
        self._environment.deadline = time.monotonic() + seconds if seconds else None
        signal.setitimer(signal.ITIMER_REAL, seconds or 0, _INTERRUPT_AGAIN)

    @contextmanager
    def clock_paused(self) -> Iterator[None]:
        """Waiting for another step's turn to end is not this step's time."""
        deadline = self._environment.deadline
        self._start_clock(None)
        left = deadline and max(deadline - time.monotonic(), 0.001)
        try:
            yield
        finally:
            self._start_clock(left)

    def _on_alarm(self, *_: object) -> None:
        if not self._environment.is_overdue():  # the cancelled step has ended meanwhile
            return
        self._timed_out = self._environment.worn_out = True
        if self._loading:
            raise StepTimeout
        if self._running:
            self._running.interrupt()

    def close(self) -> None:
        for programs in self._programs.values():
            for program in programs:
                program.close()


def _is_no(verdict: object) -> bool:
    return verdict is not None and not verdict
