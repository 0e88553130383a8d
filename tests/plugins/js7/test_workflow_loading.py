import json

import pytest

from stepwell.flow.model import Overrides
from stepwell_plugins.js7.workflow.loading import load

JOB = {"executable": {"TYPE": "ShellScriptExecutable", "script": "true"}}


def problems(project):
    return [str(each).removeprefix(f"{project.root}/") for each in load(project.root, Overrides()).problems]


@pytest.mark.parametrize(
    ("instruction", "cause"),
    [
        *(
            ({"TYPE": kind}, f"the instruction {kind} is not supported")
            for kind in ("Cycle", "ForkList", "PostNotices")
        ),
        ({}, "'TYPE' is missing"),
        ({"TYPE": "Execute.Named", "jobName": "jb"}, "no job 'jb'; did you mean 'job'"),
        ({"TYPE": "Retry"}, "only stand in the catch block"),
        ({"TYPE": "If"}, "'predicate' is missing"),
        ({"TYPE": "If", "predicate": "returnCode > 0"}, "written $returnCode"),
        (
            {"TYPE": "If", "predicate": "true", "els": {"instructions": [{}]}},
            "'els' in If is not supported; did you mean",
        ),
        ({"TYPE": "If", "predicate": "true", "then": []}, "then: expected an object"),
        ({"TYPE": "Try", "maxTries": 0}, "maxTries: expected a number above 0"),
        ({"TYPE": "Try", "retryDelays": ["1"]}, "each item to be a number"),
        ({"TYPE": "Sleep", "duration": "subagentIds('x')"}, "no function subagentIds"),
        ({"TYPE": "Lock", "lockName": "none", "count": 1}, "warning: there is no file none.lock.json"),
        ({"TYPE": "Lock", "lockName": "db", "count": 3}, "has a limit of 2"),
        ({"TYPE": "Fork", "branches": [{"id": "a"}, {"id": "a"}]}, "two branches 'a'"),
        ({"TYPE": "Fail", "message": "JobResource:none:x"}, "no file none.jobresource.json"),
    ],
)
def test_a_wrong_instruction_is_refused_with_its_line(export, project, instruction, cause):
    export.write("db.lock", limit=2)
    project.write(
        "w.workflow.json", f'{{"jobs": {{"job": {json.dumps(JOB)}}},\n"instructions": [\n{json.dumps(instruction)}]}}'
    )
    (problem,) = problems(project)
    assert problem.startswith("w.workflow.json:3: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (JOB | {"admissionTimeScheme": {"periods": [{}]}}, "'admissionTimeScheme' in job 'job' is not supported"),
        (JOB | {"warnIfLonger": "10s"}, "warning: 'warnIfLonger' has no effect"),
        (JOB | {"defaultArguments": {"a": "$b ++"}}, "warning: a is taken as plain text"),
        (JOB | {"returnCodeMeaning": {"success": "0,x"}}, "'x' is neither a return code"),
        ({"executable": {"TYPE": "PathExecutable", "path": "/bin/true"}}, "PathExecutable is not supported"),
        ({"executable": {"TYPE": "InternalExecutable", "internalType": "JavaScript_Node"}}, "JavaScript_Node is not"),
        ({"executable": {"TYPE": "InternalExecutable"}}, "'className' is missing"),
        (
            {"executable": JOB["executable"] | {"login": {"credentialKey": "k"}}},
            "'login' in job 'job' is not supported",
        ),
        ({"executable": JOB["executable"] | {"script": "@echo off"}}, "Windows batch script"),
        ({"executable": JOB["executable"] | {"script": "##!include none"}}, "no file none.script.json"),
        ({}, "'executable' is missing"),
    ],
)
def test_a_wrong_job(export, project, job, cause):
    export.write("w.workflow", **export.block("job", "job"), jobs={"job": job})
    (problem,) = problems(project)
    assert cause in problem


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{\n"instructions": [,]}', "w.workflow.json:2: this is not JSON"),
        (b"[]", "expected a JSON object"),
        (b"{}", "'instructions' is missing"),
        (b'{"instructions": [],\n"instructions": []}', ":2: 'instructions' is given twice"),
        (b'{"instructions": [], "timeZone": "Europe/Berlim"}', "did you mean 'Europe/Berlin'"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_wrong_file_does_not_stop_the_others(export, project, content, problem):
    project.write("w.workflow.json", content)
    export.write("good.workflow", instructions=[])
    assert problem in problems(project)[0]
    assert [flow.name for flow in load(project.root, Overrides()).flows] == ["good"]


def test_the_engines_form(export, project):
    job = {"agentPath": "a", "executable": {"TYPE": "ScriptExecutable", "script": "exit 3"}, "processLimit": 2}
    job["executable"]["returnCodeMeaning"] = {"failure": [1]}
    instructions = [{"TYPE": "Execute.Anonymous", "job": job}, {"TYPE": "ImplicitEnd"}]
    export.write("file.workflow", TYPE="Workflow", path="/a/w", versionId="1", instructions=instructions)
    assert [(job["status"], job["variables"]) for job in export.run({})] == [("done", {"returnCode": 3})]


def test_a_source_for_no_workflow_and_a_schedule_are_reported(export, project):
    export.write("w.workflow", instructions=[])
    export.write("in.fileordersource", workflowName="x", directory="in")
    export.write("daily.schedule", workflowNames=["w"])
    orphan, schedule = problems(project)
    assert orphan == "in.fileordersource.json:2: there is no usable workflow 'x'"
    assert "warning: JS7's schedules are not run" in schedule


def test_shell_jobs_run_only_once_their_grants_are_stated(export, project):
    export.write("w.workflow", **export.block("job"), jobs={"job": JOB})
    (project.root / "stepwell.yaml").unlink()
    assert "`allow: {}` for none" in project.refusal("run", ".", "--until-idle")


@pytest.mark.java
def test_check_finds_what_is_missing_without_running_a_job(export, project):
    script = 'class JS7Job extends js7.Job {\nprocessOrder() { Java.type("com.sos.js7.job.jocapi.ApiExecutor"); } }'
    jobs = {
        "api": {"executable": {"TYPE": "InternalExecutable", "internalType": "JavaScript_Graal", "script": script}},
        "ssh": {"executable": {"TYPE": "InternalExecutable", "className": "com.sos.jitl.jobs.ssh.SSHJob"}},
    }
    export.write("w.workflow", **export.block(*jobs), jobs=jobs)
    report = project.cli("check", ".", codes=(1,)).output
    assert "w.workflow.json#api:2: the job uses com.sos.js7.job.jocapi.ApiExecutor" in report
    assert "there is no class com.sos.jitl.jobs.ssh.SSHJob" in report
