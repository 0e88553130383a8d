import os
import sys
import time
from collections.abc import Callable
from typing import Any

from stepwell.api.logger import Logger
from stepwell.api.workspace import Workspace
from stepwell.masking import Masker
from stepwell.protocol import Answer, Glance, Level, LogEntry, Question, Setup
from stepwell.recorder import Recorder
from stepwell.worker.output import Output


class Environment:
    """The worker, as a runtime and the API see it."""

    def __init__(
        self,
        setup: Setup,
        recorder: Recorder,
        ask: Callable[[Question, str], Answer],
        glance: Callable[[Glance], Answer],
    ) -> None:
        self.setup = setup
        self.workspace = Workspace(setup)
        self.clock_shift = 0.0
        self.deadline: float | None = None  # of the running step, on the monotonic clock
        self.more_waiting = False  # whether another job is queued behind the running one; for serial scripts
        self.worn_out = False  # set it to have the worker replaced after this step
        self.logger = Logger(self.mask, self.note)  # of the running step
        scripts = [script for element in setup.elements for script in (element.script, *element.monitors)]
        self.runs_programs = any((setup.grants.exec, *(script.needs.exec for script in scripts)))
        self._output = Output(self.log, self.runs_programs)
        self._recorder = recorder
        self._ask = ask
        self.glance = glance
        self._masker = self._lasting_masker = Masker(setup.secrets.values())
        self._travel: Any = None
        if setup.workdir:
            os.chdir(setup.workdir)

    def now(self) -> float:
        """Python's own clock is shifted, so this is the host's time."""
        return time.time()

    def is_overdue(self) -> bool:
        """Whether the running step has to stop."""
        return self.is_cancelled() or (self.deadline is not None and time.monotonic() >= self.deadline)

    def is_cancelled(self) -> bool:
        return self._recorder.is_cancelled

    def shift_clock(self, shift: float) -> None:
        if shift == self.clock_shift:
            return
        if self._travel:
            self._travel.stop()
        self.clock_shift, self._travel = shift, None
        if shift:
            sys.modules.setdefault("pytest", None)  # type: ignore[arg-type]  # time_machine would import it
            import time_machine

            self._travel = time_machine.travel(time.time() + shift)
            self._travel.start()
            time.time()  # it starts to tick at the first look

    def ask(self, kind: Question, key: str) -> Answer:
        return self._ask(kind, key)

    def log(self, level: Level, message: object) -> None:
        self.logger._add(level, message)

    def finish_output(self) -> None:
        """Get all that has been printed into the log."""
        self._output.finish()

    def note(self, entry: LogEntry) -> None:
        self._recorder.note(entry)

    def assume(self, reason: str) -> None:
        """In a rehearsal: the running step cannot be seen through, and counts as a success."""
        self.workspace.refusals.assumed = reason

    @property
    def assumed(self) -> str | None:
        return self.workspace.refusals.assumed

    def out_of_memory(self) -> str:
        """Retire the worker, and return what to tell the user."""
        self.worn_out = True
        return f"out of memory: the limit is {self.setup.memory >> 20} MiB, and `memory:` sets it"

    def hide(self, secret: str, for_step: bool = False) -> None:
        """Mask this text from now on, or until the next step."""
        if not for_step:
            self._lasting_masker = self._lasting_masker.including(secret)
        self._masker = self._masker.including(secret)

    def begin_step(self, logger: Logger) -> None:
        self.logger = logger
        self._masker = self._lasting_masker
        self.workspace.removals.clear()
        self.workspace.refusals.assumed = None

    def mask(self, text: str) -> str:
        return self._masker.mask(text)
