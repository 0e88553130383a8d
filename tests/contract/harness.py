"""Runs the same scenarios in Python, JavaScript and Java, and holds all three to one result.

A list of scenarios costs one worker and one compilation for each language:

    test_names = contract_test([Scenario("name", 'job.set("n", job.name)', 'job.set("n", job.getName());', ...)])
"""

import json
import re
import textwrap
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from project import Project
from stepwell.flow.loading import load_project
from stepwell.operations import NewJob, Operations
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder

ROUTES = ("success", "left", "right")


@dataclass(frozen=True)
class Scenario:
    """The body of `run(job, step)` in each language. Without `java`, the JavaScript text is Java too."""

    name: str
    python: str
    javascript: str
    java: str | None = None
    file: tuple | None = None  # (name, content); the content is text, bytes, a Path, or a dict of those for a folder
    given: dict = field(default_factory=dict)  # the job's variables
    jobs: int = 1  # how many such jobs run, one after the other; the result is the last one's
    outcome: str = "success"  # of the last step
    variables: dict | None = None  # all that differ from `given`, with the same JSON types
    outputs: list | None = None  # of (route, name, content), for what was delivered
    log: list | None = None  # of (level, message), without debug lines if the step fails
    error: str | None = None  # a part of the message
    line: int | None = None  # the line of the body that the error names
    check: object = None  # called with the Result, for anything else


@dataclass
class Result:
    outcome: str
    variables: dict
    outputs: list
    log: list
    error: str | None
    line: int | None
    family: list  # the scenario's jobs and their offspring, as `jobs --json` has them


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    file: str
    frame: tuple  # the start of the file, the start and end of a case, and the end of the file
    body: Callable[[Scenario], str]
    marks: tuple = ()


PYTHON = Language(
    "python",
    "cases.py",
    (
        'def run(job, step):\n    case = job.get_note("case") or job.get("case")\n'
        '    job.set_note("case", case)\n    job.unset("case")\n    globals()[case](job, step)\n',
        "def {}(job, step):\n",
        "",
        "",
    ),
    lambda scenario: scenario.python,
)
JAVASCRIPT = Language(
    "javascript",
    "cases.js",
    (
        'function run(job, step) {\n    const name = job.getNote("case") || job.get("case");\n'
        '    job.setNote("case", name);\n    job.unset("case");\n    return globalThis[name](job, step);\n}\n',
        "function {}(job, step) {{\n",
        "}\n",
        "",
    ),
    lambda scenario: scenario.javascript,
)
JAVA = Language(
    "java",
    "Cases.java",
    (
        "import java.nio.file.*;\nimport java.util.*;\nimport stepwell.*;\n"
        "public class Cases implements Script {\n"
        "public void run(Job job, Step step) throws Exception {\n"
        '    var name = (String) job.getNote("case", job.get("case"));\n'
        '    job.setNote("case", name);\n    job.unset("case");\n'
        "    switch (name) { CASES }\n}\n",
        "void {}(Job job, Step step) throws Exception {{\n",
        "}\n",
        "}\n",
    ),
    lambda scenario: scenario.java or scenario.javascript,
    (pytest.mark.java,),
)


def contract_test(scenarios, languages=(PYTHON, JAVASCRIPT, JAVA), **settings):
    """Make the test of these scenarios. `settings` are further keys of the element, such as `args`."""
    results = {}

    def result_of(language, scenario, tmp_path_factory):
        if language not in results:
            results[language] = None  # a flow that does not run is tried once
            results[language] = run(Project(tmp_path_factory.mktemp(language.name)), language, scenarios, settings)
        assert results[language], f"the {language.name} flow did not run; see the first failure"
        return results[language][scenario.name]

    @pytest.mark.parametrize("scenario", scenarios, ids=lambda scenario: scenario.name)
    @pytest.mark.parametrize("language", [pytest.param(each, id=each.name, marks=each.marks) for each in languages])
    def test(language, scenario, tmp_path_factory):
        __tracebackhide__ = True
        result = result_of(language, scenario, tmp_path_factory)
        _expect(result.outcome, scenario.outcome, f"the outcome ({result.error})")
        for part in ("variables", "outputs", "log", "line"):
            if (wanted := getattr(scenario, part)) is not None:
                _expect(getattr(result, part), wanted, part)
        if scenario.error:
            assert scenario.error in result.error, result.error
        if scenario.check:
            scenario.check(result)
        reference = result_of(PYTHON, scenario, tmp_path_factory)
        for part in ("variables", "outputs", "log"):
            _expect(getattr(result, part), getattr(reference, part), f"{part}, compared with Python's")

    test.scenarios, test.settings = scenarios, settings
    return test


