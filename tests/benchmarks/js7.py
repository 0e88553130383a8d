"""What a JS7 job costs: `stepwell try` on a cached Java class, and the time that each warm step adds.

A step's time runs from the first finished step of a backlog to the last, by the trail, so it includes the commit.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

STEPWELL = Path(sys.executable).with_name("stepwell")
SCRIPTS = {
    "Native.java": """
        public class Native implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) { job.set("sum", (Long) job.get("n") + 1); }
        }""",
    "Declared.java": """
        import com.sos.js7.job.*;
        public class Declared extends Job<Declared.Arguments> {
            public static class Arguments extends JobArguments {
                JobArgument<Integer> n = new JobArgument<>("n", true);
                JobArgument<Integer> more = new JobArgument<>("more", false, 1);
                JobArgument<String> customer = new JobArgument<>("customer");
            }
            public void processOrder(OrderProcessStep<Arguments> step) {
                Arguments given = step.getDeclaredArguments();
                step.getOutcome().putVariable("sum", given.n.getValue() + given.more.getValue());
            }
        }""",
    "job.py": """class JS7Job(js7.Job):
        def processOrder(self, step): step.getOutcome().putVariable("sum", step.getArgumentValue("n") + 1)""",
    "job.js": """class JS7Job extends js7.Job {
        processOrder(step) { step.getOutcome().putVariable("sum", step.getArgumentValue("n") + 1); } }""",
}


def stepwell(folder, *arguments):
    subprocess.run([STEPWELL, *arguments], cwd=folder, check=True, capture_output=True)


def seconds_to_try(folder, script):
    started = time.perf_counter()
    stepwell(folder, "try", script, "--var", "n:=1")
    return time.perf_counter() - started


def milliseconds_per_step(folder, script, jobs):
    (folder / "flow.yaml").write_text(json.dumps({"elements": {"job": {"script": script, "parallel": 1}}}))
    (folder / "jobs.jsonl").write_text('{"n": 1, "customer": "Holm"}\n' * jobs)
    stepwell(folder, "submit", ".", "--jsonl", "jobs.jsonl")
    stepwell(folder, "run", ".", "--until-idle")
    with closing(sqlite3.connect(folder / ".stepwell/jobs.db")) as database:
        right = "SELECT count(*) FROM jobs WHERE status = 'done' AND json_extract(CAST(variables AS TEXT), '$.sum') = 2"
        assert database.execute(right).fetchone() == (jobs,)
        (seconds,) = database.execute("SELECT max(time) - min(time) FROM trail WHERE outcome = 'success'").fetchone()
    return seconds / jobs * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5_000)
    parser.add_argument("--tries", type=int, default=5)
    arguments = parser.parse_args()
    print(f"{'':16}{'try, s':>8}{'step, ms':>10}")
    for script, source in SCRIPTS.items():
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:  # /tmp may be memory, where fsync is free
            folder = Path(name)
            (folder / script).write_text(source)
            seconds_to_try(folder, script)  # fills the cache
            trying = statistics.median(seconds_to_try(folder, script) for _ in range(arguments.tries))
            print(f"{script:16}{trying:>8.2f}{milliseconds_per_step(folder, script, arguments.jobs):>10.3f}")


if __name__ == "__main__":
    main()
