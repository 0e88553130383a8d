import pytest

from stepwell_plugins.js7.plugin import FILE_VARIABLES_JOB


def test_if_case_finish_and_fail(export):
    block, shell = export.block, export.shell
    cases = [
        {"predicate": "$n == 1", "then": block({"TYPE": "Finish"})},
        {"predicate": "$n <= 2", "then": block({"TYPE": "Finish", "unsuccessful": True, "message": "it's $two"})},
        {"predicate": "$n == 3", "then": block({"TYPE": "Fail", "message": '"no $n"', "outcome": {"returnCode": 5}})},
    ]
    nested = {"TYPE": "If", "predicate": "$n > 4", "then": block({"TYPE": "Segment", "block": block("where")})}
    export.write(
        "w.workflow",
        **block({"TYPE": "CaseWhen", "cases": cases, "else": block(nested)}, "last"),
        jobs={
            "where": shell('put "at=$P"', {"P": "$js7WorkflowPosition ++ ' ' ++ $js7Label"}),
            "last": shell("put last=1"),
        },
    )
    finished, unsuccessful, failed, skipped, inner, text = export.run(*({"n": n} for n in (1, 2, 3, 4, 5, "5")))
    assert (finished["status"], finished["variables"]) == ("done", {"n": 1})
    assert (unsuccessful["error"], unsuccessful["variables"]["returnCode"]) == ("it's $two", 1)
    assert (failed["status"], failed["error"], failed["variables"]["returnCode"]) == ("failed", "no 3", 5)
    assert skipped["variables"] == {"n": 4, "last": "1", "returnCode": 0}
    assert inner["variables"]["at"] == "0/else:0/then:0 where"
    assert "w.workflow.json:" in text["error"]
    assert "expected a number, not text" in text["error"]


def test_try_and_retry(export, project):
    block, shell = export.block, export.shell
    again = {"TYPE": "If", "predicate": "$returnCode == 7", "then": block({"TYPE": "Retry"})}
    inner = {"TYPE": "Try", "try": block("flaky"), "catch": block(again), "maxTries": 3, "retryDelays": [0.05]}
    fatal = {"TYPE": "If", "predicate": "$good == 0", "then": block({"TYPE": "Fail", "uncatchable": True})}
    export.write(
        "w.workflow",
        **block({"TYPE": "Try", "try": block(fatal, inner), "catch": block("rescue")}),
        jobs={
            "flaky": shell(
                'put "tries=$T/$M"; [ $T -ge $G ] || exit 7', {"T": "$js7TryCount", "M": "$js7MaxTries", "G": "$good"}
            ),
            "rescue": shell('put "rescued=$C after $R"', {"C": "$returnCode", "R": "variable('tries', job=flaky)"}),
        },
    )
    third, never, uncatchable = export.run({"good": 3}, {"good": 4}, {"good": 0})
    assert third["variables"] == {"good": 3, "tries": "3/3", "returnCode": 0}
    assert (never["status"], never["error"], never["variables"]["rescued"]) == ("done", None, "7 after 3/3")
    assert (uncatchable["status"], uncatchable["variables"]) == ("failed", {"good": 0, "returnCode": 1})


def test_an_operator_starts_spent_tries_anew(export, project):
    attempt = {"TYPE": "Try", "try": export.block("a"), "catch": export.block({"TYPE": "Retry"}), "maxTries": 2}
    job = export.shell('put "run=$N"; [ $N = 4 ]', {"N": "$js7JobExecutionCount"})
    export.write("w.workflow", **export.block(attempt), jobs={"a": job})
    assert export.run({})[0]["error"] == "w.workflow.json#a: exit status 1 (in the last of 2 tries)"
    project.cli("retry", ".", 1)
    assert [(job["status"], job["variables"]["run"]) for job in project.run()] == [("done", "4")]


