import pytest

from flows import column
from stepwell.flow.loading import load_project
from stepwell.plugins import Plugins

PLUGINS = Plugins(pytest.fail)
GOOD = """\
name: Rechnungen für Köln
timezone: Europe/Berlin
elements:
  inbox: {watch: in, settle: 2s, to: check}
  check: &common
    script: check.py
    args: {limit: 1000, country: NO, zip: 01067, since: 2027-01-01, time: 12:30}
    retry: {times: 3, delay: 1m}
    timeout: 1h30m
    memory: 512MiB
    to: {success: [again, out], error: out}
  again: {<<: *common, to: out}
  out: {deliver: out}
"""


def load(project, content):
    project.write("check.py", "def run(job, step): pass")
    project.write("flow.yaml", content)
    return load_project(project.root, PLUGINS)


def problems(project, content):
    return [f"{each.place.line}: {each.cause}" for each in load(project, content).problems]


def test_a_good_file(project):
    (flow,) = load(project, GOOD).flows
    check, again = flow.elements["check"], flow.elements["again"]
    assert (flow.name, flow.first) == ("Rechnungen für Köln", "inbox")
    assert (check.retry, check.work.timeout, check.work.limits.memory) == ((3, 60), 5400, 512 << 20)
    assert check.routes == {"success": ("again", "out"), "error": ("out",)}
    assert again.routes == {"success": ("out",)}
    expected = {"limit": 1000, "country": "NO", "zip": "01067", "since": "2027-01-01", "time": "12:30"}
    assert check.work.arguments == again.work.arguments == expected


def test_every_mistake_shows_at_once_with_its_line_and_a_suggestion(project):
    project.write("check.py", "")
    project.write(
        "flow.yaml",
        """
        timezone: Europe/Berln
        on_falure: out
        elements:
          inbox: {watch: in, setle: 2s, to: chek}
          check:
            script: chekc.py
            timeout: soon
            allow: {raed: [x]}
            retry: {times: 3, dealy: 1m}
            to:
              success: out
              error: inbox
          stamp: {scrpt: check.py}
          out: {deliver: out}
          out: {deliver: other}
          clock: {schedule: every day, to: out}
        """,
    )
    expected = [
        *((1, "'Europe/Berlin'"), (2, "'on_failure'"), (4, "'check'"), (4, "'settle'"), (6, "'check.py'"), (7, "30s")),
        *((8, "'read'"), (9, "'delay'"), (12, "makes jobs itself"), (13, "'script'"), (15, "line 14"), (16, "cron")),
    ]
    lines = project.refusal("run", ".").splitlines()
    assert len(lines) == len(expected), lines
    for number, hint in expected:
        assert any(line.startswith(f"flow.yaml:{number}: ") and hint in line for line in lines), (hint, lines)
    assert ".stepwell" not in project.names(".")


def test_a_broken_flow_does_not_stop_its_neighbours(project):
    project.write("good/flow.yaml", "elements: {out: {deliver: out}}")
    project.write("typo/flow.yaml", "elements: {out: {delivr: out}}")
    project.write("crash/flow.yaml", "elements: {work: {script: work.py}}")
    project.write("crash/work.py", "1 / 0")
    for name in ("good", "crash"):
        project.cli("submit", ".", "--flow", name)
    output = project.cli("run", ".", "--until-idle").output
    assert ("typo/flow.yaml:1" in output, "work.py:1" in output) == (True, True)
    assert column(project.jobs(), "status") == ["done", "waiting"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "1: 'elements' is missing"),
        ("- a list", "1: expected keys with values"),
        ("elements:\n\tout: {deliver: out}", "2: a tab cannot indent"),
        ("elements:\n  out: {deliver: out\n  more: 1", "from line 2"),
        (b"elements:\n  gr\xfcn: {deliver: out}", "2: invalid start byte; save the file as UTF-8"),
        ("elements:\n  a:", "2: element 'a' needs keys"),
        ("elements:\n  a: {script: check.py, deliver: out}", "2: element 'a' cannot be both"),
        ("elements:\n  a: {watch: in}", "2: element 'a' needs `to:`"),
        ("elements:\n  a: {deliver: out, to: a}", "2: jobs end at 'a'"),
        ("elements:\n  a: {script: check.rb}", "2: no plugin runs 'check.rb'"),
        ("elements:\n  a: {script: check.py, memory: 512}", "2: memory: '512' is not a size"),
        ("elements:\n  a: {script: check.py, args: {x: .nan}}", "2: args: JSON has no number"),
        ("elements:\n  a: {script: check.py, args: {x: !!python/name:os.system ''}}", "2: could not determine"),
        ("%YAML 1.3\n---\nelements: {}", "1: "),
        ('name: "\\U00110000"', "1: "),
        ('elements:\n  a: {script: check.py, timeout: "\\ud800"}', "2: "),
        (f"elements:\n  a: {{script: {'x' * 300}/a.py}}", "2: "),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_file_names_the_cause(project, content, cause):
    assert cause in "\n".join(problems(project, content))
