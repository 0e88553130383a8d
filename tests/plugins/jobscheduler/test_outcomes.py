"""What becomes of an order and its job, for each thing that a job and its monitor can do."""

from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.topics import HALT

TRUE, FALSE, THROW = "return true", "return false", "throw new Error('boom')"
LOGS_ERROR, MOVES = "spooler_log.error('x'); return true", "spooler_task.order.state = 'other'; return false"

# The job's script or exit code, the monitor's hooks, where the order is afterwards with and without
# stop_on_error, and whether there is a task error, which stops the job if stop_on_error is set.
TABLE = [
    (TRUE, {}, "success", "success", False),
    (FALSE, {}, "error", "error", False),
    (LOGS_ERROR, {}, "success", "success", True),
    (THROW, {}, "stays", "error", True),
    (THROW, {"after": "return !result"}, "success", "success", True),
    (THROW, {"after": FALSE}, "error", "error", True),
    (THROW, {"before": TRUE}, "error", "error", True),
    (TRUE, {"after": FALSE}, "error", "error", False),
    (FALSE, {"after": TRUE}, "success", "success", False),
    (LOGS_ERROR, {"after": FALSE}, "error", "error", True),
    (THROW, {"before": FALSE, "after": TRUE}, "error", "error", False),
    (THROW, {"before": MOVES}, "other", "other", False),
    (TRUE, {"before": THROW}, "stays", "error", True),
    (TRUE, {"after": THROW}, "stays", "error", True),
    (0, {}, "success", "success", False),
    (7, {}, "stays", "error", True),
    (7, {"after": "return !result"}, "success", "success", True),
    (7, {"after": FALSE}, "error", "error", True),
    (0, {"after": FALSE}, "error", "error", False),
    (0, {"after": LOGS_ERROR}, "success", "success", True),
    (0, {"after": THROW}, "stays", "error", True),
    (0, {"before": FALSE}, "stays", "error", True),
    (7, {"before": MOVES}, "other", "other", False),  # the vendor stops the job here
]


def test_the_outcome_table(live):
    nodes, expected = [], {}
    for row, (body, hooks, if_stopping, otherwise, is_task_error) in enumerate(TABLE):
        monitor = "".join(f"function spooler_process_{hook}(result) {{ {code} }}" for hook, code in hooks.items())
        for stops, place in (("yes", if_stopping), ("no", otherwise)):
            name = f"row{row}{stops}"
            script = (
                (f"exit {body}", "shell") if isinstance(body, int) else (f"function spooler_process() {{ {body} }}",)
            )
            extra = live.monitor(monitor) if hooks else ""
            live.job(name, *script, extra=extra, attributes=f'order="yes" stop_on_error="{stops}"')
            live.order(f"chain,{name}", attributes=f'state="{name}"')
            nodes.append(f'state="{name}" job="{name}" next_state="success" error_state="error"')
            expected[name] = name if place == "stays" else place, is_task_error and stops == "yes"
    live.chain(*nodes, 'state="other"')

    jobs = live.run()

    database = Database(StateFolder(live.project.root / "live/.stepwell"))
    stopped = {group.removeprefix("job ") for _, group in database.marked(HALT)}
    database.close()
    assert {job["name"]: (job["element"], job["name"] in stopped) for job in jobs} == expected


def test_what_a_hook_returns_means_what_its_language_says(live):
    cases = [
        ("java:javascript", "", None, "success"),
        ("java:javascript", "return null", None, "success"),
        ("java:javascript", "return 1", None, "error"),
        ("javax.script:rhino", "return 'yes'", None, "error"),
        ("java:javascript", FALSE, "", "error"),
        ("javascript", "", None, "success"),
        ("javascript", "return null", None, "error"),
        ("javascript", "return 1", None, "success"),
        ("javascript", "return ''", None, "error"),
        ("javascript", FALSE, "", "success"),
    ]
    for number, (language, body, after, _) in enumerate(cases):
        monitor = "" if after is None else live.monitor(f"function spooler_process_after(ok) {{ {after} }}", language)
        live.job(f"j{number}", f"function spooler_process() {{ {body} }}", language, monitor)
        live.order(f"chain,{number}", attributes=f'state="s{number}"')
    live.chain(*(f'state="s{n}" job="j{n}" next_state="success" error_state="error"' for n in range(len(cases))))

    assert {int(job["name"]): job["element"] for job in live.run()} == {n: case[-1] for n, case in enumerate(cases)}