def test_a_timeout_sends_sigterm_and_can_be_caught(export, project):
    handler = {"TYPE": "Fail", "message": '"timed out: $(timedOut)"'}
    attempt = {"TYPE": "Try", "try": export.block("slow"), "catch": export.block(handler)}
    export.write(
        "w.workflow",
        **export.block(attempt),
        jobs={"slow": export.shell("trap 'echo bye' TERM; sleep 99 & wait", timeout=1)},
    )
    assert export.run({})[0]["error"] == "timed out: true"
    assert "bye" in [entry["message"] for entry in project.records("logs", ".", 1)]


def test_sleep(export, project):
    export.write("w.workflow", **export.block({"TYPE": "Sleep", "duration": "$pause"}))
    slept, wrong = export.run({"pause": 0.3}, {"pause": "soon"})
    assert (slept["status"], slept["error"]) == ("done", None)
    assert "sleeping for 0.3 s" in project.cli("show", ".", 1).output
    assert "not 'soon'" in wrong["error"]


def fork(export, **settings):
    block = export.block
    inner = {"TYPE": "Fork", "branches": [{"id": "c", "workflow": block("work") | {"result": {"c": "$id"}}}]}
    branches = [
        {"id": "a", "workflow": block("work", {"TYPE": "Finish"}, {"TYPE": "Fail"}), "result": {"a": "$id"}},
        {"id": "b", "workflow": block(inner | settings), "result": {"b": "$c"}},
    ]
    job = export.shell('put "id=$ID"; [ "${ID#*|}" != "$BAD" ]', {"ID": "$js7OrderId", "BAD": "$bad"})
    export.write("w.workflow", **block({"TYPE": "Fork", "branches": branches, **settings}), jobs={"work": job})


def test_fork_brings_back_only_results(export):
    fork(export)
    first, second, *children = export.run({"bad": "-"}, {"bad": "-"})
    assert (first["status"], first["variables"]) == ("done", {"bad": "-", "a": "1|a", "b": "1|b|c"})
    assert second["variables"]["b"] == "2|b|c"
    assert [child["status"] for child in children] == ["done"] * 6


def test_a_failed_branch_blocks_the_join_until_it_is_retried(export, project):
    fork(export)
    parent, *children = export.run({"bad": "a"})
    (failed,) = (child for child in children if child["status"] == "failed")
    assert parent["status"] == "held"
    project.cli("cancel", ".", 1)
    project.write("w.workflow.json", project.read("w.workflow.json").replace("$bad", "none"))
    project.cli("retry", ".", failed["id"])
    assert project.run()[0]["error"] == "cancelled"
    project.cli("retry", ".", 1)
    assert project.run()[0]["variables"] == {"bad": "a", "a": "1|a", "b": "1|b|c"}


def test_join_if_failed_fails_the_parent(export):
    fork(export, joinIfFailed=True)
    parent, *children = export.run({"bad": "b|c"})
    assert parent["error"] == "branch 'b' has failed: branch 'c' has failed: w.workflow.json#work: exit status 1"
    assert {child["status"] for child in children} == {"done"}


@pytest.mark.parametrize(("demand", "most"), [({}, 1), ({"count": 1}, 2)])
def test_a_lock_is_held_across_its_block(export, project, demand, most):
    (project.root.parent / "out").mkdir()
    project.write("stepwell.yaml", "allow: {write: ../out}")
    export.write("locks/db.lock", limit=2)
    inside = export.block("enter", {"TYPE": "Sleep", "duration": "0.2"}, "leave")
    jobs = {name: export.shell(f"echo {name} >> {project.root.parent}/out/log") for name in ("enter", "leave")}
    lock = {"TYPE": "Lock", "demands": [{"lockName": "db", **demand}], "lockedWorkflow": inside}
    export.write("w.workflow", **export.block(lock), jobs=jobs)
    assert [job["status"] for job in export.run({}, {}, {})] == ["done"] * 3
    events = project.read("../out/log").split()
    assert max(events[:end].count("enter") - events[:end].count("leave") for end in range(7)) == most


