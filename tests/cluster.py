"""A real NATS server on loopback, and `stepwell worker` processes for it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import urllib.request
from contextlib import closing, suppress

from project import STEPWELL, wait_until
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder

SERVER = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, folder, config=""):
        self.folder = folder
        self.store = folder / "jetstream"
        self.port, self._monitor = free_port(), free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self._processes = []
        self._config = config
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        self.start_server()
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.kill(process)

    def _start(self, command, log, **options):
        with open(self.folder / f"{log}.log", "ab") as file:
            command = list(map(str, command))
            process = subprocess.Popen(command, stdout=file, stderr=file, cwd="/", start_new_session=True, **options)
        self._processes.append(process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_server(self):
        config = self.folder / "server.conf"
        config.write_text(
            f'listen: "127.0.0.1:{self.port}"\nhttp: "127.0.0.1:{self._monitor}"\n'
            + (
                self._config
                if "jetstream" in self._config
                else f'jetstream {{store_dir: "{self.folder}"}}\n{self._config}'
            )
        )
        (self.folder / "server.log").write_text("")
        self.server = self._start([SERVER, "--config", config], "server")
        wait_until(lambda: "Server is ready" in self.log("server") or self.server.poll() is not None)
        assert self.server.poll() is None, self.log("server")

    def worker(self, name, *arguments, pool="heavy", slots=1, url=None, env=None, wait=True):
        command = [STEPWELL, "worker", "--nats", url or self.url, "--pool", pool, "--name", name, "--slots", slots]
        process = self._start([*command, "--work", self.folder / name, *arguments], name, env=os.environ | (env or {}))
        if wait:
            wait_until(lambda: "is in pool" in self.log(name) or process.poll() is not None)
            assert process.poll() is None, self.log(name)
        return process

    @staticmethod
    def kill(process):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def monitor(self, page):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self._monitor}/{page}") as reply:
            return json.load(reply)

    def streams(self):
        """How many messages each holds."""
        accounts = self.monitor("jsz?streams=true").get("account_details", [])
        return {each["name"]: each["state"]["messages"] for one in accounts for each in one.get("stream_detail", [])}

    def bytes_in(self):
        return self.monitor("varz")["in_bytes"]


WAITS_FOR_GATE = """
    import time

    def run(job, step):
        folder = step.argument("folder")
        with open(f"{folder}/{job.id}.runs", "a") as runs:
            runs.write("x")
        step.logger.info("at the gate")
        while not step.read_text(folder + "/gate"):
            time.sleep(0.02)
        with open(f"{folder}/{job.id}.ends", "a") as ends:
            ends.write("x")
        if job.path:
            job.write_text(job.read_text() + " stamped")
"""


class Gate:
    """Steps of `WAITS_FOR_GATE` count their runs in this folder, and wait until it is opened."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "gate").write_text("")
        self.flag = "--allow-write", folder

    def element(self, project, **settings):
        project.write("gated.py", WAITS_FOR_GATE)
        grants = {"allow": {"write": str(self.folder)}, "args": {"folder": str(self.folder)}}
        return {"script": "gated.py", "pool": "heavy", **grants, **settings}

    def open(self):
        (self.folder / "gate").write_text("open")

    def count(self, job_id, what="runs"):
        file = self.folder / f"{job_id}.{what}"
        return len(file.read_text()) if file.exists() else 0


def write_flow(project, file="flow.yaml", **elements):
    project.write(file, json.dumps({"elements": elements}))


def marks(project, topic):
    with closing(Database(StateFolder(project.root / ".stepwell"))) as database:
        return [value.decode() for key in database.marked(topic) for value in database.marks(topic, *key).values()]
