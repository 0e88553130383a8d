"""Hypothesis drives a real host and the operator's commands, and compares every job with a small model."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from flows import files_in, flow, stored_files, submit_file
from project import Project, wait_until

ELEMENTS = "work: {script: work.py, parallel: 1, retry: 1, to: out}\nout: {deliver: out}"
WORK = """
    kind = job.name.partition("-")[0]
    job.write_text(job.read_text() + "+")
    if kind == "broken" or (kind == "flaky" and step.attempt == 1):
        raise ValueError(kind)
    if kind == "waits" and not job.get("seen"):
        job.set("seen", True)
        job.hold()
    """


@dataclass
class Modelled:
    name: str
    status: str = "waiting"
    content: str = "given"

    def run(self):
        if self.name.startswith("broken"):
            self.status = "failed"
        else:
            self.content += "+"
            self.status = "held" if self.name.startswith("waits") and self.content == "given+" else "done"


class Host(RuleBasedStateMachine):
    """A job that a host may have been at is `unsure` until a host has caught up, and is left alone so long."""

    def __init__(self):
        super().__init__()
        self.project = Project(Path(tempfile.mkdtemp(), "project"))
        flow(self.project, ELEMENTS, work=WORK)
        self.jobs, self.unsure, self.host, self.running = [], set(), None, ExitStack()

    @initialize()
    def begin(self):
        self.submit(["waits", "broken", "flaky"])

    @rule(kinds=st.lists(st.sampled_from(["good", "flaky", "broken", "waits"]), min_size=1, max_size=3))
    def submit(self, kinds):
        for kind in kinds:
            self.jobs.append(job := Modelled(f"{kind}-{len(self.jobs)}"))
            submit_file(self.project, job.name, job.content)
        self.note_what_may_run()

    @rule(number=st.integers(0, 20))
    def retry(self, number):
        self.operate("retry", number, ("failed", "held"), "waiting")

    @rule(number=st.integers(0, 20))
    def cancel(self, number):
        self.operate("cancel", number, ("waiting", "held"), "failed")

    def operate(self, command, number, allowed, status):
        job = self.jobs[number := number % len(self.jobs)]
        if job.name not in self.unsure:
            self.project.cli(command, ".", number + 1, codes=(0,) if job.status in allowed else (2,))
            if job.status in allowed:
                job.status = status
            self.note_what_may_run()

    def note_what_may_run(self):
        if self.host:
            self.unsure |= {job.name for job in self.jobs if job.status == "waiting"}

    @precondition(lambda self: not self.host)
    @rule()
    def restart(self):
        self.project.write("../host.log", "")
        self.host = self.running.enter_context(self.project.host())
        wait_until(lambda: "running" in self.project.host_log)
        self.note_what_may_run()

    @precondition(lambda self: self.host)
    @rule()
    def crash(self):
        assert self.host.poll() is None, self.project.host_log
        self.running.close()
        self.host = None

    @precondition(lambda self: self.host)
    @rule()
    def catch_up(self):
        wait_until(lambda: not {"waiting", "running"} & {job["status"] for job in self.project.jobs()}, seconds=30)
        self.compare()

    def compare(self):
        for job in self.jobs:
            if job.status == "waiting":
                job.run()
        self.unsure.clear()
        found = [(job["name"], job["status"]) for job in self.project.jobs()]
        assert found == [(job.name, job.status) for job in self.jobs]
        delivered = {job.name: job.content.encode() for job in self.jobs if job.status == "done"}
        assert files_in(self.project.root / "out") == delivered

    def teardown(self):
        self.running.close()
        self.project.run()
        self.compare()
        kept = [job.content.encode() for job in self.jobs if job.status != "done"]
        assert sorted(stored_files(self.project).values()) == sorted(kept)
        shutil.rmtree(self.project.root.parent)


TestHost = Host.TestCase
TestHost.settings = settings(max_examples=6, stateful_step_count=25, phases=[Phase.generate])
