"""Kills the host and its workers at random while jobs fan out, retry and are bundled, then accounts for every job.

A consumer empties the output folders all the while. The seed fixes the kills' victims and how far the work has come at
each; where exactly a kill lands is up to the scheduler.
"""

import argparse
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event

sys.path.insert(0, str(Path(__file__).parents[1]))

from flows import descendants, flow, is_alive, stored_files
from project import STEPWELL, Project, wait_until

BUNDLE, SAMPLED = 100, 20  # of each 100 jobs, every 20th also goes into one bundle
RETRIED = 23  # every 23rd job fails its first attempt
PATIENCE = 120  # seconds without a delivery
ELEMENTS = """
    inbox: {watch: in, settle: 0, to: stamp}
    stamp: {script: stamp.py, retry: {times: 1, delay: 0}, to: {success: singles, sample: [bundle, samples]}}
    bundle: {script: bundle.py, parallel: 1, to: bundles}
    singles: {deliver: singles}
    samples: {deliver: %s}
    bundles: {deliver: bundles}
    """
STAMP = f"""
    job.write_text(job.read_text() + "stamped;")
    if int(job.name) % {RETRIED} == 0 and step.attempt == 1:
        raise ValueError("once more")
    job.send()
    if int(job.name) % {SAMPLED} == 0:
        job.send("sample")
    """
GATHER = f"""
    number = int(job.name) // {BUNDLE}
    others = [each for each in step.held_jobs() if int(each.name) // {BUNDLE} == number]
    if len(others) + 1 < {BUNDLE // SAMPLED}:
        return job.hold()
    job.write_text("".join([each.read_text() for each in sorted([job, *others], key=lambda each: int(each.name))]))
    job.set("serial", step.count("bundles"))
    job.send(name=str(number * {BUNDLE}))
    for each in others:
        each.send_to_null()
    """


def content(number):
    return f"{number};" * (1 + number % 200)


def expected_deliveries(jobs):
    stamped = [content(number) + "stamped;" for number in range(jobs)]
    wanted = [(f"singles/{n}", stamped[n]) for n in range(jobs)]
    wanted += [(f"samples/{n}", stamped[n]) for n in range(0, jobs, SAMPLED)]
    wanted += [(f"bundles/{n}", "".join(stamped[n : n + BUNDLE : SAMPLED])) for n in range(0, jobs, BUNDLE)]
    return Counter(wanted)


