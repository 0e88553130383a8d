"""Reads from a system-call trace what a power cut could undo at each moment, and checks that nothing relies on it.

The trace shows the pages that go to SQLite's log, so the commit that relies on a path is the first one that names it.
"""

import os
import re
import shutil
import subprocess

import pytest

from flows import files_in, flow
from project import STEPWELL
from stepwell.files.mounts import mount_of
from stepwell_sandbox.policy import lies_in

CALLS = "/^(p?write(64)?|openat|(mkdir|link|unlink|rename)(at2?)?|f(data)?sync|syncfs)$"
PATH = re.compile(r'(?:<([^>]*)>, )?"([^"]*)"')
PIN = re.compile(r"/proc/self/fd/(\d+)")
FEW = {"a.txt": "a", "box/inner/one": "1"}
MANY = FEW | {f"box/{number}": "" for number in range(40)}  # which are synced with their whole file system


def calls_in(trace):
    """Each as its kind, its paths and its text."""
    pins = {}
    for thread, name, line in re.findall(r"^(\d+) +(\w+)\((.*)$", trace, re.MULTILINE):
        text = PIN.sub(lambda pin, thread=thread: pins.get((thread, pin[1]), pin[0]), line)
        if "O_PATH" in text and (opened := re.search(r"= (\d+)<(.*)>$", text)):
            pins[thread, opened[1]] = opened[2]
        kind = re.search("write|syncfs|sync|open|mkdir|unlink|link|rename", name)[0]
        if kind in ("write", "sync", "syncfs"):
            yield kind, re.findall("<([^>]*)>", text)[:1], text
        elif kind != "open" or "O_CREAT" in text:
            yield kind, [os.path.join(*each) for each in PATH.findall(text)], text


class Disk:
    """What has been changed and not synced."""

    def __init__(self, contents):
        self.contents, self.names = set(contents), set()

    def follow(self, kind, paths):
        if kind == "write":
            self.contents.add(paths[0])
        elif kind == "sync":
            self.contents.discard(paths[0])
            self.names = {each for each in self.names if os.path.dirname(each) != paths[0]}
        elif kind == "syncfs":
            for unsynced in (self.contents, self.names):
                unsynced -= {each for each in unsynced if mount_of(each) == mount_of(paths[0])}
        elif kind == "unlink":
            self.contents.discard(paths[0])
            self.names.discard(paths[0])
        else:
            for unsynced in (self.contents, self.names) if len(paths) == 2 else ():
                inside = {each for each in unsynced if lies_in(each, paths[:1])}
                unsynced -= inside if kind == "rename" else set()
                unsynced |= {paths[1] + each.removeprefix(paths[0]) for each in inside}
            self.names.add(paths[-1])

    def at_risk(self, path):
        return [each for each in self.contents | self.names if lies_in(each, [path]) or lies_in(path, [each])]


def faults_in(calls, state, place, given):
    log, inbox, out = f"{state}/jobs.db-wal", f"{place}/in", f"{place}/out"
    renames = [paths for kind, paths, _ in calls if kind == "rename"]
    stored = {old for old, new in renames if "/payloads/" in new and "/payloads/" not in old}
    kept = {new for old, new in renames if old in stored}
    delivered = {new for _, new in renames if os.path.dirname(new) == out}
    staged = {old for old, new in renames if new in delivered and lies_in(old, [out])}
    assert (len(stored), len(delivered)) == (6, 4)  # two items, each taken in, changed and sent twice

    disk, unnamed, safe = Disk(f"{inbox}/{name}" for name in given), stored | staged | delivered, set()
    named, originals = set(), 0
    for kind, paths, text in calls:
        if (kind, paths) == ("write", [log]):
            yield from (f"the move to {each} is struck off before it is synced" for each in disk.names & kept)
            for path in [each for each in unnamed if each.removeprefix(f"{state}/") in text]:
                yield from (f"a commit relies on {path} before {each} is synced" for each in disk.at_risk(path))
                unnamed.remove(path)
                named.add(path)
        elif (kind, paths) == ("sync", [log]):
            safe |= named
        elif kind == "rename" and paths[0] in stored | staged and paths[0] not in safe:
            yield f"{paths[0]} is moved before its commit is synced"
        elif kind == "rename" and paths[1] in delivered:
            yield from (f"{paths[1]} is delivered before {each} is synced" for each in disk.at_risk(paths[0]))
        elif kind in ("unlink", "rename") and paths[0] in (f"{inbox}/a.txt", f"{inbox}/box"):
            originals += 1
            copy = next(old for old, new in renames if old in stored and new.endswith(os.path.basename(paths[0])))
            if paths[-1] != copy and copy not in safe:
                yield f"{paths[0]} is removed before the commit of its copy is synced"
        disk.follow(kind, paths)
    assert (unnamed, originals) == (set(), 2)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("given", [FEW, MANY], ids=["few", "many"])
def test_files_and_folders_are_synced_before_anything_relies_on_them(project, place, given):
    flow(
        project,
        f"""
        inbox: {{watch: {place}/in, settle: 0, to: work}}
        work: {{script: work.py, parallel: 1, to: out}}
        out: {{deliver: {place}/out}}
        """,
        work="""
        step.write_text(job.writable_path() + ("/inner/one" if job.name == "box" else ""), "changed")
        job.send(name="first-" + job.name)
        job.send(name="second-" + job.name)
        """,
    )
    for name, content in given.items():
        project.write(place / "in" / name, content)
    trace = project.root.parent / "trace"
    strace = ["strace", "-fyz", "--string-limit=5000", f"--trace={CALLS}", f"--output={trace}"]
    subprocess.run([*strace, STEPWELL, "run", project.root, "--until-idle"], check=True)
    assert list(filter(None, files_in(place / "out").values())) == [b"changed"] * 4

    calls, state = list(calls_in(trace.read_text())), project.root / ".stepwell"
    assert list(faults_in(calls, state, place, given)) == []
    one_by_one = [("sync", each) for each in ("jobs.db-wal", "/staging/", "/payloads/", "/out")]
    for kind, where in one_by_one if given is FEW else [("syncfs", "")]:
        careless = [call for call in calls if not (call[0] == kind and where in call[1][0])]
        assert list(faults_in(careless, state, place, given)), f"the check is blind to each {kind} of {where}"