def test_order_preparation(export):
    parameters = {
        "n": {"type": "Number"},
        "limit": {"type": "Number", "default": "5", "facet": "\\d"},
        "copy": {"type": "String", "default": '"n is $n"'},
        "fixed": {"type": "String", "final": "'f'"},
        "rows": {"type": "List", "default": [], "listParameters": {"id": {"type": "String"}, "q": {"default": "1"}}},
    }
    export.write("w.workflow", instructions=[], orderPreparation={"parameters": parameters})
    orders = [{"n": 1, "rows": [{"id": "a"}]}, {}, {"n": "1"}, {"n": 1, "fixed": "g"}, {"n": 1, "limt": 1}]
    good, *bad = export.run(*orders, {"n": 1, "rows": [{}]})
    assert good["variables"] == {"n": 1, "limit": 5, "copy": "n is 1", "fixed": "f", "rows": [{"id": "a", "q": 1}]}
    assert [job["error"].partition("rejected: ")[2] for job in bad] == [
        "'n' is missing",
        "'n' must be a Number, not \"1\"; as an option, write --var n:=JSON",
        "'fixed' is final, and cannot be given",
        "'limt' is not declared; did you mean 'limit'?",
        "'rows.id' is missing",
    ]


SHOW_ARGUMENTS = {
    "python": """
class JS7Job(js7.Job):
    declaredArguments = [js7.JobArgument(name) for name in "abcdefghi"]
    def processOrder(self, step):
        step.getOutcome().putVariable("seen", [step.getArgumentValue(name) for name in "abcdefghi"])
        step.getOutcome().putVariable("failed", step.getLastFailedOutcomes().get("d").getSource())
""",
    "java": """
package acme;
import com.sos.js7.job.*;
import java.util.*;
public class Show extends Job<JobArguments> {
    private final List<String> names = List.of("abcdefghi".split(""));
    private int steps;
    @Override public JobArguments beforeCreateJobArguments(List problems, OrderProcessStep step) {
        JobArguments arguments = new JobArguments();
        arguments.setDynamicArguments(names.stream().<JobArgument<?>>map(JobArgument::new).toList());
        return arguments;
    }
    @Override public void processOrder(OrderProcessStep<JobArguments> step) {
        step.getOutcome().putVariable("seen", names.stream().map(step::getArgumentValue).toList());
        step.getOutcome().putVariable("failed", step.getLastFailedOutcomes().get("d").getSource());
        step.getOutcome().putVariable("steps", ++steps);
    }
}
""",
}


@pytest.mark.parametrize("language", ["python", pytest.param("java", marks=pytest.mark.java)])
def test_each_source_has_its_rank(export, project, language):
    def from_source(last, value):
        return dict.fromkeys("abcdefghi"[: "abcdefghi".index(last) + 1], value)

    project.write("src/acme/Show.java", SHOW_ARGUMENTS["java"])
    executable = {
        "TYPE": "InternalExecutable",
        "arguments": from_source("g", "argument"),
        "jobArguments": from_source("h", "fixed"),
    }
    executable |= (
        {"className": "acme.Show"}
        if language == "java"
        else {"internalType": "Python_Graal", "script": SHOW_ARGUMENTS["python"]}
    )
    export.write("first.jobresource", arguments=from_source("i", "'job resource'"))
    export.write("deep/second.jobresource", arguments=from_source("i", "'workflow resource'"))
    show = {"TYPE": "Execute.Named", "jobName": "show", "defaultArguments": from_source("e", "node")}
    failure = {"TYPE": "Try", "try": export.block({"TYPE": "Fail", "outcome": from_source("d", "failed")})}
    export.write(
        "w.workflow",
        **export.block("succeed", failure, show, show, "env"),
        orderPreparation={"parameters": {name: {"default": "'prepared'"} for name in "abc"}},
        jobResourceNames=["second"],
        jobs={
            "succeed": export.shell("put a=succeeded"),
            "show": {
                "executable": executable,
                "defaultArguments": from_source("f", "job"),
                "jobResourceNames": ["first"],
            },
            "env": export.shell('put "env=$E"', {"E": '"$a $c $d $e"'}, defaultArguments={"d": "job", "e": "job"}),
        },
    )
    (job,) = export.run({"a": "order", "b": "order"})
    got = job["variables"]
    assert got["seen"] == [
        "succeeded",
        "order",
        "prepared",
        "failed",
        "node",
        "job",
        "argument",
        "fixed",
        "job resource",
    ]
    assert (got["env"], got["failed"]) == ("order prepared failed job", "1/try+0:0")
    assert got.get("steps") == (2 if language == "java" else None)  # both instructions share one instance


