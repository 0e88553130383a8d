"""The peers, on the same work: jobs of three steps that each add one."""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from machine import BIN, STEPS, fill, megabytes, running, scratch, wait_until

APPS = Path(__file__).parent / "peers"
NODE_RED = BIN.parent / "node_modules/.bin/node-red"
_WITH_APPS = {**os.environ, "PYTHONPATH": str(APPS)}


def _python(folder, code):
    command = [sys.executable, "-c", f"import huey_app as app; {code}"]
    return subprocess.run(command, cwd=folder, env=_WITH_APPS, check=True, capture_output=True, text=True).stdout


def _consumer(folder):
    options = ["--workers=2", "--worker-type=process", "--delay=0.01", "--max-delay=0.01", "--quiet"]
    return running([BIN / "huey_consumer", "huey_app.huey", *options], folder, env=_WITH_APPS)


def _step_times(folder, jobs):
    wait_until(lambda: (folder / "times").stat().st_size >= jobs * STEPS * 21)
    return sorted(map(float, (folder / "times").read_text().split()))


def huey_backlog(jobs):
    with scratch() as folder:
        _python(folder, f"app.drive({jobs}, 0)")
        with _consumer(folder):
            times = _step_times(folder, jobs)
    return len(times) / (times[-1] - times[0])


def _huey_live(jobs, pause):
    with scratch() as folder, _consumer(folder):
        time.sleep(1)
        submits = list(map(float, _python(folder, f"app.drive({jobs}, {pause})").split()))
        return submits, _step_times(folder, jobs)


def huey_one_at_a_time(jobs):
    submits, times = _huey_live(jobs, 0)
    return len(times) / (times[-1] - submits[0])


def huey_latency(jobs, pause):
    submits, times = _huey_live(jobs, pause)
    return statistics.median(end - start for start, end in zip(submits, times[STEPS - 1 :: STEPS], strict=True))


def huey_hot_folder(files):
    with scratch() as folder, _consumer(folder):
        fill(folder / "in", files)
        time.sleep(1)
        started = float(_python(folder, "print(app.time.time()); app.scan()"))
        return files * STEPS / (_step_times(folder, files)[-1] - started)


def dbos(jobs):
    with scratch() as folder:
        command = [sys.executable, APPS / "dbos_app.py", str(jobs)]
        return float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.split()[-1])


@contextmanager
def _node_red():
    """Yields its process, and a function that posts a list of jobs and returns when all have passed the steps."""
    add = [{"id": f"s{n}", "type": "function", "func": "msg.payload += 1; return msg;"} for n in range(STEPS)]
    nodes = [
        {"id": "in", "type": "http in", "url": "/jobs", "method": "post"},
        {"id": "apart", "type": "split"},
        *add,
        {"id": "together", "type": "join", "mode": "auto"},
        {"id": "out", "type": "http response"},
    ]
    for node, following in zip(nodes, [*nodes[1:], None], strict=True):
        node |= {"z": "tab", "wires": [[following["id"]]] if following else []}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"uiHost": "127.0.0.1", "uiPort": port, "telemetry": {"enabled": False}, "flowFile": "flows.json"}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)

    def post(jobs):
        connection.request("POST", "/jobs", json.dumps([0] * jobs).encode(), {"Content-Type": "application/json"})
        return connection.getresponse().read() == json.dumps([STEPS] * jobs, separators=(",", ":")).encode()

    def answers():
        connection.close()
        with suppress(OSError):
            return post(1)

    with scratch() as folder:
        (folder / "flows.json").write_text(json.dumps([{"id": "tab", "type": "tab"}, *nodes]))
        (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
        with running([NODE_RED, "--userDir", folder, "--settings", folder / "settings.js"], folder) as process:
            wait_until(answers, 60, 0.2)
            yield process, post


def node_red(jobs):
    """Its idle megabytes, and its steps a second with all jobs in one request and with a request for each."""
    with _node_red() as (process, post):
        time.sleep(2)
        idle, started = megabytes(process.pid), time.perf_counter()
        assert post(jobs)
        together = jobs * STEPS / (time.perf_counter() - started)
        started = time.perf_counter()
        assert all(post(1) for _ in range(jobs // 10))
        return idle, together, jobs // 10 * STEPS / (time.perf_counter() - started)
