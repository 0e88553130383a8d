"""A folder of flows and scripts, driven through the `stepwell` command."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from click.testing import CliRunner

from stepwell.cli import main

STEPWELL = Path(sys.executable).with_name("stepwell")
SAMPLES = Path(__file__).parents[1] / "samples"


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def names(self, folder):
        """Hidden ones too."""
        return sorted(os.listdir(self.root / folder)) if (self.root / folder).is_dir() else []

    def cli(self, *arguments, codes=(0,)):
        """Run a command in this process, which saves starting Python. Workers are real, confined processes."""
        with chdir(self.root):
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code in codes, result.output
        return result

    def refusal(self, *arguments):
        """The message of a command that must end with bad usage or configuration."""
        return self.cli(*arguments, codes=(2,)).output

    def records(self, *arguments):
        return [json.loads(line) for line in self.cli(*arguments, "--json").stdout_bytes.splitlines()]

    def attempt(self, script, *arguments):
        return json.loads(self.cli("try", script, *arguments, "--json", codes=(0, 1)).stdout_bytes)

    def succeed(self, script, *arguments):
        result = self.attempt(script, *arguments)
        assert result["outcome"] == "success", result
        return result

    def jobs(self, path="."):
        return self.records("jobs", path)

    def run(self, path=".", *arguments):
        self.cli("run", path, "--until-idle", *arguments)
        return self.jobs(path)

    @contextmanager
    def host(self, path=".", *arguments):
        """Run a host in its own process for the length of the block, then kill it without warning."""
        with open(self.root.parent / "host.log", "ab") as log:
            command = [STEPWELL, "run", path, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=self.root, stdout=log, stderr=log, start_new_session=True)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def host_log(self):
        return (self.root.parent / "host.log").read_text()


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def messages(result):
    return [entry["message"] for entry in result["log"]]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
