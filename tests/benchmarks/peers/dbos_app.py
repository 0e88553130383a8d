"""A workflow of three add-one steps on DBOS with SQLite, on two threads. Prints the steps a second."""

import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

sqlite3.connect("dbos.db").execute("PRAGMA journal_mode = WAL").close()  # faster than its default
DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})


@DBOS.step()
def add(n):
    return n + 1


@DBOS.workflow()
def chain(_):
    return add(add(add(0)))


DBOS.launch()
jobs, started = int(sys.argv[1]), time.time()
with ThreadPoolExecutor(2) as threads:
    assert list(threads.map(chain, range(jobs))) == [3] * jobs
print(3 * jobs / (time.time() - started))
DBOS.destroy()
