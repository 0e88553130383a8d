"""Two flows watch one folder."""

import os

import pytest

from flows import column, files_in
from stepwell_plugins.folders import taking


def watcher(project, name, folder):
    elements = f"inbox: {{watch: {folder}, settle: 0, to: out}}, out: {{deliver: ../out}}"
    project.write(f"{name}/flow.yaml", f"elements: {{{elements}}}")


def test_each_item_becomes_one_job(project, place):
    for name in ("a", "b"):
        watcher(project, name, place / "in")
    content = {str(number): b"%d" % number for number in range(20)}
    for name, each in content.items():
        project.write(place / "in" / name, each)
    assert column(project.run(), "status") == ["done"] * 20
    assert (files_in(project.root / "out"), os.listdir(place / "in")) == (content, [])


def test_an_original_that_a_former_host_has_left_is_no_job_for_the_other(project, other_disk, monkeypatch):
    def refuse(*_):
        raise PermissionError

    watcher(project, "b", other_disk)
    project.write(other_disk / "one", "1")
    with monkeypatch.context() as patch:
        patch.setattr(taking, "remove_original", refuse)
        project.run()
        watcher(project, "a", other_disk)
        project.run()
    assert os.listdir(other_disk) == ["one"]
    assert column(project.run(), "flow") == ["b"]
    assert os.listdir(other_disk) == []


@pytest.mark.parametrize(
    "inner",
    [
        "in: {watch: ../d/sub, to: out}\n  out: {deliver: out}",
        "out: {deliver: ../d/sub/deeper}",
        "work: {script: work.py, secrets: {token: {file: ../d/sub/file}}}",
    ],
)
def test_a_flow_that_would_take_what_another_uses_does_not_run(project, inner):
    outer = "elements:\n  in: {watch: ../d, settle: 0, to: out%s}\n  out: {deliver: out}"
    project.write("a/flow.yaml", outer % "")
    project.write("b/flow.yaml", f"elements:\n  {inner}")
    project.write("b/work.py", "def run(job, step): pass")
    project.write("d/sub/file", "content")
    assert "a/flow.yaml:2: it would take" in project.refusal("run", ".", "--until-idle")
    assert "which flow 'b' uses" in project.cli("check", ".", codes=(1,)).output
    assert project.read("d/sub/file") == "content"
    project.write("a/flow.yaml", outer % ", pattern: '*.pdf'")
    project.cli("check", ".")


def test_a_secret_in_the_flows_own_hot_folder_is_not_taken(project):
    project.write("flow.yaml", "elements:\n  in: {watch: in, to: a}\n  a: {script: a.py, secrets: {t: {file: in/t}}}")
    project.write("a.py", "def run(job, step): pass")
    project.write("in/t", "secret")
    assert "the file of the secret 't'" in project.refusal("run", ".", "--until-idle")
