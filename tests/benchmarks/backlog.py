"""Drains a backlog of three-step jobs in Stepwell and in Huey, side by side, with fsync on.

Each side gets its whole backlog first. The time runs from the first finished step to the last, by that side's own
record, so start-up counts for neither. Stepwell runs as the `stepwell` command with its defaults: sandbox and trail on.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

STEPS = 3
BIN = Path(sys.executable).parent
SCRIPTS = {
    "Python": ("add.py", 'def run(job, step):\n    job.set("n", job.get("n", 0) + 1)\n'),
    "JavaScript": ("add.js", 'function run(job, step) { job.set("n", job.get("n", 0) + 1); }'),
    "Java": (
        "Add.java",
        "public class Add implements stepwell.Script { public void run(stepwell.Job job, stepwell.Step step)"
        ' { job.set("n", (Long) job.get("n", 0L) + 1); } }',
    ),
}
HUEY_APP = f"""
import os, time
from huey import SqliteHuey

huey = SqliteHuey(filename="huey.db", fsync=True, results=False)
times = os.open("times", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

@huey.task()
def add(n):
    os.write(times, b"%020.6f\\n" % time.time())
    if n + 1 < {STEPS}:
        add(n + 1)
"""


def stepwell_rate(folder, language, jobs):
    name, source = SCRIPTS[language]
    (folder / name).write_text(source)
    elements = {f"s{n}": {"script": name, "to": f"s{n + 1}"} for n in range(STEPS)}
    del elements[f"s{STEPS - 1}"]["to"]
    (folder / "flow.yaml").write_text(json.dumps({"elements": elements}))
    (folder / "jobs.jsonl").write_text('{"n": 0}\n' * jobs)
    for command in (["submit", ".", "--jsonl", "jobs.jsonl"], ["run", ".", "--until-idle"]):
        subprocess.run([BIN / "stepwell", *command], cwd=folder, check=True, capture_output=True)
    with closing(sqlite3.connect(folder / ".stepwell/jobs.db")) as database:
        right = "SELECT count(*) FROM jobs WHERE status = 'done' AND variables = ?"
        assert database.execute(right, (b'{"n":%d}' % STEPS,)).fetchone() == (jobs,)
        (seconds,) = database.execute("SELECT max(time) - min(time) FROM trail WHERE outcome = 'success'").fetchone()
    return jobs * STEPS / seconds


def huey_rate(folder, jobs):
    (folder / "app.py").write_text(HUEY_APP)
    subprocess.run([sys.executable, "-c", f"import app\nfor _ in range({jobs}): app.add(0)"], cwd=folder, check=True)
    options = ["app.huey", "--workers=2", "--worker-type=process", "--delay=0.01", "--max-delay=0.01", "--quiet"]
    consumer = subprocess.Popen([BIN / "huey_consumer", *options], cwd=folder, env={**os.environ, "PYTHONPATH": "."})
    try:
        deadline = time.monotonic() + 600
        while (folder / "times").stat().st_size < jobs * STEPS * 21:
            assert time.monotonic() < deadline, "Huey did not finish"
            time.sleep(0.1)
    finally:
        consumer.terminate()
        consumer.wait()
    times = [float(line) for line in (folder / "times").read_text().split()]
    return len(times) / (max(times) - min(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=20_000)
    parser.add_argument("--huey-jobs", type=int, default=3_000, help="fewer, to save time: its rate does not rise")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rates = {name: [] for name in ("Huey", *SCRIPTS)}
    for _ in range(arguments.rounds):
        for name, found in rates.items():
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be memory, where fsync is free
                if name == "Huey":
                    found.append(huey_rate(Path(folder), arguments.huey_jobs))
                else:
                    found.append(stepwell_rate(Path(folder), name, arguments.jobs))
    print(f"{'':12}{'steps/s':>9}{'range':>19}{'times Huey':>12}")
    for name, found in rates.items():
        rate, spread = statistics.median(found), f"{min(found):,.0f} to {max(found):,.0f}"
        print(f"{name:12}{rate:>9,.0f}{spread:>19}{rate / statistics.median(rates['Huey']):>12.1f}")


if __name__ == "__main__":
    main()
