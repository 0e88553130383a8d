from datetime import datetime, timedelta

import pytest

from project import wait_until

TRAIL = """function spooler_process() {
    var order = spooler_task.order, params = order.params;
    params.set_var("trail", params.value("trail") + order.state + " ");
    if (params.value("do_" + order.state)) return eval(params.value("do_" + order.state)) !== false;
}"""
AT_NINE = '<run_time><period single_start="09:00"/></run_time>'


def ends(jobs):
    return [(job["element"], job["status"], job["variables"].get("trail", "").strip()) for job in jobs]


def times(steps, element="first"):
    return [step["time"][11:19] for step in steps if step["element"] == element]


def test_states(live):
    live.job("trail", TRAIL)
    live.write(
        "chain.job_chain.xml",
        """<job_chain>
            <job_chain_node state="start" job="/sos/jitl/JobChainStart"/>
            <job_chain_node state="a" job="TRAIL" error_state="error"/>
            <job_chain_node state="success" job="trail" on_error="suspend"/>
            <job_chain_node state="error" job="trail"/>
        </job_chain>""",
    )
    orders = [
        {},
        {"do_a": "false"},
        {"do_error": "false"},
        {"do_success": "false"},
        {"do_a": "order.state = 'error'; false"},
        {"do_a": "order.state = 'next'"},
        {"do_a": "order.end_state = 'success'"},
        {"do_a": "order.suspended = true"},
        {"do_a": "order.remove_from_job_chain()"},
    ]
    assert ends(live.process(*orders)) == [
        ("<END_STATE>", "done", "a success error"),
        ("<END_STATE>", "done", "a error"),
        ("error", "failed", "a success error"),
        ("success", "held", "a success"),
        ("<END_STATE>", "done", "a error"),
        ("<END_STATE>", "done", "a error"),
        ("success", "done", "a success"),
        ("success", "held", "a"),
        ("a", "done", "a"),
    ]
    live.project.cli("retry", "live", 8)
    assert ends(live.run())[7] == ("<END_STATE>", "done", "a success error")


def test_nested_chains(live):
    live.job("trail", TRAIL)
    live.chain('state="a" job="/trail" error_state="error"', 'state="b" job="/trail"', name="sub/one")
    live.chain('state="c" job="trail"', name="two")
    nest = '<job_chain_node.job_chain state="{}" job_chain="{}" error_state="error"/>'
    live.chain(nest.format("x", "sub/one"), nest.format("y", "two"))
    assert ends(live.process({}, {"do_a": "false"}, {"do_c": "false"}, {"do_a": "order.state = 'success'"})) == [
        ("success", "done", "a b c"),
        ("error", "done", "a"),
        ("error", "done", "a b c"),
        ("success", "done", "a c"),
    ]


def test_max_orders_of_a_nested_chain(live):
    live.job("trail", TRAIL)
    live.chain('state="a" job="trail" suspend="yes"', name="inner", attributes='max_orders="1"')
    live.chain('<job_chain_node.job_chain state="x" job_chain="inner"/>')
    assert [job["element"] for job in live.process({}, {})] == ["x/a", "x"]


def test_return_codes(live):
    live.job("job", 'exit "$SCHEDULER_PARAM_CODE"', "shell")
    rule = '<on_return_code return_code="1 5..7"><to_state state="other"/></on_return_code>'
    rule = f"<on_return_codes>{rule}</on_return_codes>"
    live.chain(
        f'<job_chain_node state="a" job="job" next_state="success" error_state="error">{rule}</job_chain_node>',
        'state="other"',
    )
    jobs = live.process(*({"code": code} for code in (0, 1, 2, 6)))
    assert [job["element"] for job in jobs] == ["success", "other", "error", "other"]


@pytest.mark.parametrize(
    ("body", "node"), [("return false", 'on_error="setback"'), ("spooler_task.order.setback(); return true", "")]
)
def test_setbacks(live, body, node):
    delays = (
        '<delay_order_after_setback setback_count="2" delay="00:01"/>'
        '<delay_order_after_setback setback_count="4" delay="5" is_maximum="yes"/>'
    )
    live.single(f"function spooler_process() {{ {body} }}", extra=delays, node=f'{node} delay="30"')
    live.order("chain,o", AT_NINE)
    steps = live.simulate("2027-01-04", "2027-01-06")
    assert times(steps) == ["09:00:30", "09:00:30", "09:01:30", "09:02:30", "09:02:35"] * 2
    assert [step["outcome"] for step in steps[:5]] == ["retry"] * 4 + ["failed"]


