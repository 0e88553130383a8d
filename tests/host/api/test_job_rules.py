"""A model of the send, fail and auto-complete rules, held against a running host.

Hypothesis writes a step call by call, for its own job and for those that wait, and then lets the host run it.
"""

import json
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from flows import files_in, flow
from project import wait_until
from stepwell.flow.loading import load_project
from stepwell.operations import NewJob, Operations
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder

# Its own job waits unless it is sent or failed, so that there are always others to act on.
SCRIPT = """
jobs = {each.name: each for each in (*step.held_jobs(), job)}
for name, call, value in job.get("calls"):
    target = jobs[name]
    if call == "payload":
        target.send_to_single(target.path, value + "." + target.get("label", "none"))
    elif call == "file":
        step.write_text(path := target.create_path_with_name(value), value)
        target.send_to_single(path)
    elif call == "label":
        target.set("label", value)
    elif call == "auto":
        target.set_auto_complete(value)
    elif call == "null":
        target.send_to_null(target.path)
    elif call == "fail":
        target.fail(value)
    elif call == "raise":
        raise ValueError(value)
if not any(name == job.name and call in ("payload", "file", "null", "fail") for name, call, _ in job.get("calls")):
    job.hold()
"""
WHICH = st.integers(0, 3)
NUMBERS = count()


@dataclass
class Intent:
    """What the step that is being written has asked for one job."""

    label: str
    outputs: dict = field(default_factory=dict)
    was_sent: bool = False
    completes: bool = True
    error: str | None = None


def machine_for(project, database):
    operations, (the_flow,) = Operations(database), load_project(project.root, Plugins(print)).flows

    class Rules(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.ids, self.waiting, self.ended, self.delivered = {}, {}, {}, {}
            self.begin()

        def begin(self):
            self.own, self.calls = f"job{next(NUMBERS)}", []
            self.intents = {name: Intent(label) for name, label in {self.own: "none", **self.waiting}.items()}

        def call(self, which, call, value=None):
            name = list(self.intents)[which % len(self.intents)]
            self.calls.append([name, call, value])
            return name, self.intents[name]

        @rule(which=WHICH, kind=st.sampled_from(["payload", "file", "null"]))
        def send(self, which, kind):
            name, intent = self.call(which, kind, output := f"output{next(NUMBERS)}")
            intent.was_sent = True
            intent.outputs |= {"payload": {f"{output}.{intent.label}": name}, "file": {output: output}}.get(kind, {})

        @rule(which=WHICH)
        def relabel(self, which):
            label = f"label{next(NUMBERS)}"
            self.call(which, "label", label)[1].label = label

        @rule(which=WHICH, flag=st.booleans())
        def set_auto_complete(self, which, flag):
            self.call(which, "auto", flag)[1].completes = flag

        @rule(which=WHICH)
        def fail(self, which):
            intent = self.call(which, "fail", message := f"error{next(NUMBERS)}")[1]
            intent.error = intent.error or message

        @rule(raises=st.sampled_from([False, False, False, True]))
        def end_the_step(self, raises):
            if raises:
                self.call(0, "raise", "broken")
                self.intents[self.own].error = self.intents[self.own].error or "broken"
            self.predict(raises)
            file = project.write(f"given/{self.own}", self.own)
            (self.ids[self.own],) = operations.submit(
                the_flow, [NewJob(json.dumps({"calls": self.calls}).encode(), file)]
            )
            self.compare()
            self.begin()

        def predict(self, raises):
            step_failed = self.intents[self.own].error is not None
            for name, intent in self.intents.items():
                label = self.waiting.pop(name, None)
                # A job is not discarded by a step that has failed: its content may have gone into a void output.
                is_void = raises or (step_failed and not intent.outputs)
                if intent.error:
                    self.ended[name] = ("failed", intent.error)
                elif is_void:
                    self.waiting[name] = label
                else:
                    self.delivered |= intent.outputs
                    if intent.was_sent and intent.completes:
                        self.ended[name] = ("done", "")
                    else:
                        self.waiting[name] = intent.label

        def compare(self):
            first = min(self.ids.values())

            def jobs():
                return [database.job(number) for number in range(first, database.last_job_id() + 1)]

            wait_until(lambda: database.job(self.ids[self.own]).status not in ("waiting", "running"))
            wait_until(lambda: all(job.status not in ("waiting", "running") for job in jobs()))
            for name, number in self.ids.items():
                job, (status, error) = database.job(number), self.ended.get(name, ("held", ""))
                assert (name, job.status, (job.error or "").rpartition(": ")[2]) == (name, status, error)
                if status != "done":
                    assert Path(database.folder.payloads(job.flow), job.payload).read_text() == name
            assert {name: text.decode() for name, text in files_in(project.root / "out").items()} == self.delivered

        def teardown(self):
            for name in self.ids:
                if database.job(self.ids[name]).status == "held":
                    operations.cancel(self.ids[name])
            for name in project.names("out"):
                (project.root / "out" / name).unlink()

    return Rules


def test_sends_failures_and_auto_completion_follow_the_model(project):
    flow(project, "s: {script: s.py, to: out}\nout: {deliver: out}", s=SCRIPT)
    project.run()
    with closing(Database(StateFolder(project.root / ".stepwell"))) as database, project.host():
        machine = machine_for(project, database)
        run_state_machine_as_test(machine, settings=settings(max_examples=25, stateful_step_count=40))
        assert database.last_job_id() > 100
