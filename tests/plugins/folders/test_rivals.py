"""Two flows watch one folder."""

import os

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
