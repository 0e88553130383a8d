"""A reader's shell: it keeps its folder and variables from one command to the next."""

import doctest
import os
import re
import signal
import subprocess
import tomllib
from contextlib import suppress
from itertools import count

from cluster import free_port
from project import STEPWELL, wait_until
from stepwell.scripts import cache_folder

_PORTS = ("8780", "4333")  # those of the manual may be someone else's here
_REPORT = 'status=$?; env -0 > "$0"; exit $status'


class Terminal:
    def __init__(self, checkout, scratch):
        self._scratch, self._numbers, self._running = scratch, count(), []
        self._ports = {port: str(free_port()) for port in _PORTS}
        self._environment = os.environ | {
            "COLUMNS": "100",
            "HOME": str(checkout.parent),
            "PATH": f"{STEPWELL.parent}:{os.environ['PATH']}:/usr/sbin",
            "PWD": str(checkout),
            "PYTHONPATH": str(scratch),
            "PYTEST_ADDOPTS": f"--basetemp={scratch / 'pytest'} -p no:hypothesispytest",  # which only we have
            "XDG_CACHE_HOME": str(cache_folder().parent),
            "no_proxy": "127.0.0.1",
        }

    def save(self, name, text):
        with open(os.path.join(self._environment["PWD"], name), "w") as file:
            file.write(self._with_own_ports(text))

    def run(self, command):
        """A remark after the command says if it `keeps running`, runs `until Ctrl-C` or `exits with 1`."""
        __tracebackhide__ = True
        line, wanted = self._with_own_ports(command.line), self._with_own_ports(command.output or "")
        if package := re.fullmatch(r"pip install (?:--quiet )?(\S+)", line):
            return self._install(package[1])
        log, report = (self._scratch / f"{next(self._numbers)}.{kind}" for kind in ("log", "env"))
        lasts = command.remark in ("keeps running", "until Ctrl-C")
        process = self._start(f"exec {line}" if lasts else f"{line}\n{_REPORT}", report, log)

        def shown():
            return f"{command.place}\n$ {line}\n{log.read_text()}"

        if lasts:
            with suppress(AssertionError):
                wait_until(lambda: _matches(wanted + "...", log.read_text()) or process.poll() is not None)
            assert _matches(wanted + "...", log.read_text()), shown()
            assert process.poll() is None, shown()
            return _interrupt(process) if command.remark == "until Ctrl-C" else None
        status = re.fullmatch(r"exits with (\d)", command.remark)
        assert process.wait(100) == (int(status[1]) if status else 0), shown()
        assert command.output is None or _matches(wanted, log.read_text()), shown()
        self._environment = dict(each.split("=", 1) for each in report.read_text().split("\0") if each)
        return None

    def close(self):
        for process in reversed(self._running):
            _interrupt(process)

    def _start(self, script, report, log):
        with open(log, "w") as file:
            process = subprocess.Popen(
                ["bash", "-c", script, report],
                cwd=self._environment["PWD"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self._running.append(process)
        return process

    def _with_own_ports(self, text):
        return re.sub(rf"\b({'|'.join(_PORTS)})\b", lambda port: self._ports[port[0]], text)

    def _install(self, path):
        """What pip makes of a plugin's folder, with no index and no change to the tests' own environment."""
        folder = os.path.join(self._environment["PWD"], path)
        with open(os.path.join(folder, "pyproject.toml"), "rb") as file:
            package = tomllib.load(file)["project"]
        (record := self._scratch / f"{package['name'].replace('-', '_')}-0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {package['name']}\nVersion: {package['version']}\n")
        entries = "".join(f"{name} = {module}\n" for name, module in package["entry-points"]["stepwell"].items())
        (record / "entry_points.txt").write_text(f"[stepwell]\n{entries}")
        self._environment["PYTHONPATH"] += f":{folder}"


def _matches(wanted, found):
    """`...` stands for any text, or none."""
    wanted = re.sub(r"\s*\.\.\.\s*", "...", wanted)
    return doctest.OutputChecker().check_output(wanted, found, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


def _interrupt(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGINT)
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
