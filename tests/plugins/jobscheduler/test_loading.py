import json

import pytest

from stepwell.flow.model import Overrides
from stepwell_plugins.jobscheduler.live.loader import load

SHELL = '<script language="shell">true</script>'


def loaded(live):
    project = load(live.project.root / "live", Overrides())
    return [flow.name for flow in project.flows], list(map(str, project.problems))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("x.job.xml", "<job>\n<script", "2: not well-formed XML"),
        ("x.job.xml", "", "1: the file is empty"),
        ("x.job.xml", "\n\n<order/>", "3: expected <job>, not <order>"),
        (
            "x.job.xml",
            f'<job stop_on_eror="no">{SHELL}</job>',
            "1: the attribute 'stop_on_eror' of <job> is not supported; did",
        ),
        ("x.job.xml", f'<job order="maybe">{SHELL}</job>', '1: order="maybe": expected yes or no'),
        ("x.job.xml", '<job>\n<script language="powershell"/></job>', "2: the language 'powershell' is not supported"),
        (
            "x.job.xml",
            '<job><script java_class="sos.net.SOSFTP"/></job>',
            "1: the vendor's class sos.net.SOSFTP is not",
        ),
        (
            "x.job.xml",
            '<job><script language="shell">\n\n@echo off</script></job>',
            "3: this is a Windows batch script",
        ),
        ("x.job.xml", '<job><script language="shell">\nls | sudo tee x</script></job>', "2: `sudo` cannot work"),
        ("x.job.xml", '<job><script language="shell"><include live_file="no.sh"/></script></job>', "1: cannot read"),
        ("x.job.xml", f'<job>{SHELL}<run_time begin="22:00" end="02:00"/></job>', "1: SCHEDULER-104"),
        ("x.job.xml", f'<job>{SHELL}<run_time time_zone="Mars"/></job>', '1: time_zone="Mars": expected a time zone'),
        (
            "x.job.xml",
            f'<job>{SHELL}<commands on_exit_code="0"><terminate/></commands></job>',
            "1: <terminate> in <commands>",
        ),
        (
            "x.job.xml",
            f'<!DOCTYPE job [<!ENTITY e "x">]><job><description>&e;</description>{SHELL}</job>',
            "1: the entity &e;",
        ),
        ("x.process_class.xml", '<process_class remote_scheduler="far:4445"/>', "1: the attribute 'remote_scheduler'"),
        ("x,o.order.xml", "<order/>", "1: there is no job chain 'x'"),
        ("x.schedule.xml", '<schedule substitute="y"/>', "1: there is no schedule 'y'"),
        (
            "x.job_chain.xml",
            '<job_chain><job_chain_node state="a" job="job" next_state="b"/></job_chain>',
            "1: next_state: SCHEDULER-149",
        ),
        (
            "x.job_chain.xml",
            '<job_chain><job_chain_node.job_chain state="a" job_chain="x"/></job_chain>',
            "1: job chains can be nested",
        ),
        ("chain,x.order.xml", '<order id="y"/>', "1: SCHEDULER-436"),
        (
            "chain,x.order.xml",
            '<order><params><include live_file="chain,x.order.xml" node="//include"/></params></order>',
            "1: the includes go round",
        ),
    ],
)
def test_a_bad_file_is_named_and_stops_nothing_else(live, name, content, expected):
    live.single("")
    live.write(name, content.encode())
    flows, problems = loaded(live)
    assert flows == ["chain"]
    assert f"{name}:{expected}" in problems[0]


def test_shell_jobs_run_only_once_their_grants_are_stated(live):
    live.single("true", "shell")
    live.write("stepwell.yaml", "")
    live.submit()
    assert "`allow: {}` for none" in live.project.refusal("run", "live", "--until-idle")


