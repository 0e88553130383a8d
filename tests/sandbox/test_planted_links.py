"""The host is not confined, so it must follow no symbolic link that a script could have put in its way."""

import json
import os
import shutil

import pytest

from flows import column, files_in, flow, submit_file, wait_for_statuses
from project import wait_until
from stepwell.files import durable, trees
from stepwell_sandbox import libc

AT_FDCWD, RENAME_EXCHANGE = -100, 2
PRIVATE = {"private.txt": b"private"}


@pytest.fixture
def private(project):
    return project.write(project.root.parent / "private/private.txt", "private").parent


@pytest.fixture
def data(tmp_path):
    """What scripts may write."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def swap(path, target):
    """In one move, or the host would make the folder again."""
    (link := path.with_name(f"former-{path.name}")).symlink_to(target)
    libc.call("renameat2", AT_FDCWD, bytes(link), AT_FDCWD, bytes(path), RENAME_EXCHANGE)


def native(elements):
    return {"flow.yaml": f"elements:\n  one: {elements}\n  s: {{script: s.py}}", "s.py": "def run(job, step): pass"}


def chain(source, sink='remove="yes"', sidecar=""):
    return {
        "files.job_chain.xml": f"""<job_chain><file_order_source directory="{source}" regex="none"/>
            <file_order_sink state="end" {sink}/></job_chain>""",
        "stepwell.yaml": sidecar,
    }


ROADS = {
    "watch": native("{watch: DATA/box, pattern: none, to: s}"),
    "deliver": native("{deliver: DATA/box}"),
    "a link that leads to it": native("{deliver: ../shortcut}"),
    "a grant": native("{script: s.py, allow: {read: [../shortcut]}}"),
    "a secret": native("{script: s.py, secrets: {key: {file: DATA/box/private.txt}}}"),
    "a script": native("{script: DATA/box/code.py}"),
    "a file order source": chain("DATA/box"),
    "a file order sink": chain("DATA/in", 'move_to="DATA/box"'),
    "a path map": chain("c:/in", sidecar="map_path: {'c:/in': DATA/box}"),
    "a working folder": chain(".", sidecar="workdir: DATA/box"),
    "a JS7 file order source": {
        "w.workflow.json": json.dumps({"instructions": []}),
        "in.fileordersource.json": json.dumps({"workflowName": "w", "directory": "DATA/box", "pattern": "none"}),
    },
}


@pytest.mark.parametrize("files", ROADS.values(), ids=ROADS)
def test_a_flow_with_a_path_through_a_link_that_scripts_may_change_is_refused(project, data, private, files):
    (data / "in").mkdir()
    (data / "box").symlink_to(private)
    (data.parent / "shortcut").symlink_to("data/box")
    project.write(private / "code.py", "def run(job, step): pass")
    for name, text in files.items():
        project.write(name, text.replace("DATA", str(data)))
    refusal = project.refusal("run", ".", "--until-idle", "--allow-write", data)
    assert f"a path leads through the link {data}/box, which scripts may change" in refusal
    assert refusal.startswith("flow.yaml:2: ") == ("flow.yaml" in files)
    project.cli("check", ".")  # a link that is out of their reach is the user's own


def test_the_command_line_and_other_flows_count_and_a_sound_flow_still_runs(project, data, private):
    (data / "box").symlink_to(private)
    project.write("a/flow.yaml", f"elements: {{out: {{deliver: {data}/box}}}}")
    project.write("b/flow.yaml", f"elements: {{s: {{script: s.py, allow: {{write: [{data}]}}}}}}")
    project.write("b/s.py", "def run(job, step): pass")
    submit_file(project, "a.txt", "a", "--flow", "a")
    submit_file(project, "b.txt", "b", "--flow", "b")
    assert "give the real path" in project.cli("run", ".", "--until-idle", codes=(0, 2)).output
    assert [job["status"] == "waiting" for job in project.jobs()] == [True, False]
    for option in (f"--allow-read={data}/box", f"--map-path=c:/in={data}/box"):
        assert "give the real path" in project.refusal("try", "b/s.py", option, "--allow-write", data)


def test_folders_that_become_links_while_the_host_runs_are_not_followed(project, data, private):
    flow(
        project,
        f"""
        work: {{script: work.py, to: out}}
        inbox: {{watch: {data}/in, settle: 0, to: work}}
        out: {{deliver: {data}/out/made}}
        """,
        work="pass",
    )
    with project.host():
        wait_until(lambda: "running" in project.host_log)
        project.write(data / "in/first", "1")
        wait_for_statuses(project, "done")
        swap(data / "in", private)
        (elsewhere := data.parent / "elsewhere").mkdir()
        swap(data / "out", elsewhere)
        submit_file(project, "second")
        wait_until(lambda: files_in(private) != PRIVATE or project.host_log.count("has become a symbolic link") >= 2)
        assert (files_in(private), os.listdir(elsewhere)) == (PRIVATE, [])
        assert column(project.jobs(), "name") == ["first", "second"]
        (data / "out").unlink()
        wait_for_statuses(project, "done", "done")
    assert os.listdir(data / "out/made") == ["second"]


def test_a_file_that_was_left_in_its_folder_is_not_delivered_through_a_link(project, data, private):
    flow(
        project,
        f"""
        inbox: {{watch: {data}/in, settle: 0, leave: true, to: work}}
        work: {{script: work.py, allow: {{write: [{data}]}}, to: out}}
        out: {{deliver: out}}
        """,
        work=f"""
        while not os.path.islink("{data}/in"):
            os.rename("{data}/in", "{data}/former" + str(time.time_ns()))
            try: os.symlink("{private}", "{data}/in")
            except FileExistsError: pass  # the host has made the folder again
        """,
    )
    project.write(data / "in/private.txt", "harmless")
    with project.host():
        (job,) = wait_until(lambda: [job for job in project.jobs() if job["status"] in ("done", "failed")])
        assert files_in(project.root / "out") == {}
        wait_until(lambda: not project.names("out"))  # the staging folder goes after the commit
    assert project.names("out") == []
    assert "symbolic link" in job["error"]


def swapping_before(monkeypatch, owner, name, is_the_moment, path, target):
    """Lose the race against a script, at the worst moment."""
    function = getattr(owner, name)

    def late(first, *others, **options):
        if is_the_moment(os.path.realpath(first)) and not path.is_symlink():
            shutil.rmtree(path)
            path.symlink_to(target)
        return function(first, *others, **options)

    monkeypatch.setattr(owner, name, late)


@pytest.mark.parametrize("swapped", ["source", "target"])
def test_a_copy_stays_inside_its_two_folders(project, data, private, monkeypatch, swapped):
    name = "private.txt" if swapped == "source" else "planted.txt"
    project.write(data / "source/inner" / name, "harmless")
    swapping_before(monkeypatch, durable, "copy_file", bool, data / swapped / "inner", private)
    with pytest.raises(OSError, match=f"{data}/{swapped}/inner"):
        durable.copy(f"{data}/source", f"{data}/target")
    assert files_in(private) == PRIVATE
    assert b"private" not in files_in(data / "target").values()


@pytest.mark.parametrize("swapped", ["box", "box/inner"])
def test_a_removal_stays_inside_its_folder(project, data, private, monkeypatch, swapped):
    project.write(data / "box/inner/file", "")
    mode = private.stat().st_mode
    swapping_before(monkeypatch, os, "listdir", str(data / swapped).__eq__, data / swapped, private)
    with pytest.raises(OSError, match=f"{data}/box"):
        trees.remove(f"{data}/box")
    assert (files_in(private), private.stat().st_mode) == (PRIVATE, mode)


def test_a_state_folder_behind_such_a_link_is_refused(project, data, private):
    (data / "box").symlink_to(private)
    flow(project, "work: {script: work.py}", work="pass")
    options = "--state", data / "box/state", "--allow-write", data
    assert "give the real path" in project.refusal("run", ".", "--until-idle", *options)
