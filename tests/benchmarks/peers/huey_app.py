"""Three add-one tasks on Huey's SQLite storage, with fsync on. Each finished step appends its time to `times`."""

import os
import sys
import time

from huey import SqliteHuey

huey = SqliteHuey(filename="huey.db", fsync=True, results=False)
times = os.open("times", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
STAGES = ("stage0", "stage1", "stage2", "out")


def finished():
    os.write(times, b"%020.6f\n" % time.time())


@huey.task()
def add(n):
    finished()
    if n < 2:
        add(n + 1)


@huey.task()
def carry(name, n):
    os.rename(f"{STAGES[n]}/{name}", f"{STAGES[n + 1]}/{name}")
    finished()
    if n < 2:
        carry(name, n + 1)


def submit():
    add(0)


def scan():
    """Huey has no hot folder. This one neither waits for writers nor syncs files."""
    for stage in STAGES:
        os.makedirs(stage, exist_ok=True)
    for name in os.listdir("in"):
        os.rename(f"in/{name}", f"{STAGES[0]}/{name}")
        carry(name, 0)


def drive(count, pause):
    """Print the time of each submit."""
    started = []
    for _ in range(count):
        started.append(time.time())
        submit()
        if pause:
            time.sleep(pause)
    sys.stdout.write(" ".join(map(str, started)))
