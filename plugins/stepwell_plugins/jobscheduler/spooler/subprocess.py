import os
import shlex
import signal
import subprocess
import time

from stepwell.worker import processes
from stepwell_plugins.jobscheduler.spooler.log import kept
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.variables import Scripted, VariableSet, text


class Subprocess(Scripted):
    """What it prints goes to the job's log. The step ends when it has ended."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._environment = VariableSet(os.environ)
        self._process: processes.Child | None = None
        self._started = 0.0

    ignore_error, ignore_signal = kept("ignore_error", False), kept("ignore_signal", False)
    timeout, own_process_group = kept("timeout", 0), kept("own_process_group", True)

    @property
    def env(self) -> VariableSet:
        return self._environment

    def set_environment(self, name: str, value: object) -> None:
        self._environment.set_var(name, value)

    def start(self, command: str | list[str]) -> None:
        workspace = self._session.environment.workspace
        words = [
            workspace.mapped(text(word)) for word in (shlex.split(command) if isinstance(command, str) else command)
        ]
        if self._process or not words:
            raise ValueError("a subprocess is started once, with a command")
        self._process = processes.start(words, workspace.refusals, env=self._environment._as_dict())
        self._started = time.monotonic()
        self._session.subprocesses.append(self)

    @property
    def _running(self) -> processes.Child:
        if not self._process:
            raise ValueError("the subprocess has not been started")
        return self._process

    @property
    def pid(self) -> int:
        return self._running.pid

    @property
    def terminated(self) -> bool:
        return self.wait_for_termination(0)

    @property
    def exit_code(self) -> int:
        return max(self._running.poll() or 0, 0)

    @property
    def termination_signal(self) -> int:
        return max(-(self._running.poll() or 0), 0)

    def wait_for_termination(self, seconds: float | None = None) -> bool:
        left = max(self._started + self.timeout - time.monotonic(), 0) if self.timeout else None
        limit = min((each for each in (seconds, left) if each is not None), default=None)
        try:
            self._running.wait(limit)
        except subprocess.TimeoutExpired:
            if limit != left:
                return False
            self.kill()
            self._running.wait()
        return True

    def kill(self, number: int = signal.SIGKILL) -> None:
        processes.signal_group(self._running, int(number) or signal.SIGKILL)

    def close(self) -> None:
        pass

    def _finish(self) -> str | None:
        """Return the task error that it makes."""
        try:
            self.wait_for_termination()
        finally:
            self.kill()
        if self.exit_code and not self.ignore_error:
            return f"SCHEDULER-280 a subprocess ended with exit code {self.exit_code}"
        if self.termination_signal and not self.ignore_signal:
            return f"SCHEDULER-279 a subprocess was ended by signal {self.termination_signal}"
        return None
