"""Times the operator's commands and the console's pages on a large state, with a host running."""

import re
import sqlite3
import time
from contextlib import closing

import urllib3
from machine import scratch, wait_until
from ours import command, host

# Of every thousand jobs one has failed, 99 wait and 900 are done.
FILL = """
    WITH RECURSIVE ids (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < :jobs)
    INSERT INTO jobs SELECT n, 'big', 'out', iif(n % 1000 = 0, 'failed', iif(n % 1000 < 100, 'waiting', 'done')),
        CAST('R-' || n || '.xml' AS BLOB), NULL, NULL, CAST('{"customer":"Customer ' || n || '"}' AS BLOB),
        CAST('{}' AS BLOB), 0, :now, NULL, 1, 0, 0, NULL, NULL, :now, NULL, '' FROM ids"""
COMMANDS = ("status .", "jobs .", "jobs . --status failed", "jobs . --search nowhere")
PAGES = ("pages/overview", "pages/jobs", "pages/jobs?status=failed", "pages/jobs?search=nowhere", "metrics")


def _fetch(url, token):
    started = time.perf_counter()
    assert urllib3.request("GET", url, headers={"Authorization": f"Bearer {token}"}).status == 200
    return time.perf_counter() - started


def times(jobs):
    """Yields each with the slowest of three tries."""
    with scratch() as folder:
        (folder / "flow.yaml").write_text("name: big\nelements: {out: {deliver: out}}")
        command(folder, "pause", ".")
        with closing(sqlite3.connect(folder / ".stepwell/jobs.db")) as database, database:
            database.execute(FILL, {"jobs": jobs, "now": time.time()})
            database.execute("UPDATE identity SET last_job = ?", (jobs,))
        with host(folder, "--console", "--port", "0"):
            url = wait_until(lambda: re.search(r"http\S+", (folder / "output").read_text()))[0]
            for line in COMMANDS:
                yield f"`{line}`", max(command(folder, *line.split()) for _ in range(3))
            token = (folder / ".stepwell/console.token").read_text()
            for page in PAGES:
                yield f"`/{page}`", max(_fetch(url + page, token) for _ in range(3))
