import json
from pathlib import Path

import pytest

from project import Project, messages

pytestmark = pytest.mark.java

PROBE = Path(__file__).with_name("jobs") / "Probe.java"
GIVEN = {
    "alias": ["a", "b"],
    "flag": "TRUE",
    "integer": "7",
    "whole": 8,
    "real": 2,
    "money": "1.10",
    "path": "a/b",
    "folder": "/f",
    "uri": "urn:x",
    "charset": "latin1",
    "colour": "red",
    "list": "1;2",
    "set": "green;GREEN",
    "map": {"k": "p"},
    "dynamic": "5",
    "port": "587",
    "shared": "once",
    "free": 3,
    "loose": [1.5],
}
ORDERS = {
    "first": {"do": "life", "whole": 99},
    "second": {"do": "life"},
    "types": {"do": "types", **GIVEN},
    "defaults": {"do": "types", "text": ""},
    **{action: {"do": action} for action in ("return", "fail", "throw", "object", "iterate")},
    "execute": {"do": "execute", "text": "order's", "integer": 4},
    "log": {"do": "log", "password": "hunter2", "pin": "4711", "log_level": "debug"},
    "quiet": {"do": "log"},
    "missing": {},
    "unconvertible": {"do": "life", "flag": "yes", "uri": "a b", "charset": "none"},
    "mock": {"do": "throw", "mock_level": "ERROR"},
    "mock missing": {"mock_level": "ERROR"},
    "mock anything": {"mock_level": "INFO"},
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One JVM runs all the orders."""
    project = Project(tmp_path_factory.mktemp("java") / "project")
    project.write("Probe.java", PROBE.read_bytes())
    (work := project.root.parent / "work").mkdir()
    element = {"script": "Probe.java", "args": {"whole": 1}, "env": {"JS7_AGENT_WORK_DIR": str(work)}}
    project.write("flow.yaml", json.dumps({"elements": {"probe": element | {"allow": {"write": str(work)}}}}))
    project.cli("submit", ".", "--jsonl", project.write("orders.jsonl", "\n".join(map(json.dumps, ORDERS.values()))))
    project.orders = dict(zip(ORDERS, project.run(), strict=True))
    return project


def variables(ran, name):
    assert ran.orders[name]["status"] == "done", ran.orders[name]["error"]
    return ran.orders[name]["variables"]


def log(ran, name):
    return [(entry["level"], entry["message"]) for entry in ran.records("logs", ".", ran.orders[name]["id"])]


def test_one_instance_starts_once_serves_all_orders_and_stops(ran):
    assert variables(ran, "first")["life"] == ["with a context", "1", 1, "1"]
    assert variables(ran, "second")["life"] == ["with a context", "1", 2, "2"]
    assert ran.read("../work/stopped") == "after 11"


def test_arguments_get_their_declared_types(ran):
    got = variables(ran, "types")
    assert {name: text for name, text in got["types"].items() if text} == {
        **dict.fromkeys(("text", "alias"), "String a;b"),
        "flag": "Boolean true",
        "integer": "Integer 7",
        "whole": "Long 8",
        "real": "Double 2.0",
        "money": "BigDecimal 1.10",
        "path": "UnixPath a/b",
        "folder": "File /f",
        "uri": "URI urn:x",
        "charset": "ISO_8859_1 ISO-8859-1",
        "colour": "Colour RED",
        "list": "Integer [1, 2]",
        "set": "Colour [GREEN]",
        "map": "UnixPath {k=p}",
        "dynamic": "Integer 5",
        "port": "Integer 587",
        "shared": "String once",
        "free": "Long 3",
        "loose": "Double [1.5]",
        "do": "String types",
        "log_level": "LogLevel INFO",
        "mock_level": "MockLevel OFF",
        "credential_store_keepass_module": "String JAXB",
    }
    assert got["port"] == 587


def test_defaults_and_no_value_of_an_earlier_order(ran):
    types = variables(ran, "defaults")["types"]
    assert [types[name] for name in ("text", "port", "whole", "shared")] == [
        "String default",
        "Integer 25",
        "Long 1",
        None,
    ]


def test_returned_values(ran):
    assert variables(ran, "return") == {
        "do": "return",
        "returnCode": 100,
        "nothing": "",
        "date": "2027-03-01 09:05:00",
        "list": ["a", 1],
        "map": {"k": 1.5},
        "exact": "12345678901234567.89",
        "money": 12.5,
        "others": ["1.5", "[s]", "/p"],
    }


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("fail", ["on purpose"]),
        ("throw", ["Probe.java:", "JobException: boom"]),
        ("object", ["the job objects"]),
        ("missing", ["JobRequiredArgumentMissingException: required arguments are missing: do"]),
        ("mock missing", ["missing: do"]),
        ("unconvertible", ["'flag': cannot convert 'yes' to Boolean", "'a b' to URI", "'none' to Charset"]),
    ],
)
def test_failures(ran, name, causes):
    job = ran.orders[name]
    assert (job["status"], job["variables"]["returnCode"]) == ("failed", 99)
    assert [cause for cause in causes if cause not in job["error"]] == []
    assert job["variables"].get("why") == ("kept" if name == "fail" else None)


def test_mock_levels_skip_the_job(ran):
    assert variables(ran, "mock")["returnCode"] == variables(ran, "mock anything")["returnCode"] == 0


def test_logging_and_masking(ran):
    lines = log(ran, "log")
    assert lines[0][1].startswith("Job Parameterization: password=********(ORDER), whole=1(JOB)")
    assert lines[1:4] == [("info", "100%"), ("warning", "one of 2"), ("debug", "detail")]
    assert lines[4][1].startswith("trouble\njava.lang.Exception: cause\n")
    assert lines[5][1] == "password[value=******** source=ORDER] ******** ********"
    assert set(lines[6:]) == {("info", "out"), ("error", "err")}
    assert ("debug", "detail") not in log(ran, "quiet")


def test_execute_job(ran):
    got = variables(ran, "execute")
    assert (got["inner"], got["read"]) == ("given4", "1")
    assert ("info", "inner stops") in log(ran, "execute")


def test_value_iterator(ran):
    assert variables(ran, "iterate")["list"] == [1, 1, 3]


def test_a_job_sends_a_file_with_its_outcome(project):
    result = project.succeed(PROBE, "--var", "do=send", "--file", project.write("a.txt", "four"))
    (output,) = result["outputs"]
    assert (output["route"], output["name"], output["variables"]["size"]) == ("copy", "renamed.txt", 4)


@pytest.mark.parametrize("ignores_it", ["false", "true"])
def test_a_timeout_calls_the_hooks_then_interrupts_then_kills(project, ignores_it):
    project.write("Probe.java", PROBE.read_bytes())
    result = project.attempt("Probe.java", "--var", "do=hang", "--var", f"flag={ignores_it}", "--timeout", "4s")
    assert "timed out after 4 s" in result["error"]
    assert messages(result)[1:4] == ["new hook has the resource", "old hook", "interrupted"]


def test_a_failed_start_fails_every_order(project):
    project.write(
        "Broken.java",
        """
        import com.sos.js7.job.*;
        public class Broken extends Job<JobArguments> {
            int starts;
            @Override public void onStart() { throw new IllegalStateException("start " + ++starts); }
            @Override public void processOrder(OrderProcessStep<JobArguments> step) {}
        }
        """,
    )
    project.write("flow.yaml", "elements: {a: {script: Broken.java}}")
    project.cli("submit", ".", "--jsonl", project.write("orders.jsonl", "{}\n{}"))
    assert [job["error"] for job in project.run()] == ["[onStart] java.lang.IllegalStateException: start 1"] * 2