def hooks_that_log(name, hooks, false=None):
    return "".join(
        f"function spooler_{hook}() {{ spooler_log.info('{name} {hook}'); return {str(hook != false).lower()} }}"
        for hook in hooks.split()
    )


JOB_HOOKS = "init open process close on_success on_error exit"
MONITOR_HOOKS = "task_before process_before process_after task_after"


def test_hooks_run_in_order_and_one_task_serves_the_queue(live):
    monitors = [
        live.monitor(hooks_that_log(n, MONITOR_HOOKS), attributes=f'name="m{n}" ordering="{n}"') for n in (2, 1)
    ]
    live.single(hooks_that_log("job", JOB_HOOKS), extra="".join(monitors))
    step = ["1 process_before", "2 process_before", "job process", "2 process_after", "1 process_after"]

    first, second = live.process({}, {})

    assert live.log(first) == ["1 task_before", "2 task_before", "job init", "job open", *step]
    assert live.log(second) == [*step, "job close", "job on_success", "job exit", "2 task_after", "1 task_after"]


def test_false_from_init_ends_the_task_without_a_step(live):
    live.single(hooks_that_log("job", JOB_HOOKS, false="init"))
    (job,) = live.process()
    assert live.log(job)[:2] == ["job init", "job exit"]
    assert (job["element"], "SCHEDULER-226" in job["error"]) == ("error", True)


def test_globals_last_for_a_task_and_a_task_error_ends_it(live):
    live.single("""
        var count;
        function spooler_process() {
            count = count || 0;
            spooler_task.order.params.set_var("count", ++count);
            if (count == 2) spooler_task.error = "enough";
        }""")
    assert [job["variables"]["count"] for job in live.process({}, {}, {})] == ["1", "2", "1"]


def test_a_stopped_job_is_stopped_in_every_chain_until_it_is_resumed(live):
    live.job("job", 'test -n "$SCHEDULER_PARAM_OK"', "shell", attributes="")
    for name in ("chain", "second"):
        live.chain('state="first" job="job"', name=name)
    assert [job["status"] for job in live.process()] == ["waiting"]
    live.submit({"ok": "1"}, flow="second")
    assert [job["status"] for job in live.run()] == ["waiting", "waiting"]

    live.project.cli("cancel", "live", 1)
    live.project.cli("resume", "live", "first", "--flow", "chain")
    assert live.run()[1]["element"] == "success"


def test_a_job_without_orders_is_called_until_it_returns_false(live):
    script = """
        var calls = 0;
        function spooler_process() {
            spooler_task.params.set_var("calls", ++calls + " " + spooler_task.order + " " + spooler_job.order_queue);
            return calls < spooler_task.params.value("most");
        }"""
    live.job("alone", script, extra=live.params(most=2), attributes="")
    live.submit({}, {"most": 4}, flow="alone")
    assert [(job["status"], job["variables"]["calls"]) for job in live.run()] == [
        ("done", "2 null null"),
        ("done", "4 null null"),
    ]


def test_a_timeout_fails_the_order(live):
    live.job(
        "job", "function spooler_process() { for (;;); }", attributes='order="yes" stop_on_error="no" timeout="0.3"'
    )
    live.chain('state="first" job="job" error_state="error"')
    (job,) = live.process()
    assert (job["element"], "timed out" in job["error"]) == ("error", True)
