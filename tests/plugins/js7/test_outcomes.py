import pytest

JAVA = """
    import com.sos.js7.job.*;
    import com.sos.commons.util.arguments.base.SOSArgument.DisplayMode;
    public class Pin extends Job<Pin.Arguments> {
        public static class Arguments extends JobArguments {
            JobArgument<Integer> pin = new JobArgument<>("pin", false, DisplayMode.MASKED);
        }
        public void processOrder(OrderProcessStep<Arguments> step) {
            step.getLogger().info("pin " + step.getDeclaredArguments().pin.getValue());
            step.getOutcome().putVariable("ratio", Double.NaN);
            step.getOutcome().putVariable("kept", 1);
        }
    }"""
JAVASCRIPT = """
    class JS7Job extends js7.Job {
      declaredArguments = { pin: new js7.JobArgument("pin", false, null, js7.DisplayMode.MASKED, Number) };
      processOrder(step) {
        step.getLogger().info("pin " + step.getArgumentValue("pin"));
        step.getOutcome().putVariables({ ratio: NaN, kept: 1 });
      }
    }"""


@pytest.mark.parametrize(
    ("name", "source"),
    [pytest.param("Pin.java", JAVA, marks=pytest.mark.java), ("pin.js", JAVASCRIPT)],
    ids=["java", "js"],
)
def test_a_converted_value_stays_masked_and_a_bad_variable_fails_by_name(project, name, source):
    result = project.attempt(project.write(name, source), "--arg", "pin=004711")
    assert "pin ********" in [entry["message"] for entry in result["log"]]
    assert "variable 'ratio' cannot be returned" in result["error"]
    assert result["variables"] == {"kept": 1, "returnCode": 99}


def test_a_file_name_holds_no_references(project):
    job = "com.sos.jitl.jobs.fileordervariablesjob.FileOrderVariablesJob"
    result = project.attempt(job, "--file", project.write("50%{x}.txt", "a=1"), "--arg", "a=")
    assert result["variables"] == {"a": "1", "returnCode": 0}


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("job.js", "class JS7Job extends js7.Job { processorder(step) {} }"),
        ("job.py", "class JS7Job(js7.Job):\n    def process_order(self, step): pass"),
    ],
)
def test_a_misspelt_process_order_is_no_success(project, name, source):
    assert "has no method processOrder" in project.attempt(project.write(name, source))["error"]


def test_a_java_package_can_be_named_alone(project):
    source = "const root = java; class JS7Job extends js7.Job { processOrder(step) {} }"
    assert project.attempt(project.write("job.js", source))["outcome"] == "success"


def test_a_send_before_the_outcome_keeps_its_datasets(project):
    project.write("flow.yaml", "elements: {job: {script: job.js, to: read}, read: {script: read.js}}")
    project.write(
        "job.js",
        """class JS7Job extends js7.Job { processOrder(step) {
            const job = step.getJob(), data = job.createDataset("Opaque");
            step.getStep().writeText(data.path, "kept"); job.setDataset("d", data); job.send();
            step.getOutcome().putVariable("late", 1); } }""",
    )
    project.write("read.js", 'function run(job, step) { job.set("d", step.readText(job.getDataset("d").path)); }')
    project.cli("submit", ".")
    assert [job["variables"] for job in project.run()] == [{"late": 1, "returnCode": 0, "d": "kept"}]