def test_check_reports_on_a_whole_folder(live):
    monitor = """
        function spooler_process_before() {
            var isEnabled = Date.today().getDate() < 8;
            if (isEnabled) isEnbled = false;
            if (!isEnabled) spooler_task.order.state = "next";
            return isEnabled;
        }
        function spooler_proces_after() {}"""
    setback = '<delay_order_after_setback setback_count="10" delay="60" is_maximum="yes"/>'
    live.single("curl -o /srv/feeds/today.xml feed; cp a /srv/out/", "shell", live.monitor(monitor) + setback)
    live.order("chain,o", live.params(file=r"C:\Temp\in\a.dat"))
    for name, script in {"typo": "\nfunction (", "locks": "\n\nspooler.locks", "eager": "throw 'it ran'"}.items():
        live.job(name, script, attributes="")

    report = json.loads(live.project.cli("check", "live", "--json", codes=(1,)).stdout)

    assert {flow["name"]: flow["runs"] for flow in report["flows"]} == {
        "chain": True,
        "eager": True,
        "locks": False,
        "typo": False,
    }
    assert [(each["file"], each["line"], each["cause"][:30]) for each in report["problems"]] == [
        ("live/locks.job.xml", 3, "spooler.locks is not supported"),
        ("live/typo.job.xml", 2, "SyntaxError: function name exp"),
        ("live/job.job.xml", 3, "Date.today comes from date.js:"),
        ("live/job.job.xml", 4, "'isEnbled' is assigned, but ne"),
        ("live/job.job.xml", 5, "the job's chain has no state '"),
        ("live/job.job.xml", 8, "setbacks 1 to 9 have no delay,"),
        ("live/job.job.xml", 8, "'spooler_proces_after' is not "),
    ]
    assert report["allow"] == {"read": ["/srv/CHANGE-ME/c/temp/in"], "write": ["/srv/feeds", "/srv/out"], "net": True}
    assert report["map_path"] == {"c:\\temp": "/srv/CHANGE-ME/c/temp"}


def test_a_job_that_no_chain_has_is_still_looked_at(live):
    live.job("idle", "function spooler_process() {\n var total = 0;\n totl = 1; spooler.execute_xml('<show_state/>') }")
    assert [each.partition("idle.job.xml:")[2][:26] for each in loaded(live)[1][:3]] == [
        "1: warning: no job chain h",
        "3: the command <show_state",
        "3: warning: 'totl' is assi",
    ]


def test_scheduler_xml_defines_objects_and_is_not_ignored(live):
    live.project.write(
        "scheduler.xml",
        """<spooler><config>
        <schedules><schedule name="noon"><period single_start="12:00"/></schedule></schedules>
        <jobs><job name="inline"><script language="shell">true</script><run_time schedule="noon"/></job></jobs>
        <commands><start_job job="inline"/></commands>
        </config></spooler>""",
    )
    live.job("own", "true", "shell", '<run_time schedule="/noon"/>', "")
    report = json.loads(live.project.cli("check", "live", "--json", codes=(1,)).stdout)
    assert sorted((flow["name"], flow["runs"]) for flow in report["flows"]) == [("inline", True), ("own", True)]
    assert [(each["line"], each["cause"]) for each in report["problems"]] == [
        (4, "<commands> in scheduler.xml is not supported")
    ]


def test_a_member_that_we_lack_is_refused_through_a_variable(live):
    live.single("function spooler_process() { var t = spooler_task; var o = t.order;\nreturn !o.run_time; }")
    assert "job.job.xml:2: o.run_time is not supported" in live.project.cli("check", "live", codes=(1,)).output


def test_a_member_that_we_lack_throws_where_only_running_can_tell(live):
    live.single(
        "function read(o, name) { return o[name]; }"
        "function spooler_process() { var o = spooler_task.order; return !read(o, o.params.value('name')); }"
    )
    lacking, unknown = live.process({"name": "run_time"}, {"name": "nonsense"})
    assert (lacking["element"], unknown["element"]) == ("error", "success")
    assert "Order.run_time is not supported" in lacking["error"]
