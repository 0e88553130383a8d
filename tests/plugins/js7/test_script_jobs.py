import json

import pytest

from project import messages

JAVASCRIPT = """
    var orders = 0;
    class JS7Job extends js7.Job {
      declaredArguments = {
        count: new js7.JobArgument("count", true, null, js7.DisplayMode.UNMASKED, Number),
        rate: new js7.JobArgument("rate", false, 0.5),
        tags: new js7.JobArgument("tags", false, null, js7.DisplayMode.UNMASKED, Array),
        pin: new js7.JobArgument("pin", false, null, js7.DisplayMode.MASKED),
        groups: [js7.IncludableArgument.CREDENTIAL_STORE],
      };
      processOrder(step) {
        const outcome = step.getOutcome(), all = step.getAllArgumentsAsNameValueMap(), names = [];
        step.getUndeclaredArgumentsAsNameValueMap().forEach((name, value) => names.push(name + "=" + value));
        outcome.putVariable("seen", [++orders, all.get("count") * all["rate"], all.get("tags").size(), names]);
        outcome.getVariables().put("where", step.getJobName() + step.getOrderId());
        outcome.putVariables(new Map([["nothing", null]]));
        step.getLogger().info("pin %s of %d", step.getArgumentValue("pin"), 1);
        step.getLogger().debug("unseen");
        if (all.get("count") === 13) throw new Error("unlucky");
        if (all.get("count") === 14) outcome.setFailed("refused");
      }
    }
"""
PYTHON = """
    orders = 0
    class Arguments:
        count = js7.JobArgument("count", True, type=int)
        def __init__(self):
            self.rate = js7.JobArgument("rate", False, 0.5)
            self.tags = js7.JobArgument("tags", type=list)
            self.pin = js7.JobArgument("pin", displayMode=js7.DisplayMode.MASKED)
            self.groups = [js7.IncludableArgument.CREDENTIAL_STORE]
    class JS7Job(js7.Job):
        declaredArguments = Arguments()
        def processOrder(self, step):
            global orders; orders += 1
            outcome, every = step.getOutcome(), step.getAllArgumentsAsNameValueMap()
            names = [f"{e.getKey()}={e.getValue()}" for e in step.getUndeclaredArgumentsAsNameValueMap().entrySet()]
            outcome.putVariable("seen", [orders, every.get("count") * every["rate"], every["tags"].size(), names])
            outcome.getVariables().put("where", step.getJobName() + step.getOrderId())
            outcome.putVariables({"nothing": None})
            step.getLogger().info("pin %s of %d", step.getArgumentValue("pin"), 1)
            if every["count"] == 13: raise ValueError("unlucky")
            if every["count"] == 14: outcome.setFailed("refused")
"""


@pytest.mark.parametrize(("name", "source"), [("job.js", JAVASCRIPT), ("job.py", PYTHON)], ids=["js", "py"])
def test_orders(project, name, source):
    project.write(name, source)
    project.write("flow.yaml", f"elements: {{it: {{script: {name}, args: {{tags: a;b, pin: '4711'}}}}}}")
    orders = [
        {"count": 2},
        {"count": "3", "rate": "1.5", "other": "x"},
        {"count": 13},
        {"count": 14},
        {},
        {"count": "x"},
    ]
    project.cli("submit", ".", "--jsonl", project.write("orders.jsonl", "\n".join(map(json.dumps, orders))))
    first, second, threw, failed, missing, wrong = project.run()
    assert first["variables"] == {"count": 2, "seen": [1, 1, 2, []], "where": "it1", "nothing": "", "returnCode": 0}
    assert second["variables"]["seen"] == [1, 4.5, 2, ["other=x"]]
    assert [entry["message"] for entry in project.records("logs", ".", 1)][1:] == ["pin ******** of 1"]
    assert threw["error"].startswith("job.js:18: Error: unlucky" if name == "job.js" else "job.py:19: ValueError")
    assert (threw["variables"]["where"], threw["variables"]["returnCode"]) == ("it3", 99)
    assert failed["error"] == "refused"
    assert missing["error"] == "required arguments are missing: count"
    assert wrong["error"] == "argument 'count': cannot convert 'x' to Long"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "job.js",
            """
            class JS7Job extends js7.Job {
              processOrder(step) { step.setCancelableResource({ name: () => "mine" }); for (;;); }
              onProcessOrderCanceled(step) { step.getLogger().info(step.getCancelableResource().name()); }
            }
            """,
        ),
        (
            "job.py",
            """
            class JS7Job(js7.Job):
                def processOrder(self, step):
                    step.setCancelableResource(lambda: "mine")
                    while True: pass
                def onProcessOrderCanceled(self, step):
                    step.getLogger().info(step.getCancelableResource()())
            """,
        ),
    ],
    ids=["js", "py"],
)
def test_a_timeout_calls_the_cancel_hook(project, name, source):
    result = project.attempt(project.write(name, source), "--timeout", "1s")
    assert "timed out" in result["error"]
    assert (messages(result), result["variables"]) == (["mine"], {"returnCode": 99})


