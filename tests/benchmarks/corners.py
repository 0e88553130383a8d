"""Times the commands, and flows of unusual shapes, on a small and a large input. Name cases to run only those."""

import argparse
import json
import shutil
import time
from pathlib import Path

from machine import compile_product, fill, scratch
from ours import SCRIPTS, command, host, query, write_flow

ADD = SCRIPTS["Python"]["add.py"]
cases = {}


def case(small, large, unit):
    """A case prepares its folder, and yields the name of each action after it is done."""

    def register(function):
        cases[function.__name__] = function, small, large, unit
        return function

    return register


def one_element(folder, body, file="work.py", others=None, **settings):
    (folder / file).write_text(f"def run(job, step):\n    {body}\n" if file.endswith(".py") else body)
    (folder / "flow.yaml").write_text(
        json.dumps({"elements": {"work": {"script": file, **settings}, **(others or {})}})
    )


def queue(folder, jobs):
    (folder / "jobs.jsonl").write_text("".join(f'{{"number": {n}, "of": {jobs}}}\n' for n in range(jobs)))
    command(folder, "submit", ".", "--jsonl", "jobs.jsonl")


def drained(folder):
    command(folder, "run", ".", "--until-idle")
    assert query(folder, "SELECT status, error FROM jobs WHERE status != 'done' LIMIT 1") == []


def each_of(folder, *lines):
    for line in lines:
        command(folder, *line.split())
        yield f"`{line}`"


@case(100, 100_000, "failed jobs")
def operating(folder, size):
    one_element(folder, 'print("job", job.id); job.fail("no")')
    yield
    queue(folder, size)
    yield "`submit . --jsonl`"
    yield from each_of(
        folder,
        "run . --until-idle",
        "status .",
        "jobs .",
        "jobs . --search nowhere",
        "jobs . --json",
        "jobs . --all",
        "show . 1",
        "logs .",
        "backup . copy",
        "retry . --status failed",
        "pause .",
        "resume .",
        "cancel . --status waiting",
    )


@case(10, 10_000, "files")
def files(folder, size):
    one_element(folder, "job.write_text(job.read_text().upper())", to="out", others={"out": {"deliver": "out"}})
    fill(folder / "given", size)
    yield
    command(folder, "submit", ".", *(f"given/{n}.txt" for n in range(size)))
    yield "`submit` of them all"
    yield from each_of(folder, "backup . copy")
    drained(folder)
    yield "rewriting and delivering each"


@case(10, 20_000, "files in one job")
def job_folder(folder, size):
    targets = {name: {"deliver": name} for name in ("one", "two")}
    one_element(folder, "pass", to=list(targets), others=targets)
    fill(folder / "given", size)
    yield
    yield from each_of(folder, "submit . given", "show . 1", "try work.py --file given")
    drained(folder)
    yield "delivering it twice"


@case(2, 200, "flows")
def many_flows(folder, size):
    from stepwell import Client

    for number in range(size):
        write_flow(folder / f"f{number}", {"add.py": ADD}, {"watch": "in", "to": "s0"}, {"deliver": "out"})
    yield
    yield from each_of(folder, "submit . --flow f0", "status .", "pause . --flow f1", "check .", "editor f0", "doctor")
    with host(folder), Client(folder) as client:
        yield "starting a host"
        for _ in range(200):
            client.wait(client.submit(flow="f0"))
        yield "200 jobs, one after the other"


@case(10, 5_000, "steps of one job")
def long_trail(folder, size):
    one_element(
        folder,
        f'print(job.id); job.set("n", n := job.get("n", 0) + 1); job.send("work" if n < {size} else "success")',
        to={"work": "work"},
    )
    queue(folder, 1)
    yield
    drained(folder)
    yield "running them"
    yield from each_of(folder, "show . 1", "logs . 1")


@case(10, 2_000, "jobs")
def shapes(folder, size):
    joining = """held = step.held_jobs()
    if len(held) + 1 < min(100, job.get("of")):
        return job.hold()
    for each in held:
        each.send_to_null()"""
    (folder / "granted").mkdir()
    for what, body, settings in (
        ("each takes a number from `step.count`", 'job.set("n", step.count("n"))', {}),
        ("each joins a set of 100 with `held_jobs`", joining, {}),
        ("each has a write grant", "pass", {"allow": {"write": ["granted"]}}),
        ("each fails once", 'assert job.get("again") or job.set("again", True)', {"retry": 1}),
        ("each is a shell script", "true", {"file": "work.sh"}),
    ):
        one_element(folder, body, **settings)
        queue(folder, size)
        yield
        drained(folder)
        yield what


@case(10, 1_000, "jobs")
def one_set(folder, size):
    body = f"""if len(held := step.held_jobs()) < {size - 1}:
        return job.hold()
    for each in held:
        each.send_to_null()"""
    one_element(folder, body)
    queue(folder, size)
    yield
    drained(folder)
    yield "all join one set with `held_jobs`"


@case(1, 200, "chains")
def live_folder(folder, size):
    (folder / "stepwell.yaml").write_text("allow: {}")
    script = '<script language="java:javascript">function spooler_process() { return true; }</script>'
    for n in range(size):
        (folder / f"job{n}.job.xml").write_text(f'<job order="yes">{script}</job>')
        (folder / f"c{n}.job_chain.xml").write_text(f'<job_chain><job_chain_node state="a" job="job{n}"/></job_chain>')
        (folder / f"c{n},daily.order.xml").write_text('<order><run_time single_start="12:30"/></order>')
    yield
    yield from each_of(folder, "check .", "simulate . --from 2027-01-01 --to 2027-02-01", "status .")


@case(1, 12, "months")
def porting(folder, size):
    """The sample's file never comes, so each day has 31 steps. Then it is there, and each has three."""
    shutil.copytree(Path(__file__).parents[2] / "samples/jobscheduler", folder, dirs_exist_ok=True)
    months = ("simulate", "live", "--from", "2027-01-01", "--to", f"{2027 + size // 12}-{size % 12 + 1:02}-01")
    yield
    command(folder, *months)
    yield "`simulate` of the sample chain, with 30 setbacks each working day"
    (folder / "incoming/bookings.csv").touch()
    command(folder, *months)
    yield "the same with its file there"


@case(1, 1, "year")
def calendar(folder, _):
    (folder / "monitor.js").write_text("function spooler_process_before() { return Date.today().is().thursday(); }")
    yield
    command(folder, "calendar", "monitor.js", "--year", "2027", "--library", "datejs@0.0.2")
    yield "`calendar` of a monitor that uses date.js"


def measure(function, size):
    with scratch() as folder:
        started = time.perf_counter()
        for what in function(folder, size):
            if what:
                yield what, f"{time.perf_counter() - started:.2f} s"
            started = time.perf_counter()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    compile_product()
    print("| Input | Work | Small | Large |\n|---|---|---|---|")
    for name in parser.parse_args().cases or cases:
        function, small, large, unit = cases[name]
        quick = dict(measure(function, small))
        for what, figure in measure(function, large):
            print(f"| {small:,} and {large:,} {unit} | {what} | {quick[what]} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
