"""Bad and ordinary files through the commands, with real workers."""

import json

import pytest

from inputs.excess import nested
from inputs.formats import FORMATS
from project import wait_until

NOTEPAD = {
    "work.py": 'def run(job, step):\n    job.set("city", """Köln\n""")\n',
    "work.js": 'function run(job) {\n  job.set("city", `Köln\n`);\n}\n',
    "legacy.js": """function jobArrived(s : Switch, job : Job) { // a note
        job.setPrivateData("city", "Köln"); job.sendToNull(job.getPath()); }""",
    "work.sh": '#!/bin/sh\necho city=Köln > "$STEPWELL_SET"\n',
    "Work.java": """public class Work implements stepwell.Script { // a note
        public void run(stepwell.Job job, stepwell.Step step) { job.set("city", "Köln"); } }""",
}


def marked(*names):
    return [pytest.param(name, marks=[pytest.mark.java] * name.endswith("java")) for name in names]


@pytest.mark.parametrize("name", marked(*NOTEPAD))
def test_a_script_from_notepad_runs(project, name):
    name_on_windows = name.replace(".py", ".PY").replace(".java", ".JAVA")
    project.write(name_on_windows, NOTEPAD[name].replace("\n", "\r\n").encode("utf-8-sig"))
    assert project.succeed(name_on_windows)["variables"]["city"].removesuffix("\n") == "Köln"


DEEP = {
    "deep.py": "def run(job, step):\n    return " + "-" * 100_000 + "1",
    "deep.js": f"function run() {{ return {nested('[', '', ']')}; }}",
    "Deep.java": f"class Deep {{ int n = {nested('(', '1', ')')}; }}",
}


@pytest.mark.parametrize("name", marked(*DEEP))
def test_a_script_that_is_too_deep_for_its_compiler(project, name):
    project.write(name, DEEP[name])
    error = project.attempt(name)["error"]
    assert error.startswith(name)
    assert ("too deeply" in error or "stack" in error, len(error) < 200) == (True, True), error


@pytest.mark.parametrize("command", [("check",), ("run", "--until-idle"), ("submit",)], ids=lambda each: each[0])
@pytest.mark.parametrize("kind", ["flow.yaml", "stepwell.yaml", "workflow"])
def test_a_command_names_the_line_and_keeps_no_job(project, kind, command):
    form = FORMATS[kind]
    for name, text in form.beside.items():
        project.write(name, text)
    project.write(form.name, form.clean.encode("cp1252"))
    output = project.cli(command[0], ".", *command[1:], codes=(1,) if command == ("check",) else (2,)).output
    assert f"{form.name}:{form.clean.count(chr(10), 0, form.clean.index('ö')) + 1}: " in output
    assert ".stepwell" not in project.names(".")


def test_submit_reads_json_lines_as_people_save_them(project):
    project.write("flow.yaml", "elements: {out: {deliver: out}}")
    project.write("jobs.jsonl", '\ufeff{"n": "ü"}\r\n\r\n  {"n": 2, "common": 0}  \r{}'.encode())
    project.cli("submit", ".", "--jsonl", "jobs.jsonl", "--var", "common:=1")
    expected = [{"n": "ü", "common": 1}, {"n": 2, "common": 0}, {"common": 1}]
    assert [job["variables"] for job in project.jobs()] == expected


@pytest.mark.parametrize("line", [b"{", b"[1]", b'{"a": NaN}', b'{"a": "\xfc"}', b'{"a": "\\ud800"}'])
def test_one_bad_line_submits_nothing(project, line):
    project.write("flow.yaml", "elements: {out: {deliver: out}}")
    project.write("jobs.jsonl", b"{}\n" + line)
    assert project.refusal("submit", ".", "--jsonl", "jobs.jsonl").startswith("jobs.jsonl:2: ")
    assert project.jobs() == []


def test_a_job_that_cannot_be_read_is_kept(project):
    project.write(
        "flow.yaml",
        "elements: {read: {script: read.py, to: {success: out, error: bad}}, out: {deliver: out}, bad: {deliver: bad}}",
    )
    project.write("read.py", "def run(job, step):\n    job.set('text', job.read_text())")
    contents = {encoding: "a\r\nKöln".encode(encoding) for encoding in ("utf-8-sig", "utf-16-le", "cp1252")}
    project.cli("submit", ".", *(project.write(name, content) for name, content in contents.items()))
    good, wide, latin = project.run()
    assert good["variables"] == {"text": "a\r\nKöln"}
    assert "the file is UTF-16, not UTF-8; name its encoding" in wide["error"]
    assert "line 2 of " in latin["error"]
    assert [(project.root / "bad" / name).read_bytes() for name in list(contents)[1:]] == list(contents.values())[1:]


def test_bad_files_do_not_stop_a_running_host(project):
    project.write("good/flow.yaml", "elements: {in: {watch: in, settle: 0s, to: out}, out: {deliver: out}}")
    project.write("good/in/first", "1")
    project.write("typo/flow.yaml", "elements: {out: {delivr: out}}")
    project.write("crash/flow.yaml", "elements: {work: {script: work.py}}")
    project.write("crash/work.py", "1 / 0")
    with project.host():
        wait_until(lambda: project.names("good/out") == ["first"])
        project.write("bomb/flow.yaml", "elements: &a {a: *a}")
        project.write("crash/work.py", "Köln".encode("utf-16"))
        wait_until(lambda: "bomb/flow.yaml:1: " in project.host_log and "UTF-16" in project.host_log)
        project.write("good/in/second", "2")
        wait_until(lambda: project.names("good/out") == ["first", "second"])
    assert "typo/flow.yaml:1: " in project.host_log
    assert "Traceback" not in project.host_log


def test_a_name_that_a_pattern_chokes_on_is_left_and_stops_nothing(project):
    project.write("w.workflow.json", '{"instructions": []}')
    source = {"workflowName": "w", "directory": "in", "pattern": "(a|aa)+", "delay": 0}
    project.write("files.fileordersource.json", json.dumps(source))
    for name in ("aaa", "a" * 99 + "!"):
        project.write(f"in/{name}", "1")
    assert project.cli("run", ".", "--until-idle").output.count("takes too long") == 1
    assert ([job["name"] for job in project.jobs()], len(project.names("in"))) == (["aaa"], 2)
