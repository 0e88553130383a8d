import pytest

from project import wait_until

JOBS = {
    "Slow.java": """
        import com.sos.js7.job.*;
        import java.nio.file.*;
        public class Slow extends Job<JobArguments> {
            public void processOrder(OrderProcessStep<JobArguments> step) throws Exception {
                Files.writeString(Path.of("MARKS/started"), "");
                while (true) Thread.onSpinWait();
            }
            public void onProcessOrderCanceled(OrderProcessStep<JobArguments> step) throws Exception {
                Files.writeString(Path.of("MARKS/cancelled"), "");
            }
        }""",
    "slow.py": """
        import time
        class JS7Job(js7.Job):
            def processOrder(self, step):
                open("MARKS/started", "w").close()
                time.sleep(99)
            def onProcessOrderCanceled(self, step):
                open("MARKS/cancelled", "w").close()
        """,
    "slow.sh": """
        trap 'echo > MARKS/cancelled' TERM  # JS7_RETURN_VALUES
        echo > MARKS/started
        sleep 99
        """,
}


@pytest.mark.parametrize("name", [pytest.param("Slow.java", marks=pytest.mark.java), "slow.py", "slow.sh"])
def test_cancel_calls_the_hook_and_keeps_the_order(project, name):
    marks = project.write("marks/.keep", "").parent
    project.write(f"flow/{name}", JOBS[name].replace("MARKS", str(marks)))
    project.write("flow/flow.yaml", f"elements: {{job: {{script: {name}, retry: 2, allow: {{write: [../marks]}}}}}}")
    project.cli("submit", "flow")
    with project.host("flow"):
        wait_until((marks / "started").exists)
        project.cli("cancel", "flow", 1)
        wait_until((marks / "cancelled").exists)
    assert [(job["status"], job["error"]) for job in project.records("jobs", "flow")] == [("failed", "cancelled")]


@pytest.mark.java
def test_a_slow_job_does_not_hold_up_another_element(project):
    project.write(
        "Count.java",
        """import com.sos.js7.job.*;
        public class Count extends Job<JobArguments> {
            private int count;
            public void processOrder(OrderProcessStep<JobArguments> step) throws Exception {
                Thread.sleep(step.getJobName().equals("slow") ? 99_000 : 0);
                step.getOutcome().putVariable("count", ++count); } }""",
    )
    project.write("start.py", "def run(job, step): pass")
    elements = "start: {script: start.py, to: [slow, quick]}, slow: {script: Count.java}, quick: {script: Count.java}"
    project.write("flow.yaml", f"elements: {{{elements}}}")
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "{}\n" * 3))

    def counts():
        return sorted(job["variables"]["count"] for job in project.records("jobs", ".") if job["status"] == "done")

    with project.host():
        wait_until(lambda: counts() == [1, 2, 3], 30)
