"""Stepwell, always as the `stepwell` command with its defaults: sandbox, fsync and trail on."""

import json
import os
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing, contextmanager

from machine import BIN, STEPS, cpu_seconds, fill, megabytes, running, scratch, wait_until

SCRIPTS = {
    "Python": {"add.py": 'def run(job, step):\n    job.set("n", job.get("n", 0) + 1)\n'},
    "JavaScript": {"add.js": 'function run(job, step) { job.set("n", job.get("n", 0) + 1); }'},
    "Java": {
        "Add.java": """public class Add implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) { job.set("n", (Long) job.get("n", 0L) + 1); } }"""
    },
    "Switch": {
        "add.js": """function jobArrived(s : Switch, job : Job) {
            job.setPrivateData("n", Number(job.getPrivateData("n")) + 1); job.sendToSingle(job.getPath()); }"""
    },
    "JS7": {
        "Add.java": """import com.sos.js7.job.*;
            public class Add extends Job<Add.Arguments> {
                public static class Arguments extends JobArguments {
                    JobArgument<Long> n = new JobArgument<>("n", false, 0L); }
                public void processOrder(OrderProcessStep<Arguments> step) {
                    step.getOutcome().putVariable("n", step.getDeclaredArguments().n.getValue() + 1); } }"""
    },
}


