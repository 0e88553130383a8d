"""Runs a shell script's text as a program."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from stepwell.api import backstage
from stepwell.errors import ScriptError
from stepwell.protocol import Source
from stepwell.worker import Environment, StepTimeout, processes
from stepwell.worker.alarm import uninterrupted

_LONGEST_VARIABLE = 100_000  # the kernel takes 128 KiB
_GRACE_SECONDS = 1.0  # between SIGTERM and SIGKILL; the host kills the whole worker soon after


class ShellScript:
    def __init__(self, source: Source, environment: Environment) -> None:
        self.stdout = self.stderr = ""  # of the last run, as far as the log holds them
        self._name = source.name
        self._environment = environment
        self._path = os.path.join(tempfile.mkdtemp(dir=environment.workspace.lasting), os.path.basename(source.name))
        with open(self._path, "w") as file:
            file.write("\n" * (source.first_line - 1) + source.text)
        # Scratch is not executable, so the `#!` line is ours to follow.
        first = source.text.lstrip().partition("\n")[0]
        self._command = [*(first[2:].split(maxsplit=1) if first.startswith("#!") else ["/bin/sh"]), self._path]

    def run(self, variables: Mapping[str, str | None]) -> int:
        """Return the exit status, or the negated signal. What it prints is in the job's log by then. None unsets."""
        if self._environment.setup.rehearsal:
            self._environment.assume("a shell script is not run")
            return 0
        environment = dict(os.environ)
        for name, value in variables.items():
            if value is None:
                environment.pop(name, None)
            elif "\0" in name + value or "=" in name or len(value.encode(errors="replace")) > _LONGEST_VARIABLE:
                self._environment.log("warning", f"{name} is not set: an environment variable cannot hold it")
            else:
                environment[name] = value
        log = backstage.entries_of(self._environment.logger)
        logged = len(log)
        try:
            process = processes.start(self._command, self._environment.workspace.refusals, env=environment)
        except OSError as error:
            raise ScriptError(f"{self._name}:1: {error}") from None
        try:
            return processes.wait(process)
        except StepTimeout:
            with uninterrupted(), suppress(subprocess.TimeoutExpired):
                processes.signal_group(process, signal.SIGTERM)
                process.wait(_GRACE_SECONDS)
            raise
        finally:
            with uninterrupted():
                processes.end(process)
                self._environment.finish_output()
            self.stdout, self.stderr = (
                "".join(f"{entry.message}\n" for entry in log[logged:] if entry.level == level)
                for level in ("info", "warning")
            )

    def failure(self, status: int) -> ScriptError:
        """Explain a bad status by the script's last complaint, and by the grant that it lacked."""
        place = self._name
        cause = f"exit status {status}" if status > 0 else f"ended by signal {-status} ({signal.strsignal(-status)})"
        complaints = self.stderr.rstrip().splitlines()
        if complaints:
            last = complaints[-1]
            if own := re.match(rf"{re.escape(self._path)}: (?:line )?(\d+): (.*)", last):
                place, last = f"{self._name}:{own[1]}", own[2]
            cause += f": {last}"
        advice = next(filter(None, map(self._advice, reversed(complaints[-20:]))), None)
        return ScriptError(f"{place}: {cause}" + (f"; {advice}" if advice else ""))

    def _advice(self, complaint: str) -> str | None:
        refusals = self._environment.workspace.refusals
        if re.search(
            r"/dev/(tcp|udp)/|resolve host|name resolution|(socket|connect).*(denied|server)", complaint, re.IGNORECASE
        ):
            return refusals.network()
        if "Permission denied" not in complaint:
            return None
        paths = re.findall(r"""(?:^|[\s'"\u2018])(/[^\s'"\u2019:]*)""", complaint.removeprefix(self._path))
        return next(filter(None, map(refusals.file, paths)), None)
