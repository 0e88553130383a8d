"""`Process`. No shell is involved, and only granted programs start."""

# ruff: noqa: N802

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from stepwell.worker import processes
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import Codec, as_bytes, number, text

_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')


def _words(command: object) -> list[str]:
    """A text splits at spaces, and double quotes group."""
    if isinstance(command, list):
        return [text(word) for word in command]
    return [word.replace('"', "") for word in _WORD.findall(text(command))]


class _Capture:
    """A file rather than a pipe, so that a program never waits for the script to read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._position = 0

    def unread(self) -> bytes:
        descriptor = self.file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size - self._position, self._position)

    def take(self, one_line: bool = False) -> str:
        data = self.unread()
        if one_line:
            data = data[: data.find(b"\n") + 1]
        self._position += len(data)
        content = Codec(None).decode(data)
        return content.rstrip("\r\n") if one_line else content


class Process:
    def __init__(self, disk: Disk, command: object = None) -> None:
        self._disk = disk
        self._child: processes.Child | None = None
        self.arguments: object = _words(command)
        self.workingDirectory = disk.current

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def exitStatus(self) -> int:
        return (self._child and self._child.poll()) or 0

    @property
    def normalExit(self) -> bool:
        return self._child is not None and not self.running and self.exitStatus >= 0

    def start(self, environment: list[object] | None = None) -> None:
        disk, words = self._disk, _words(self.arguments)
        if not words:
            raise ValueError("there is no program to start")
        if self.running:
            raise ValueError(f"{words[0]} is running already")
        words = [disk.for_others(word) for word in words]
        if advice := disk.refusals.program(words[0]):
            raise PermissionError(advice)
        self._out, self._err = (_Capture(disk.until_end.enter_context(tempfile.TemporaryFile())) for _ in range(2))  # noqa: SIM115
        disk.flush()
        self._child = processes.start(
            words,
            disk.refusals,
            stdin=subprocess.PIPE,
            stdout=self._out.file,
            stderr=self._err.file,
            cwd=disk.to_read(self.workingDirectory),
            env=dict(text(pair).partition("=")[::2] for pair in environment) if environment else None,
        )
        disk.until_end.callback(_end, self._child)

    def launch(self, content: object = None, environment: list[object] | None = None) -> None:
        self.start(environment)
        self.writeToStdin(content)
        self.closeStdin()

    def writeToStdin(self, content: object) -> None:
        with suppress(BrokenPipeError):
            self._stdin().write(as_bytes(content))
            self._stdin().flush()

    def closeStdin(self) -> None:
        with suppress(BrokenPipeError):
            self._stdin().close()

    def waitForFinished(self, seconds: object = None) -> bool:
        limit = -1 if seconds is None else number(seconds, "the time to wait")
        with suppress(subprocess.TimeoutExpired):
            self._started().wait(None if limit < 0 else limit)
        return not self.running

    def readStdout(self) -> str:
        return self._out.take() if self._child else ""

    def readStderr(self) -> str:
        return self._err.take() if self._child else ""

    def canReadLineStdout(self) -> bool:
        return self._child is not None and b"\n" in self._out.unread()

    def canReadLineStderr(self) -> bool:
        return self._child is not None and b"\n" in self._err.unread()

    def readLineStdout(self) -> str:
        return self._out.take(one_line=True) if self._child else ""

    def readLineStderr(self) -> str:
        return self._err.take(one_line=True) if self._child else ""

    def tryTerminate(self) -> None:
        self._started().terminate()

    def kill(self) -> None:
        _end(self._started())

    def _started(self) -> processes.Child:
        if self._child is None:
            raise ValueError("the process has not been started")
        return self._child

    def _stdin(self) -> IO[bytes]:
        stdin = self._started().stdin
        assert stdin
        return stdin


def _end(child: processes.Child) -> None:
    processes.end(child)
    with suppress(BrokenPipeError):
        if child.stdin:
            child.stdin.close()


class ProcessClass:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self.stdout = self.stderr = ""

    def __call__(self, command: object = None) -> Process:
        return Process(self._disk, command)

    def execute(self, command: object, content: object = None) -> int:
        process = self(command)
        process.launch(content)
        process.waitForFinished()
        self.stdout, self.stderr = process.readStdout(), process.readStderr()
        process._out.file.close()
        process._err.file.close()
        self._disk.until_end.callback(vars(self).update, stdout="", stderr="")
        return process.exitStatus
