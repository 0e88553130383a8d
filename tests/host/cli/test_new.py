import json
import os
import subprocess
import sys
import zipfile

import pytest

from project import STEPWELL


@pytest.mark.parametrize("language", ["python", "javascript", pytest.param("java", marks=pytest.mark.java)])
def test_a_new_flow_passes_its_own_tests(project, language):
    project.cli("new", "my flow", "--language", language)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.root, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
    assert not {"in", "out", ".stepwell"} & set(project.names("my flow"))
    if language == "java":
        assert {"stepwell/Job.java", "stepwell/Job.class"} <= set(
            zipfile.ZipFile(project.root / "my flow/lib/stepwell.jar").namelist()
        )


def test_new_overwrites_nothing(project):
    project.write("flow.yaml", "mine")
    assert "flow.yaml exists already" in project.refusal("new", ".")
    assert "did you mean 'python'" in project.refusal("new", "x", "--language", "pyton")
    assert (project.names("."), project.read("flow.yaml")) == (["flow.yaml"], "mine")


def test_editor_renews_its_own_files_and_keeps_the_users_settings(project):
    for name in ("s.js", "stepwell.d.ts", "jsconfig.json"):
        project.write(name, "old")
    project.cli("editor")
    assert project.names(".") == ["flow.schema.json", "jsconfig.json", "s.js", "stepwell.d.ts"]
    assert "interface Job" in project.read("stepwell.d.ts")
    assert project.read("jsconfig.json") == "old"


def test_doctor_tries_each_protection(project):
    (report,) = project.records("doctor")
    assert list(report["protections"].values()) == [True] * 7
    assert report["runtimes"]["python"]["available"]
    assert report["plugins"]["folders"]["hooks"] == ["stepwell_element_kinds"]
    assert "refused  the network" in project.cli("doctor").output


def test_doctor_notices_walls_that_do_not_hold(project, monkeypatch):
    from stepwell_sandbox.policy import Policy

    monkeypatch.setattr("stepwell.cli.doctor.Policy", lambda *given: Policy(*given, confined=False))
    report = json.loads(project.cli("doctor", "--json", codes=(1,)).stdout)
    assert [what for what, holds in report["protections"].items() if holds] == ["memory past the limit"]


def test_doctor_names_a_broken_plugin(project, monkeypatch):
    project.write("bad-1.dist-info/METADATA", "Name: bad\nVersion: 1")
    project.write("bad-1.dist-info/entry_points.txt", "[stepwell]\nbad = no_such_module")
    monkeypatch.syspath_prepend(project.root)
    assert "plugin 'bad' is broken" in project.cli("doctor", codes=(1,)).output


@pytest.mark.parametrize(
    ("words", "offers"),
    [("doc", "doctor"), ("classp", "classpath"), ("try --wa", "--watch"), ("new x --language javas", "javascript")],
)
def test_bash_completes(words, offers):
    script = f"""
        eval "$(stepwell completion bash)"
        COMP_WORDS=(stepwell {words}); COMP_CWORD={len(words.split())}
        _stepwell_completion stepwell; echo "${{COMPREPLY[@]}}"
        """
    environment = {**os.environ, "PATH": f"{STEPWELL.parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True).strip() == offers