def test_delay_after_error_pauses_the_job_and_then_stops_it(live):
    delays = '<delay_after_error error_count="1" delay="10"/><delay_after_error error_count="3" delay="stop"/>'
    live.single("function spooler_process() { throw 'down' }", extra=delays)
    live.order("chain,o", AT_NINE)
    assert times(live.simulate("2027-01-04", "2027-01-07")) == ["09:00:00", "09:00:10", "09:00:20"]


def test_repeat_opening_hours_and_time_zones(live):
    live.job("open", "", extra='<run_time><period begin="08:20" end="18:00"/></run_time>')
    live.chain('state="first" job="open"')
    live.order("chain,o", '<run_time><period begin="08:00" end="09:00" repeat="00:15"/></run_time>')
    live.job("alone", "true", "shell", '<run_time time_zone="UTC" single_start="12:00" once="no"/>', attributes="")
    steps = live.simulate()
    assert times(steps) == ["08:20:00", "08:35:00", "08:50:00"]
    assert [(step["time"], step["assumed"]) for step in steps if step["flow"] == "alone"] == [
        ("2027-01-04T13:00:00+01:00", True)
    ]


def test_schedules_substitutes_and_holidays(live):
    live.single("")
    live.write("days.xml", '<holidays><holiday date="2027-01-05"/></holidays>')
    live.write(
        "daily.schedule.xml",
        '<schedule><period single_start="09:00"/><holidays><include live_file="days.xml"/></holidays></schedule>',
    )
    live.write(
        "sale.schedule.xml",
        '<schedule substitute="daily" valid_from="2027-01-06 08:00" valid_to="2027-01-07 08:00" single_start="07:00"/>',
    )
    live.order("chain,o", '<run_time schedule="daily"/>')
    steps = live.simulate("2027-01-04", "2027-01-08")
    assert [step["time"][8:16] for step in steps] == ["04T09:00", "07T07:00", "07T09:00"]


def test_order_files(live, monkeypatch):
    monkeypatch.setenv("SITE", "Köln")
    live.single(TRAIL)
    live.write("common.xml", "<all><x>" + live.params(site="${SITE}", price=r"\$5") + "</x></all>")
    live.order("chain,at once", '<params><include live_file="common.xml" node="/all/x/params/*"/></params>')
    live.order("chain,waits", live.params(a="file", b="file") + "<run_time/>")
    live.order("chain,suspended", attributes='suspended="yes"')
    by_name = {job["name"]: job for job in live.run()}
    assert by_name["at once"]["variables"] == {"site": "Köln", "price": "$5", "trail": "first "}
    assert (sorted(by_name), by_name["suspended"]["status"]) == (["at once", "suspended"], "held")

    live.project.cli("submit", "live", "--order", "waits", "--var", "B=given")
    live.project.cli("submit", "live", "--order", "waits")
    assert [(job["name"], job["variables"]) for job in live.run()[2:]] == [
        ("waits", {"a": "file", "B": "given", "trail": "first "}),
        ("waits", {"a": "file", "b": "file", "trail": "first "}),
    ]


def test_max_orders_and_suspending_nodes(live):
    live.job("trail", TRAIL)
    live.chain('state="a" job="trail" suspend="yes"', attributes='max_orders="2"')
    assert [job["element"] for job in live.process({}, {}, {})] == ["a", "a", "(start)"]
    live.project.cli("retry", "live", 1)
    assert [job["element"] for job in live.run()] == ["success", "a", "a"]


def test_a_lock_keeps_jobs_apart(live, tmp_path):
    (tmp_path / "out").mkdir()
    live.write("db.lock.xml", "<lock/>")
    live.write("stepwell.yaml", "allow: {write: [../../out]}\nworkdir: ../../out")
    for name in ("chain", "second"):
        live.job(name, "mkdir busy && sleep 0.2 && rmdir busy", "shell", '<lock.use lock="db"/>')
        live.chain(f'state="a" job="{name}"', name=name)
        live.submit({}, {}, flow=name)
    assert [job["element"] for job in live.run()] == ["success"] * 4


def test_node_parameters(live):
    monitor = live.monitor("sos.scheduler.managed.configuration.ConfigurationOrderMonitor", "java")
    live.job("job", 'echo "$SCHEDULER_PARAM_FILE"', "shell", monitor)
    live.chain('state="a" job="job"', 'state="b" job="job"')
    process = f'<process state="a">{live.params(file="${folder}/%name%", own="1")}</process>'
    live.write(
        "chain.config.xml",
        f"<settings><job_chain><order>{live.params(folder='/in')}{process}</order></job_chain></settings>",
    )
    (job,) = live.process({"name": "x.pdf", "file": "given"})
    assert live.log(job) == ["/in/x.pdf", "given"]
    assert job["variables"] == {"name": "x.pdf", "file": "given", "folder": "/in"}