def _expect(found, wanted, what):
    """Through JSON, which tells 1 from 1.0 and from true."""
    found, wanted = (json.dumps(each, sort_keys=True, default=repr) for each in (found, wanted))
    assert found == wanted, f"{what}:\n  found  {found[:2000]}\n  wanted {wanted[:2000]}"


def run(project, language, scenarios, settings):
    """Return each scenario's Result by its name."""
    source, first_lines = _source(language, scenarios)
    project.write(language.file, source.encode())
    element = {"script": language.file, "parallel": 1, "to": {route: route for route in ROUTES}, **settings}
    elements = {"cases": element, **{route: {"deliver": f"out/{route}"} for route in ROUTES}}
    project.write("flow.yaml", json.dumps({"name": "contract", "elements": elements}))
    (flow,), ids = load_project(project.root, Plugins(pytest.fail)).flows, []
    with closing(Database(StateFolder(project.root / ".stepwell"))) as database:
        for number, scenario in enumerate(scenarios):
            file = scenario.file and _lay_out(project.root / "given" / str(number) / scenario.file[0], scenario.file[1])
            job = NewJob(json.dumps({**scenario.given, "case": f"case{number}"}).encode(), file)
            ids.append(Operations(database).submit(flow, [job] * scenario.jobs))
    events, jobs = project.records("run", ".", "--until-idle"), project.jobs()
    return {
        scenario.name: _result(scenario, own, first_line, events, jobs)
        for scenario, own, first_line in zip(scenarios, ids, first_lines, strict=True)
    }


def _source(language, scenarios):
    text, opening, ending, end = language.frame
    text = text.replace("CASES", " ".join(f'case "case{n}" -> case{n}(job, step);' for n in range(len(scenarios))))
    first_lines = []
    for number, scenario in enumerate(scenarios):
        text += opening.format(f"case{number}")
        first_lines.append(text.count("\n") + 1)
        text += textwrap.indent(textwrap.dedent(language.body(scenario)).strip(), "    ") + "\n" + ending
    return text + end, first_lines


def _lay_out(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        path.mkdir()
        for name, inner in content.items():
            _lay_out(path / name, inner)
    elif isinstance(content, Path):
        path.write_bytes(content.read_bytes())
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _content(path):
    if path.is_dir():
        return {each.name: _content(each) for each in path.iterdir()}
    return path.read_bytes().decode(errors="surrogateescape")


def _result(scenario, ids, first_line, events, jobs):
    family = {}
    for job in jobs:
        if job["id"] in ids or job["parent"] in family:
            family[job["id"]] = job
    steps = [event for event in events if event["id"] == ids[-1] and event["element"] == "cases"]
    delivered = [event for event in events if event["id"] in family and event["outcome"] == "delivered"]
    error = steps[-1]["detail"]
    place = re.match(r"[Cc]ases\.\w+:(\d+): ", error or "")
    variables = family[ids[-1]]["variables"]
    log = [(entry["level"], entry["message"]) for step in steps for entry in step["log"]]
    return Result(
        steps[-1]["outcome"],
        {
            name: value
            for name, value in variables.items()
            if name not in scenario.given or scenario.given[name] != value
        },
        [
            (event["element"], event["name"], _content(Path(event["detail"].removeprefix("to "))))
            for event in sorted(delivered, key=lambda event: event["id"])
            if event["detail"].startswith("to ")
        ],
        [entry for entry in log if not (error and entry[0] == "debug")],  # stack traces differ by language
        error,
        place and int(place[1]) - first_line + 1,
        list(family.values()),
    )
