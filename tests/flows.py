"""Shorthands for tests that drive whole flows."""

import asyncio
import json
import textwrap
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from project import wait_until
from stepwell.clock import VirtualClock
from stepwell.engine.engine import Engine
from stepwell.engine.observer import Observer
from stepwell.flow.loading import load_project
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


def flow(project, elements, top="", **bodies):
    """Write `flow.yaml`, and for each keyword a Python script with that body of `run`."""
    project.write("flow.yaml", f"{top}\nelements:\n{_block(elements)}")
    for name, body in bodies.items():
        project.write(f"{name}.py", f"import os, time\ndef run(job, step):\n{_block(body)}")


def _block(text):
    return textwrap.indent(textwrap.dedent(text).strip("\n"), "    ") + "\n"


def submit(project, *jobs):
    """One job for each dictionary of variables."""
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "".join(json.dumps(job) + "\n" for job in jobs)))


def submit_file(project, name="a.txt", content="content", *options):
    project.cli("submit", ".", project.write(f"given/{name}", content), *options)


def column(records, key):
    return [record[key] for record in records]


def variable(jobs, name):
    return [job["variables"].get(name) for job in jobs]


def trail(project, job_id):
    return [(entry["element"], entry["outcome"]) for entry in project.records("show", ".", job_id)[0]["trail"]]


def wait_for_statuses(project, *statuses):
    wait_until(lambda: column(project.jobs(), "status") == list(statuses), seconds=30)
    return project.jobs()


def files_in(folder):
    """The content of every file, hidden ones too, by its relative path."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stored_files(project):
    """What the state folder holds besides its own few files."""
    return {name: content for name, content in files_in(project.root / ".stepwell").items() if "/" in name}


def descendants(process_id):
    tasks = Path(f"/proc/{process_id}/task")
    try:
        children = [int(child) for file in tasks.glob("*/children") for child in file.read_text().split()]
    except OSError:
        return []
    return [each for child in children for each in (child, *descendants(child))]


def is_alive(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Record(Observer):
    def __init__(self):
        self.steps, self.notices = [], []

    def committed(self, events):
        self.steps += (event for event in events if event.seconds is not None)

    def noticed(self, notice):
        self.notices.append(notice.message)


def run_between(project, start, end, changes=None, overrides=None):
    """Run the real engine on a virtual clock, between two ISO times. `changes` are fields of elements, by name."""
    plugins, record = Plugins(print), Record()
    (loaded,) = load_project(project.root, plugins).flows
    changed = {name: replace(loaded.elements[name], **fields) for name, fields in (changes or {}).items()}
    flows = [replace(loaded, elements={**loaded.elements, **changed})]
    clock = VirtualClock(*(datetime.fromisoformat(each).timestamp() for each in (start, end)))
    with closing(Database(StateFolder(project.root / ".stepwell"))) as database:
        asyncio.run(Engine(flows, database, plugins, overrides, clock, record).run())
    return record
