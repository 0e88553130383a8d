"""Measures pools through a real nats-server on loopback: gain from more workers, the host's limit, a large payload,
and how soon a dead worker's step is taken over. It ends with an error if a result is wrong.
"""

import argparse
import hashlib
import os
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cluster import Cluster, Gate, write_flow
from project import Project, wait_until

MIB = 1 << 20


def count(project, status):
    with closing(sqlite3.connect(project.root / ".stepwell/jobs.db")) as database:
        return database.execute("SELECT count(*) FROM jobs WHERE status = ?", (status,)).fetchone()[0]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10


def drain(project, cluster, body, jobs, file_size=0, **settings):
    """Steps a second, and the host's CPU milliseconds a step, from when a fifth of the jobs is done."""
    project.write("step.py", f"import time\n\ndef run(job, step):\n    {body}\n")
    write_flow(project, work={"script": "step.py", "pool": "heavy", **settings}, out={"deliver": "out"})
    if file_size:
        project.cli("submit", ".", *(project.write(f"given/{n}", os.urandom(file_size)) for n in range(jobs)))
    else:
        project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "{}\n" * jobs))
    with project.host(".", "--nats", cluster.url) as host:
        marks = []
        for goal in (jobs // 5, jobs):
            wait_until(lambda goal=goal: count(project, "done") >= goal)
            marks.append((count(project, "done"), time.monotonic(), cpu_seconds(host)))
        host.terminate()
        host.wait()
    steps, seconds, cpu = (end - start for start, end in zip(*marks, strict=True))
    return steps / seconds, 1000 * cpu / steps


def scaling(folder, cluster):
    print("steps that wait 200 ms; workers of one slot\nworkers  steps/s  gain")
    rates = {}
    for workers in (1, 2, 4, 8):
        for number in range(workers // 2, workers):
            cluster.worker(f"w{number}")
        rates[workers], _ = drain(Project(folder / str(workers)), cluster, "time.sleep(0.2)", 40 * workers)
        print(f"{workers:7}  {rates[workers]:7.1f}  {rates[workers] / rates[1]:4.2f}")


def limit(folder, cluster):
    print("steps that do next to nothing; one worker of two slots\nsteps/s  host CPU ms/step")
    cluster.worker("one", "--allow-write", (granted := Gate(folder / "granted").folder), slots=2)
    changes = 'open(job.path, "ab").write(b"!")'
    for name, body, jobs, settings in (
        ("no file, batched", 'job.set("n", 1)', 50_000, {}),
        ("no file, a write grant, so one at a time", 'job.set("n", 1)', 1500, {"allow": {"write": str(granted)}}),
        ("a 10 KiB file changed and delivered", changes, 1000, {"file_size": 10 << 10, "to": "out"}),
        ("a 1 MiB file changed and delivered", changes, 150, {"file_size": MIB, "to": "out"}),
    ):
        rate, cpu = drain(Project(folder / str(jobs)), cluster, body, jobs, **settings)
        print(f"{rate:7,.0f}  {cpu:16.3f}  {name}")


def payload(folder, cluster):
    print("a payload goes out, is changed and comes back\n  MiB  seconds  peak MiB: host  worker  server")
    worker = cluster.worker("one")
    for size in (64, 1024):
        project, digest = Project(folder / str(size)), hashlib.sha256()
        project.write("append.py", 'def run(job, step):\n    open(job.path, "ab").write(b"!")\n')
        write_flow(project, work={"script": "append.py", "pool": "heavy", "to": "out"}, out={"deliver": "out"})
        with open(project.root / "large", "wb") as file:
            for _ in range(size):
                file.write(block := os.urandom(MIB))
                digest.update(block)
        digest.update(b"!")
        project.cli("submit", ".", "large")
        with project.host(".", "--nats", cluster.url) as host:
            started = time.monotonic()
            wait_until(lambda project=project: count(project, "done"), 1200)
            seconds, peaks = time.monotonic() - started, [peak_mib(each) for each in (host, worker, cluster.server)]
        print(f"{size:5}  {seconds:7.1f}  {peaks[0]:14}  {peaks[1]:6}  {peaks[2]:6}")
        with open(project.root / "out/large", "rb") as file:
            assert hashlib.file_digest(file, "sha256").digest() == digest.digest()
        assert max(peaks[:2]) < 256


def takeover(folder, cluster):
    for number in (signal.SIGKILL, signal.SIGSTOP):
        project, gate = Project(folder / number.name), Gate(folder / f"gate-{number.name}")
        write_flow(project, work=gate.element(project, rerun=True))
        project.cli("submit", ".")
        first = cluster.worker(f"first-{number.name}", *gate.flag)
        with project.host(".", "--nats", cluster.url):
            wait_until(lambda gate=gate: gate.count(1))
            second = cluster.worker(f"second-{number.name}", *gate.flag)
            first.send_signal(number)
            started = time.monotonic()
            wait_until(lambda gate=gate: gate.count(1) == 2)
            print(f"after {number.name}, the step runs on another worker in {time.monotonic() - started:.1f} s")
        cluster.kill(first)
        cluster.kill(second)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scaling, limit, payload, takeover)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args().only or parts:
        with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder, "cluster")) as cluster:
            parts[name](Path(folder), cluster)
        print(f"load average {os.getloadavg()[0]:.1f}\n", flush=True)