def command(folder, *arguments):
    """Return how long it took."""
    started = time.perf_counter()
    done = subprocess.run([BIN / "stepwell", *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started


def query(folder, sql, *parameters):
    with closing(sqlite3.connect(folder / ".stepwell/jobs.db")) as database:
        return database.execute(sql, parameters).fetchall()


def write_flow(folder, files, first=None, last=None, **settings):
    """A chain of three elements that run the first of the files."""
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    elements = {f"s{n}": {"script": next(iter(files)), "to": f"s{n + 1}", **settings} for n in range(STEPS)}
    if last:
        elements[f"s{STEPS}"] = last
    else:
        del elements[f"s{STEPS - 1}"]["to"]
    (folder / "flow.yaml").write_text(json.dumps({"elements": {**({"in": first} if first else {}), **elements}}))


def drain(folder, jobs, *options, line='{"n": 0}\n'):
    """Steps a second, from the first commit of a step to the last, so that start-up does not count."""
    (folder / "jobs.jsonl").write_text(line * jobs)
    command(folder, "submit", ".", "--jsonl", "jobs.jsonl", *options)
    ((before,),) = query(folder, "SELECT max(id) - ? FROM jobs", jobs)
    command(folder, "run", ".", "--until-idle")
    done = "SELECT count(*) FROM jobs WHERE id > ? AND status = 'done' AND 0 + (CAST(variables AS TEXT) ->> 'n') = ?"
    assert query(folder, done, before, STEPS) == [(jobs,)]
    ((seconds,),) = query(folder, "SELECT max(time) - min(time) FROM trail WHERE job > ? AND seconds NOT NULL", before)
    return jobs * STEPS / seconds


def backlog(kind, jobs):
    with scratch() as folder:
        write_flow(folder, SCRIPTS[kind], last={"deliver": "out"} if kind == "Switch" else None)
        return drain(folder, jobs)


def three_switch_scripts(jobs):
    """Each is an execution group of its own, whose steps go one at a time."""
    with scratch() as folder:
        write_flow(folder, {f"add{n}.js": SCRIPTS["Switch"]["add.js"] for n in range(STEPS)}, last={"deliver": "out"})
        flow = json.loads((folder / "flow.yaml").read_text())
        for n in range(STEPS):
            flow["elements"][f"s{n}"]["script"] = f"add{n}.js"
        (folder / "flow.yaml").write_text(json.dumps(flow))
        return drain(folder, jobs)


def live_folder(jobs, different):
    """A chain of three JavaScript jobs, or of one job three times, behind a date monitor that uses date.js."""
    monitor = "function spooler_process_before() { return Date.today().is().thursday() || Date.today().getDate() > 0; }"
    body = """function spooler_process() { var all = spooler_task.order.params;
        all.set_var("n", Number(all.value("n")) + 1); return true; }"""
    names = [f"add{n * different}" for n in range(STEPS)]
    nodes = "".join(f'<job_chain_node state="s{n}" job="{name}" error_state="error"/>' for n, name in enumerate(names))
    with scratch() as folder:
        (folder / "stepwell.yaml").write_text("allow: {}\nlibraries: [datejs@0.0.2]\n")
        for name in names:
            (folder / f"{name}.job.xml").write_text(
                f'<job order="yes" stop_on_error="no"><script language="java:javascript"><![CDATA[{body}]]></script>'
                f'<monitor><script language="java:javascript"><![CDATA[{monitor}]]></script></monitor></job>'
            )
        (folder / "chain.job_chain.xml").write_text(
            f'<job_chain>{nodes}<job_chain_node state="success"/><job_chain_node state="error"/></job_chain>'
        )
        return drain(folder, jobs, "--flow", "chain")


def hot_folder(files):
    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"], {"watch": "in", "to": "s0"}, {"deliver": "out"})
        fill(folder / "in", files)
        time.sleep(2)  # so that the files have settled
        with host(folder):
            started = time.time()
            wait_until(lambda: query(folder, "SELECT 1 FROM jobs WHERE id = ? AND status = 'done'", files), pause=0.2)
            wait_until(lambda: not query(folder, "SELECT 1 FROM jobs WHERE status != 'done' LIMIT 1"), pause=0.2)
        assert len(os.listdir(folder / "out")) == files
        return files * STEPS / (query(folder, "SELECT max(updated) FROM jobs")[0][0] - started)


@contextmanager
def host(folder, *options):
    with running([BIN / "stepwell", "run", ".", *options], folder) as process:
        wait_until(lambda: "running" in (folder / "output").read_text() or process.poll(), pause=0.005)
        assert process.poll() is None, (folder / "output").read_text()
        yield process


def _through_client(jobs, pause):
    """The time of each submit, and of the end of each job's last step."""
    from stepwell import Client

    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"])
        with host(folder), Client(folder) as client:
            time.sleep(1)
            submits = []
            for _ in range(jobs):
                submits.append(time.time())
                client.submit(variables={"n": 0})
                if pause:
                    time.sleep(pause)
            wait_until(lambda: query(folder, "SELECT count(*) FROM jobs WHERE status = 'done'") == [(jobs,)])
        return submits, [end for (end,) in query(folder, "SELECT updated FROM jobs ORDER BY id")]


def one_at_a_time(jobs):
    submits, ends = _through_client(jobs, 0)
    return jobs * STEPS / (max(ends) - submits[0])


def latency(jobs, pause):
    """Until the last step has run, which is how Huey's is taken."""
    return statistics.median(end - start for start, end in zip(*_through_client(jobs, pause), strict=True))


def latency_to_disk(jobs, pause):
    """Until the host has said that the job is done, which it does after the commit."""
    from stepwell import Client

    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"])
        arguments = [BIN / "stepwell", "run", ".", "--json"]
        process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        with process, Client(folder) as client:
            process.stderr.readline()
            times = []
            for _ in range(jobs):
                time.sleep(pause)
                started = time.perf_counter()
                client.submit(variables={"n": 0})
                next(line for line in process.stdout if json.loads(line)["element"] == f"s{STEPS - 1}")
                times.append(time.perf_counter() - started)
            process.terminate()
    return statistics.median(times)


def start_up(*arguments):
    with scratch() as folder:
        for files in (SCRIPTS["Python"], SCRIPTS["JavaScript"]):
            write_flow(folder, files)
        return statistics.median(command(folder, *arguments) for _ in range(9))


def idle():
    """Megabytes, and per cent of a core, with a hot folder and workers for Python and JavaScript, after 100 jobs."""
    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"] | SCRIPTS["JavaScript"], {"watch": "in", "to": "s0"}, {"deliver": "out"})
        (folder / "flow.yaml").write_text((folder / "flow.yaml").read_text().replace("add.py", "add.js", 1))
        fill(folder / "in", 100)
        with host(folder) as process:
            wait_until(lambda: query(folder, "SELECT count(*) FROM jobs WHERE status = 'done'") == [(100,)])
            time.sleep(3)
            before = cpu_seconds(process.pid)
            time.sleep(10)
            return megabytes(process.pid), (cpu_seconds(process.pid) - before) * 10


def many_flows(flows, busy, jobs):
    """The most megabytes in use."""
    with scratch() as folder:
        for number in range(flows):
            write_flow(folder / f"f{number}", SCRIPTS["Python"], {"watch": "in", "to": "s0"}, {"deliver": "out"})
        (folder / "jobs.jsonl").write_text("{}\n" * jobs)
        for number in range(busy):
            command(folder, "submit", f"f{number}", "--state", ".stepwell", "--jsonl", "jobs.jsonl")
        with host(folder) as process:
            peak = megabytes(process.pid)
            while query(folder, "SELECT 1 FROM jobs WHERE status = 'waiting' AND due IS NULL LIMIT 1"):
                peak = max(peak, megabytes(process.pid))
                time.sleep(0.3)
            return peak


def large_state(jobs, more):
    """The rate with all these jobs queued, and the rate once they are finished."""
    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"])
        return drain(folder, jobs), drain(folder, more)


def beside_held_jobs(held, jobs):
    with scratch() as folder:
        source = SCRIPTS["Python"]["add.py"] + '    if job.get("stay"):\n        job.hold()\n'
        write_flow(folder, {"add.py": source})
        (folder / "held.jsonl").write_text('{"stay": true}\n' * held)
        command(folder, "submit", ".", "--jsonl", "held.jsonl")
        command(folder, "run", ".", "--until-idle")
        return drain(folder, jobs)


def large_payload(size):
    """Whether the very same file came out, and the megabytes in use at most."""
    with scratch() as folder:
        write_flow(folder, SCRIPTS["Python"], {"watch": "in", "to": "s0"}, {"deliver": "out"})
        (folder / "in").mkdir()
        with open(folder / "in/large", "wb") as file:
            file.writelines(b"x" * 1024 for _ in range(size // 1024))
        inode, peak = (folder / "in/large").stat().st_ino, 0
        with host(folder) as process:
            while not (folder / "out/large").exists():
                peak = max(peak, megabytes(process.pid))
            return (folder / "out/large").stat().st_ino == inode, max(peak, megabytes(process.pid))


def cpu_heavy(cores, jobs):
    allowed = os.sched_getaffinity(0)
    with scratch() as folder:
        write_flow(folder, {"add.py": SCRIPTS["Python"]["add.py"] + "    sum(i * i for i in range(400_000))\n"})
        os.sched_setaffinity(0, sorted(allowed)[:cores])
        try:
            return drain(folder, jobs)
        finally:
            os.sched_setaffinity(0, allowed)


def behind_a_slow_job(seconds, jobs, also="pass"):
    """From the start of a step that computes for this long, in mid-queue, until all other jobs are done."""
    slow = jobs // 2
    source = f"""import time
{SCRIPTS["Python"]["add.py"]}
    if job.id != {slow}:
        {also}
    elif job.get("n") == 1:
        job.set("started", time.time())
        while time.time() < job.get("started") + {seconds}: pass
"""
    with scratch() as folder:
        write_flow(folder, {"add.py": source})
        drain(folder, jobs)
        ((started,),) = query(folder, "SELECT CAST(variables AS TEXT) ->> 'started' FROM jobs WHERE id = ?", slow)
        return query(folder, "SELECT max(updated) FROM jobs WHERE id != ?", slow)[0][0] - started
