"""Times the operator's commands and the console's pages on a state folder with a million jobs."""

import argparse
import re
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import urllib3

from stepwell import Client

STEPWELL = Path(sys.executable).with_name("stepwell")
# Of every thousand jobs one has failed, 99 wait and 900 are done.
FILL = """
    WITH RECURSIVE ids (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < :jobs)
    INSERT INTO jobs SELECT n, 'big', 'out', iif(n % 1000 = 0, 'failed', iif(n % 1000 < 100, 'waiting', 'done')),
        CAST('R-' || n || '.xml' AS BLOB), NULL, NULL, CAST('{"customer":"Customer ' || n || '"}' AS BLOB),
        CAST('{}' AS BLOB), 0, :now, NULL, 1, 0, 0, NULL, NULL, :now, NULL, '' FROM ids"""
COMMANDS = ("status .", "jobs .", "jobs . --status failed", "jobs . --search nowhere")
PAGES = ("pages/overview", "pages/jobs", "pages/jobs?status=failed", "pages/jobs?search=nowhere", "metrics")
SUBMITS = 500


def stepwell(folder, command):
    subprocess.run([STEPWELL, *command.split()], cwd=folder, check=True, capture_output=True)


def slowest(action, *arguments, **options):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action(*arguments, **options)
        times.append(time.perf_counter() - started)
    return max(times)


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_host(folder, url):
    token = (folder / ".stepwell/console.token").read_text()
    headers = {"Authorization": f"Bearer {token}"}
    for page in PAGES:
        print(f"{page:32}{slowest(urllib3.request, 'GET', url + page, headers=headers):6.2f} s, the slowest of three")
    for name, client in (("over HTTP", Client(url, token)), ("on the folder", Client(folder))):
        with client:
            started = time.perf_counter()
            for _ in range(SUBMITS):
                client.submit({"n": 1})
            print(f"{'single submits ' + name:32}{SUBMITS / (time.perf_counter() - started):6,.0f} a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        (folder / "flow.yaml").write_text("name: big\nelements: {out: {deliver: out}}")
        stepwell(folder, "pause .")
        with closing(sqlite3.connect(folder / ".stepwell/jobs.db")) as database, database:
            database.execute(FILL, {"jobs": jobs, "now": time.time()})
            database.execute("UPDATE identity SET last_job = ?", (jobs,))
        for command in COMMANDS:
            before = children_seconds()
            stepwell(folder, command)
            print(f"{command:32}{children_seconds() - before:6.2f} s of CPU")
        command = [STEPWELL, "run", ".", "--console", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as host:
            try:
                measure_host(folder, next(filter(None, (re.search(r"http\S+", line) for line in host.stderr)))[0])
            finally:
                host.terminate()


if __name__ == "__main__":
    main()
