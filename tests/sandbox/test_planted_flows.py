"""A job's name and content are a stranger's choice, so no job may be loaded as a flow."""

import pytest

from flows import flow
from stepwell_sandbox import system

PLANTED = "elements: {out: {deliver: ../sign}}"
CARRIER = "elements: {inbox: {watch: ../in, pattern: '*.pdf', to: out}, out: {deliver: ../out}}"


@pytest.mark.parametrize(("folder", "is_loaded"), [("in", False), ("out", False), ("other", True)])
def test_a_flow_in_a_hot_or_delivery_folder_is_not_loaded(project, folder, is_loaded):
    project.write("carrier/flow.yaml", CARRIER)
    project.write(f"{folder}/flow.yaml", PLANTED)
    said = project.cli("run", ".", "--until-idle", codes=(0, 2)).output
    assert ((project.root / "sign").exists(), "not trusted" not in said) == (is_loaded, is_loaded), said


def test_a_job_that_takes_the_name_of_its_flow_does_not_clear_the_way_for_another(project):
    project.write("carrier/flow.yaml", CARRIER)
    project.write("out/flow.yaml", f"name: carrier\n{PLANTED}")
    project.write("out/flow.yml", PLANTED)
    said = project.cli("run", ".", "--until-idle", codes=(0, 2)).output
    assert ((project.root / "sign").exists(), (project.root / "in").exists()) == (False, True), said


def test_nothing_is_delivered_beside_the_file_of_a_flow(project):
    flow(project, "out: {deliver: .}")
    assert "could be loaded as a flow" in project.refusal("run", ".", "--until-idle")


def test_nothing_is_delivered_into_a_folder_of_flows(project):
    project.write("carrier/flow.yaml", "elements: {out: {deliver: ..}}")
    assert "could be loaded as a flow" in project.refusal("run", ".", "--until-idle")
    project.cli("run", "carrier", "--until-idle")


@pytest.mark.parametrize("granted", ["code", "data"])
def test_a_script_that_another_flow_can_change_is_not_run(project, granted):
    for name in ("a/work.py", "code/work.py", "data/work.py"):
        project.write(name, "def run(job, step): pass")
    project.write("a/flow.yaml", f"elements: {{work: {{script: work.py, allow: {{write: [../{granted}]}}}}}}")
    project.write("b/flow.yaml", "elements: {work: {script: ../code/work.py}}")
    said = project.cli("run", ".", "--until-idle", codes=(0, 2)).output
    assert ("code/work.py: this lies in" in said) == (granted == "code"), said
    project.cli("check", ".", codes=(int(granted == "code"),))


def test_a_state_folder_that_every_script_could_read_is_refused(project, monkeypatch):
    flow(project, "work: {script: work.py}", work="pass")
    monkeypatch.setattr(system, "_ALWAYS", (*system._ALWAYS, str(project.root)))
    assert "move it with --state" in project.refusal("run", ".", "--until-idle")