@pytest.mark.java
@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "job.js",
            """
            class JS7Job extends js7.Job {
              declaredArguments = { at: new js7.JobArgument("at", false, new java.io.File("x.txt")) };
              processOrder(step) {
                const list = new (Java.type("java.util.ArrayList"))();
                list.add(step.getArgumentValue("at").getName());
                step.getOutcome().putVariables({ list, text: "" + step.getArgumentValue("at") });
                const job = Java.type("com.sos.jitl.jobs.fileordervariablesjob.FileOrderVariablesJob");
                step.executeJob(job, { read: "" });
              }
            }
            """,
        ),
        (
            "job.py",
            """
            import java
            from java.io import File
            class JS7Job(js7.Job):
                declaredArguments = {"at": js7.JobArgument("at", type=File)}
                def processOrder(self, step):
                    names = java.util.ArrayList()
                    names.add(step.getArgumentValue("at").getName())
                    step.getOutcome().putVariables({"list": names, "text": f"{step.getArgumentValue('at')}"})
                    job = java.type("com.sos.jitl.jobs.fileordervariablesjob.FileOrderVariablesJob")
                    step.executeJob(job, {"read": ""})
            """,
        ),
    ],
    ids=["js", "py"],
)
def test_scripts_reach_java(project, name, source):
    result = project.succeed(project.write(name, source), "--var", "at=/a/b", "--file", project.write("vars", "read=1"))
    assert result["variables"] == {"at": "/a/b", "list": ["b"], "text": "/a/b", "read": "1", "returnCode": 0}


@pytest.mark.java
def test_a_refusal_inside_java_names_the_grant(project):
    read = f"new java.io.FileReader('{project.write('../private/a', 'text')}')"
    script = project.write("job.js", f"class JS7Job extends js7.Job {{ processOrder() {{ {read}; }} }}")
    assert "allow: {read: [" in project.attempt(script)["error"]


def test_a_map_reads_as_an_object_in_javascript(project):
    script = """class JS7Job extends js7.Job { processOrder(step) {
        const order = step.getArgumentValue("order");
        const text = step.getArgumentValueAsString("order");
        const seen = [order.items[0].n, order.get("keys"), JSON.stringify(order), text, order];
        step.getOutcome().putVariable("seen", seen);
    } }"""
    text = '{"items":[{"n":1}],"keys":2}'
    seen = project.succeed(project.write("job.js", script), "--var", f"order:={text}")["variables"]["seen"]
    assert seen == [1, 2, text, text, json.loads(text)]


def test_an_included_group_that_we_lack_is_refused_at_load(project):
    script = """class JS7Job extends js7.Job {
        declaredArguments = { more: [js7.IncludableArgument.SSH_PROVIDER] }; processOrder() {} }"""
    assert "SSH_PROVIDER is not supported" in project.attempt(project.write("job.js", script))["error"]


def test_a_shell_job_needs_no_workflow(project):
    script = project.write("job.sh", 'printf "a = $greeting $STEPWELL_VAR_who\\r\\n\\n" > "$JS7_RETURN_VALUES"; exit 3')
    result = project.attempt(script, "--arg", "greeting=hello", "--var", "who=you")
    assert "exit status 3" in result["error"]
    assert result["variables"] == {"who": "you", "a": "hello you", "returnCode": 3}


@pytest.mark.parametrize(
    ("top", "counter"),
    [
        ("var n;", "n"),
        ("let n;", "n"),
        ("'use strict'; var n;", "n"),
        ("", "Math.n"),
        ("const m = JSON;", "m.n"),
        ("", "js7.Job.n"),
        ("", "JS7Job.n"),
        ("const top = this;", "top.n"),
        ("", "Array.prototype.n"),
    ],
)
def test_a_javascript_order_sees_nothing_of_the_last(project, top, counter):
    body = f'{counter} = ({counter} ?? 0) + 1; step.getOutcome().putVariable("n", {counter});'
    failing = 'if (step.getArgumentValue("fail")) throw new Error("no");'
    project.write("job.js", f"{top};\nclass JS7Job extends js7.Job {{ processOrder(step) {{ {body}\n{failing} }} }}")
    project.write("flow.yaml", "elements: {job: {script: job.js, parallel: 1}}")
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", '{}\n{"fail": true}\n{}\n{}'))
    jobs = project.run()
    assert [job["variables"]["n"] for job in jobs] == [1] * 4
    assert [job["error"] for job in jobs] == [None, "job.js:3: Error: no", None, None]