class Soak:
    def __init__(self, project, other_disk, jobs, kills, seed):
        assert jobs % BUNDLE == 0
        self.project, self.jobs, self.kills, self.random = project, jobs, kills, random.Random(seed)
        self.inbox = project.root / "in"
        self.outputs = [project.root / "singles", other_disk / "samples", project.root / "bundles"]
        self.ahead = 2 * jobs // kills  # so that the work lasts as long as the kills do
        self.fed, self.through, self.consumed, self.killed = 0, 0, [], Counter()
        self.processes = []
        flow(project, ELEMENTS % self.outputs[1], stamp=STAMP, bundle=GATHER)
        for folder in (self.inbox, *self.outputs):
            folder.mkdir()

    def run(self):
        """Return the figures, or raise AssertionError."""
        with self.consuming():
            self.kill_at_random()
        self.account()
        return {"jobs": self.jobs, "deliveries": len(self.consumed), "kills": dict(self.killed)}

    @contextmanager
    def consuming(self):
        def consume_until_over():
            while not over.wait(0.01):
                self.consume()

        over = Event()
        with ThreadPoolExecutor() as pool:
            consumer = pool.submit(consume_until_over)
            try:
                yield
            finally:
                over.set()
            consumer.result()
        self.consume()

    def consume(self):
        for path in (path for folder in self.outputs for path in folder.glob("[!.]*")):
            self.consumed.append((f"{path.parent.name}/{path.name}", path.read_text()))
            self.through += path.parent.name == "singles"
            path.unlink()

    def feed(self, until):
        while self.fed < min(until, self.jobs):
            self.project.write("next", content(self.fed)).rename(self.inbox / str(self.fed))
            self.fed += 1

    def work_until(self, host, through):
        while (before := self.through) < through:
            self.feed(before + self.ahead)
            wait_until(lambda before=before: self.through > before or host.poll() is not None, PATIENCE)
            assert host.poll() is None, self.project.host_log[-3000:]
        self.feed(self.through + self.ahead)

    def kill_at_random(self):
        last = self.jobs - self.ahead
        plan = [(self.random.randrange(last), ("host", "worker")[number % 2]) for number in range(self.kills)]
        plan.sort(reverse=True)
        while plan:
            with self.project.host() as host:
                self.await_no_orphan()
                while plan and host.poll() is None:
                    through, victim = plan.pop()
                    self.work_until(host, through)
                    time.sleep(self.random.uniform(0, 0.1))
                    self.processes = self.processes_of(host)
                    if victim == "host":
                        host.kill()
                        host.wait()
                    else:
                        wait_until(lambda host=host: self.kill_a_worker(host))
                    self.killed[victim] += 1
        self.feed(self.jobs)
        self.finish()
        self.await_no_orphan()

    def kill_a_worker(self, host):
        """Or its warden, or the nursery."""
        self.processes = self.processes_of(host)
        with suppress(ProcessLookupError, IndexError):
            os.kill(self.random.choice(self.processes), signal.SIGKILL)
            return True
        return False

    def processes_of(self, host):
        """Workers whose nursery has been killed are no longer its descendants, but they work in its state folder."""
        found = set(descendants(host.pid))
        for process in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError):
                if os.readlink(f"/proc/{process}/cwd").startswith(f"{self.project.root}/.stepwell/"):
                    found.add(int(process))
        return sorted(filter(is_alive, found))

    def await_no_orphan(self):
        wait_until(lambda: not any(map(is_alive, self.processes)), seconds=30)

    def finish(self):
        command = [STEPWELL, "run", ".", "--until-idle"]
        ended = subprocess.run(command, cwd=self.project.root, capture_output=True, text=True, check=False)
        assert ended.returncode == 0, ended.stderr[-3000:]

    def account(self):
        got, wanted = Counter(self.consumed), expected_deliveries(self.jobs)
        lost, extra = ([name for name, _ in each][:20] for each in (wanted - got, got - wanted))
        assert lost == extra == [], f"lost: {lost}; doubled or spoilt: {extra}"
        left = [
            *(name for each in (self.inbox, *self.outputs) for name in os.listdir(each)),
            *stored_files(self.project),
        ]
        assert not left, f"orphan files: {left[:20]}"
        assert "Traceback" not in self.project.host_log
        with closing(sqlite3.connect(self.project.root / ".stepwell/jobs.db")) as database:
            ask = database.execute
            assert ask("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert dict(ask("SELECT status, count(*) FROM jobs GROUP BY 1")) == {
                "done": self.jobs + 2 * self.jobs // SAMPLED
            }
            outcomes = dict(ask("SELECT outcome, count(*) FROM trail GROUP BY 1"))
            bundles = ask("SELECT variables FROM jobs WHERE element = 'bundles'")
            serials = sorted(json.loads(variables)["serial"] for (variables,) in bundles)
        assert (outcomes["arrived"], outcomes["delivered"]) == (self.jobs, len(wanted)), outcomes
        assert outcomes["retry"] == len(range(0, self.jobs, RETRIED)), outcomes
        assert serials == list(range(1, self.jobs // BUNDLE + 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=50_000, help=f"a multiple of {BUNDLE}")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    started = time.monotonic()
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,  # /tmp may be memory
        tempfile.TemporaryDirectory(dir="/dev/shm") as other_disk,
    ):
        figures = Soak(Project(Path(folder, "soak")), Path(other_disk), **vars(parser.parse_args())).run()
    print(f"nothing lost, doubled or left behind in {time.monotonic() - started:.0f} s: {figures}")


if __name__ == "__main__":
    main()