def test_a_script_replaces_a_class(live):
    live.single("sos.scheduler.jade.JadeJob", "java", live.params(host="ftp"))
    live.write("send.py", "def run(job, step):\n    job.set('to', step.argument('host'))\n    assert job.get('ok')")
    live.write("stepwell.yaml", "replace: {sos.scheduler.jade.JadeJob: send.py}")
    assert [(job["element"], job["variables"]["to"]) for job in live.process({"ok": 1}, {})] == [
        ("success", "ftp"),
        ("error", "ftp"),
    ]


@pytest.fixture
def commanding(live):
    """Orders of `chain` run their parameter `do_first`."""
    live.single(TRAIL)
    live.job("trail", TRAIL)
    live.chain('state="a" job="trail"', 'state="b" job="trail"', name="other")

    def execute(*commands):
        orders = ({"do_first": f"spooler.execute_xml('{each}')" if each[0] == "<" else each} for each in commands)
        return [job for job in live.process(*orders) if job["flow"] != "chain" and job["element"] != "(commands)"]

    return execute


def test_add_order(live, commanding):
    jobs = commanding(
        "o = spooler.create_order(); o.id = 'api'; o.state = 'b'; o.params.set_var('n', 1);"
        "spooler.job_chain('/other').add_order(o); false",
        '<add_order job_chain="other" id="later" at="now+3600"/>',
        '<add_order job_chain="other" id="later" at="now+01:00" priority="3"/>',
        '<add_order job_chain="other" id="later" replace="no"/>',
        '<add_order job_chain="none"/>',
    )
    assert [(job["name"], job["status"], job["variables"]) for job in jobs] == [
        ("api", "done", {"n": "1", "trail": "b "}),
        ("later", "done", {}),
        ("later", "waiting", {}),
    ]
    errors = " ".join(job["error"] or "" for job in live.project.jobs("live"))
    assert "SCHEDULER-186" in errors
    assert "no usable job chain 'none'" in errors


def test_modify_order(live, commanding):
    live.order("other,nightly", live.params(a="file") + "<run_time/>")
    modify = '<modify_order job_chain="other" order="{}" {}>{}</modify_order>'
    assert ends(commanding('<add_order job_chain="other" id="x" suspended="yes"/>')) == [("a", "held", "")]
    moved, nightly = commanding(
        modify.format("x", 'state="b" suspended="no"', live.params(n=1)),
        modify.format("nightly", "", live.params(b="kept")),
        modify.format("nightly", 'at="now"', live.params(c="now")),
    )
    assert moved["variables"] == {"n": "1", "trail": "b "}
    assert nightly["variables"] == {"a": "file", "b": "kept", "c": "now", "trail": "a b "}


def test_stop_unstop_and_start_job(live, commanding):
    live.job("alone", "", attributes="")
    commanding('<modify_job job="alone" cmd="stop"/>')
    (waiting,) = commanding(f'<start_job job="alone">{live.params(n=1)}</start_job>')
    assert (waiting["status"], waiting["variables"]) == ("waiting", {"n": "1"})
    jobs = commanding('<modify_job job="alone" cmd="unstop"/>', "spooler.job('alone').start()")
    assert [job["status"] for job in jobs] == ["done", "done"]


def test_commands_by_exit_code(live):
    def adds(code):
        params = f'<params><copy_params from="order"/><param name="by" value="{code}"/></params>'
        return f'<commands on_exit_code="{code}"><add_order job_chain="other">{params}</add_order></commands>'

    live.single('exit "$SCHEDULER_PARAM_CODE"', "shell", adds("success") + adds("error") + adds("3 4"))
    live.chain(name="other")
    added = [job["variables"] for job in live.process({"code": 0}, {"code": 1}, {"code": 3}) if job["flow"] == "other"]
    assert {each["code"]: each["by"] for each in added} == {"0": "success", "1": "error", "3": "3 4"}


def test_a_job_without_orders_waits_between_calls_and_ends_with_its_period(live):
    script = "function spooler_process() { spooler_task.delay_spooler_process = '00:20'; return true }"
    live.job("first", script, extra='<run_time begin="08:00" end="08:50" once="yes"/>', attributes="")
    steps = live.simulate()
    assert (times(steps), steps[-1]["outcome"]) == (["08:00:00", "08:20:00", "08:40:00", "09:00:00"], "success")


def test_a_start_happens_once_though_the_host_is_killed(live):
    live.single(TRAIL)
    soon = datetime.now() + timedelta(seconds=2)
    live.order("chain,o", f'<run_time><at at="{soon:%Y-%m-%d %H:%M:%S}"/></run_time>')
    live.run()
    with live.project.host("live"):
        wait_until(lambda: [job for job in live.project.jobs("live") if job["status"] == "done"])
    assert ends(live.run()) == [("success", "done", "first")]