def test_shell_jobs(export, project):
    project.write("stepwell.yaml", "allow: {}\nenv: {OUTER: outer, GONE: here}")
    export.write(
        "r.jobresource", arguments={"text": "'a b'"}, env={"BOTH": "env('OUTER')", "FILE": "toFile('content', '*.txt')"}
    )
    export.write("greet.script", script="put 'greeting=NAME,'\r\n")
    env = {"BOTH": "job's", "GONE": "missing", "TEXT": "JobResource:r:text", "CODE": "$code", "SAY": "$say ? ''"}
    script = '##!include greet --replace="NAME","a b"\r\nput "env=$BOTH ${GONE-unset} $TEXT $(cat $FILE) ${code-}"\n'
    old = export.shell('echo "old=$SCHEDULER_PARAM_CODE" > $SCHEDULER_RETURN_VALUES', executable={"v1Compatible": True})
    meaning = {"returnCodeMeaning": {"success": "0,3..5", "warning": [9]}}
    job = export.shell(script + 'eval "$SAY"; exit $CODE', env, meaning, jobResourceNames=["r"], failOnErrWritten=True)
    export.write("w.workflow", **export.block("old", "job"), jobs={"job": job, "old": old})
    good, warned, bad, noisy, malformed = export.run(
        {"code": 4}, {"code": 9}, {"code": 1}, {"code": 0, "say": "echo x >&2"}, {"code": 0, "say": "put text"}
    )
    expected = {"greeting": "a b,", "env": "outer unset a b content"}
    assert (good["status"], good["variables"]) == ("done", {"code": 4, "old": "4", "returnCode": 4, **expected})
    assert warned["status"] == "done"
    assert (bad["error"], bad["variables"]["env"]) == ("w.workflow.json#job: exit status 1", expected["env"])
    assert "failOnErrWritten" in noisy["error"]
    assert "$JS7_RETURN_VALUES: line 3 is not" in malformed["error"]


def test_file_order_source(export, project):
    project.write("stepwell.yaml", "env: {BASE: 'c:\\data'}\nmap_path: {'c:\\data': .}")
    export.write(
        "in.fileordersource",
        workflowName="w",
        directoryExpr="env('BASE') ++ '\\in'",
        pattern=r"\p{Digit}+\.txt",
        delay=0,
    )
    read = {"executable": {"TYPE": "InternalExecutable", "className": FILE_VARIABLES_JOB, "arguments": {"a": '""'}}}
    export.write("w.workflow", **export.block("read"), jobs={"read": read}, orderPreparation={"allowUndeclared": False})
    file = project.write("in/12.txt", "a=1")
    project.write("in/12.txt.bak", "a=2")
    assert [job["variables"] for job in project.run()] == [{"file": str(file), "a": "1", "returnCode": 0}]
    assert len(project.run()) == 1
    project.cli("submit", ".", project.write("by-hand.txt", "a=3"))
    assert [(job["status"], job["variables"]["a"]) for job in project.run()] == [("done", "1"), ("done", "3")]


def test_a_class_can_be_replaced_by_a_script(export, project):
    project.write("stepwell.yaml", "replace: {com.sos.jitl.jobs.mail.MailJob: mail.py}")
    project.write("mail.py", "def run(job, step): job.set('to', step.argument('to'))")
    mail = {"TYPE": "InternalExecutable", "className": "com.sos.jitl.jobs.mail.MailJob", "arguments": {"to": "'a@b'"}}
    export.write("w.workflow", **export.block("mail"), jobs={"mail": {"executable": mail}})
    assert export.run({})[0]["variables"] == {"to": "a@b"}
