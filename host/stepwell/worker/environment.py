import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus

from stepwell import values
from stepwell.api.logger import Logger
from stepwell.api.workspace import Workspace
from stepwell.protocol import Answer, Glance, Level, LogEntry, Question, Setup
from stepwell.recorder import Recorder
from stepwell.worker.output import Output

MASK = "********"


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
        self._masked: list[str] = []
        self._always_masked: list[str] = []
        self._travel: Any = None
        if setup.workdir:
            os.chdir(setup.workdir)
        for secret in setup.secrets.values():
            self.hide(secret)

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
        """Mask this text from now on, or until the next step: as it is, escaped, and line by line."""
        forms = set(
            filter(
                str.strip,
                (
                    secret,
                    values.encode(secret).decode()[1:-1],
                    json.dumps(secret)[1:-1],
                    repr(secret)[1:-1],
                    repr(secret.encode())[2:-1],
                    quote(secret),
                    quote(secret, safe=""),
                    quote_plus(secret),
                    *secret.splitlines(),
                ),
            )
        )
        if not for_step:
            self._always_masked = _longest_first({*self._always_masked, *forms})
        self._masked = _longest_first({*self._masked, *forms})

    def begin_step(self, logger: Logger) -> None:
        self.logger = logger
        self._masked = self._always_masked
        self.workspace.removals.clear()
        self.workspace.refusals.assumed = None

    def mask(self, text: str) -> str:
        for secret in self._masked:
            text = text.replace(secret, MASK)
        return text


def _longest_first(texts: set[str]) -> list[str]:
    return sorted(texts, key=len, reverse=True)
