"""What every benchmark needs: folders on a real disk, processes, and their memory and CPU."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from stepwell_sandbox.children import children_of, threads_of

BIN = Path(sys.executable).parent
STEPS = 3


def compile_product():
    """As pip does when it installs. In a checkout, PYTHONDONTWRITEBYTECODE would have every start compile anew."""
    for root in ("host", "plugins", "sandbox"):
        compileall.compile_dir(Path(__file__).parents[2] / root, quiet=1)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be memory, where fsync is free
        yield Path(folder)


@contextmanager
def running(command, folder, **options):
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_until(condition, seconds=300, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for number in range(files):
        (folder / f"{number}.txt").write_bytes(b"x" * 1024)
    os.sync()


def family(process):
    return [process, *(each for child in children_of(process, threads_of(process)) for each in family(child))]


def _field(process, file, name):
    with suppress(OSError):
        return sum(int(line.split()[1]) for line in Path(f"/proc/{process}/{file}").open() if line.startswith(name))
    return 0


def megabytes(process):
    """The proportional set size of a process and all beneath it, in which a shared page counts once."""
    return sum(_field(each, "smaps_rollup", "Pss:") for each in family(process)) * 1024 / 1e6


def cpu_seconds(process):
    threads = (f"/proc/{each}/task/{thread}/schedstat" for each in family(process) for thread in threads_of(each))
    return sum(int(Path(file).read_text().split()[0]) for file in threads) / 1e9
