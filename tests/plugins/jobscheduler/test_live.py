"""Files that are missing, and files that come, change and go under a running host."""

import asyncio
import json
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import permutations

import pytest

from project import wait_until
from stepwell import values
from stepwell.engine import reload
from stepwell.engine.engine import Engine
from stepwell.engine.locks import Locks
from stepwell.flow.loading import load_project
from stepwell.flow.model import Overrides
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.topics import PROBLEM
from stepwell_plugins.jobscheduler.live.loader import load

PASS = "function spooler_process() { return true; }"
ONCE = "function spooler_process() { return false; }"
NOON = '<run_time><period single_start="12:00"/></run_time>'


class Host:
    def __init__(self, engine, database):
        self.running, self._database = engine.deployments.running, database

    def jobs(self, flow, status="done"):
        return [job for job in self._database.jobs(status) if job.flow == flow]

    def problems(self):
        return "\n".join(text.decode() for text in self._database.marked(PROBLEM).values())

    @contextmanager
    def reloading(self, flow):
        before = self.running.get(flow)
        yield
        wait_until(lambda: self.running.get(flow) not in (before, None))


@contextmanager
def hosting(live):
    root, plugins, engines = live.project.root / "live", Plugins(pytest.fail), []
    state = StateFolder(root / ".stepwell")

    async def serve():
        with closing(Database(state)) as database:
            services = [reload.Reloader(root)]
            engine = Engine(load_project(root, plugins).flows, database, plugins, services=services)
            engines.append((engine, asyncio.get_running_loop()))
            await engine.run()

    with closing(Database(state)) as database:
        (thread := threading.Thread(target=asyncio.run, args=[serve()])).start()
        engine, loop = wait_until(lambda: engines)[0]
        try:
            wait_until(lambda: engine.deployments.running)
            yield Host(engine, database)
        finally:
            loop.call_soon_threadsafe(engine.stop)
            thread.join()


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(reload, "LOOK_SECONDS", 0.05)


def lacking_one_of_each(live):
    """Return the missing files, in the order in which an order meets them."""
    order_job = 'order="yes" stop_on_error="no"'
    live.job("first", PASS)
    live.job("watched", PASS, extra='<monitor.use monitor="m"/>')
    live.job("locked", PASS, extra='<lock.use lock="l"/>')
    live.job("timed", PASS, extra='<run_time schedule="s"/>')
    live.job("limited", PASS, attributes=f'{order_job} process_class="p"')
    nodes = (f'state="{name}" job="{name}"' for name in ("watched", "locked", "timed", "limited"))
    nested = '<job_chain_node.job_chain state="nested" job_chain="sub/inner"/>'
    live.chain('state="first" job="first"', 'state="absent" job="absent"', *nodes, nested)
    return {
        "absent": ("absent.job.xml", f'<job order="yes">{live.script(PASS)}</job>'),
        "watched": ("m.monitor.xml", live.monitor("")),
        "locked": ("l.lock.xml", "<lock/>"),
        "timed": ("s.schedule.xml", "<schedule/>"),
        "limited": ("p.process_class.xml", "<process_class/>"),
        "nested": ("sub/inner.job_chain.xml", '<job_chain><job_chain_node state="a" job="/first"/></job_chain>'),
    }


def test_an_order_waits_for_each_missing_file_and_goes_on_when_it_comes(live):
    missing = lacking_one_of_each(live)
    live.order("chain,now")
    with hosting(live) as host:
        for state, (name, content) in missing.items():
            wait_until(lambda state=state: [job.element for job in host.jobs("chain", "waiting")] == [state])
            (status,) = live.project.records("status", "live")
            (element,) = (each for each in status["flows"][0]["elements"] if each["name"] == state)
            assert (element["jobs"]["waiting"], element["health"]) == (1, "broken")
            assert f"{name} is missing" in element["reason"]
            live.write(name, content)
        (order,) = wait_until(lambda: host.jobs("chain"))
    assert order.element == "success"


def test_a_file_order_waits_for_the_folder_of_its_sink(live):
    live.project.write("in/a.pdf", "content")
    source = '<file_order_source directory="../in"/>'
    live.chain(source, 'state="a" job="JobChainStart"', '<file_order_sink state="sink" move_to="../done"/>')
    with hosting(live) as host:
        wait_until(lambda: [job.element for job in host.jobs("chain", "waiting")] == ["sink"])
        (live.project.root / "done").mkdir()
        wait_until(lambda: host.jobs("chain"))
    assert (live.project.names("in"), live.project.read("done/a.pdf")) == ([], "content")


def test_the_porting_tools_say_how_far_a_chain_runs(live):
    missing = lacking_one_of_each(live)
    live.order("chain,daily", NOON)
    live.order("chain,never", '<run_time schedule="s"/>')

    report = json.loads(live.project.cli("check", "live", "--json", codes=(1,)).stdout)
    assert report["flows"] == [{"name": "chain", "runs": False, "waits_at": [*missing, "(order never)"]}]
    assert ("live/chain.job_chain.xml", 3, False) in [(p["file"], p["line"], p["warning"]) for p in report["problems"]]

    simulated = live.project.cli("simulate", "live", "--from", "2027-01-04", "--to", "2027-01-07")
    assert simulated.stdout.count("chain/") == simulated.stdout.count("chain/first") == 1
    assert "chain/absent: 1 job got no further" in simulated.stderr

    days = {each["name"]: each for each in live.project.records("calendar", "live", "--year", 2027)}
    assert [name for name, each in days.items() if each["allowed"]] == ["chain/first"]
    assert "m.monitor.xml is missing" in days["chain/watched"]["lacks"][0]


def test_a_reload_starts_nothing_again_and_keeps_the_last_good_version(live):
    live.job("once", ONCE, extra='<run_time once="yes"/>', attributes="")
    live.job("hourly", ONCE, extra='<run_time repeat="3600"/>', attributes="")
    live.single(
        "function spooler_process() { var there = spooler.job_chain_exists('new/deep/chain');"
        "if (there) spooler.job_chain('new/deep/chain').add_order(spooler.create_order());"
        "spooler_task.order.params.set_var('there', '' + there); return true; }"
    )
    live.order("chain,noon", '<run_time><at at="2099-01-01 12:00"/></run_time>')

    def sees_the_new_chain():
        before = len(host.jobs("chain"))
        live.submit()
        return values.decode(wait_until(lambda: host.jobs("chain")[before:])[0].variables)["there"] == "true"

    with hosting(live) as host:
        wait_until(lambda: host.jobs("once") and host.jobs("hourly"))
        first = host.running["chain"]
        assert not sees_the_new_chain()
        with host.reloading("new/deep/chain"):
            live.chain('state="a" job="/sos/jitl/JobChainStart"', name="new/deep/chain")
        assert sees_the_new_chain()
        wait_until(lambda: host.jobs("new/deep/chain"))

        with host.reloading("once"), host.reloading("hourly"):
            live.job("once", ONCE, extra='<run_time once="yes" end="23:59:59"/>', attributes="")
            live.job("hourly", f"{ONCE} // edited", extra='<run_time repeat="3600"/>', attributes="")
        time.sleep(0.2)
        (live.project.root / "live/new/deep/chain.job_chain.xml").unlink()
        live.write("chain,noon.order.xml", "<order")
        wait_until(lambda: "last good version" in host.problems() and "new/deep/chain" not in host.running)
        assert not sees_the_new_chain()
        assert host.running["chain"] is first
        assert "new/deep" not in host.problems()
        assert (len(host.jobs("once")), len(host.jobs("hourly"))) == (1, 1)


def test_a_job_that_is_away_for_a_while_does_not_start_anew(live):
    hourly = '<schedule><period repeat="3600"/></schedule>'
    live.write("s.schedule.xml", hourly)
    live.job("once", ONCE, extra='<run_time once="yes"/>', attributes="")
    live.job("hourly", ONCE, extra='<run_time schedule="s"/>', attributes="")
    with hosting(live) as host:
        wait_until(lambda: host.jobs("once") and host.jobs("hourly"))
        for enabled in ("no", "yes"):
            with host.reloading("once"), host.reloading("hourly"):
                live.job("once", ONCE, extra='<run_time once="yes"/>', attributes=f'enabled="{enabled}"')
                file = live.write("s.schedule.xml", hourly)
                if enabled == "no":
                    file.unlink()
        time.sleep(0.5)
        assert (len(host.jobs("once")), len(host.jobs("hourly"))) == (1, 1)


def test_an_order_that_is_edited_while_it_waits_runs_again_and_keeps_its_references(live):
    live.chain('state="a" job="late"')
    live.order("chain,o", live.params(file="${folder}/first"))
    with hosting(live) as host:
        wait_until(lambda: [job.element for job in host.jobs("chain", "waiting")] == ["a"])
        with host.reloading("chain"):
            live.order("chain,o", live.params(file="second"))
        live.job("late", PASS)
        wait_until(lambda: host.jobs("chain")[1:])
        assert [values.decode(job.variables)["file"] for job in host.jobs("chain")] == ["${folder}/first", "second"]


def test_a_shell_job_does_not_start_on_its_own_because_its_chain_is_broken(live):
    live.job("step", "true", "shell", '<run_time repeat="3600"/>', attributes="")
    live.chain('state="a" job="step"')
    with hosting(live) as host:
        with host.reloading("later"):
            live.write("chain.job_chain.xml", "")
            live.job("later", ONCE, attributes="")
        assert set(host.running) == {"chain", "later"}
    live.write("chain.job_chain.xml", '<job_chain><job_chain_node state="a" job="step"')
    report = json.loads(live.project.cli("check", "live", "--json", codes=(1,)).stdout)
    assert {flow["name"]: flow["runs"] for flow in report["flows"]} == {"later": True, "chain": False}


@pytest.mark.parametrize("rest", ["><perod/></schedule>", "><period"])
def test_a_schedule_is_not_followed_while_its_substitute_is_broken(live, rest):
    live.write("s.schedule.xml", '<schedule><period single_start="12:00"/></schedule>')
    live.write("winter.schedule.xml", f'<schedule substitute="s"{rest}')
    live.job("noon", ONCE, extra='<run_time schedule="s"/>', attributes="")
    live.job("other", ONCE, extra=NOON, attributes="")
    assert [flow.name for flow in load(live.project.root / "live", Overrides()).flows] == ["other"]


def test_an_exclusive_lock_holds_while_its_limit_is_raised(live):
    def locks_of(name, limit):
        live.write("l.lock.xml", f'<lock max_non_exclusive="{limit}"/>')
        (flow,) = (each for each in load(live.project.root / "live", Overrides()).flows if each.name == name)
        return flow.elements[name].locks

    live.job("alone", ONCE, extra='<lock.use lock="l"/>', attributes="")
    live.job("sharing", ONCE, extra='<lock.use lock="l" exclusive="no"/>', attributes="")
    for holder, other in permutations(("alone", "sharing")):
        locks = Locks()
        locks.take(locks_of(holder, 1))
        assert not locks.are_free(locks_of(other, 5))


@pytest.mark.parametrize(
    ("name", "content", "concerned"),
    [
        ("lib/shared.js", "// edited", {"a"}),
        ("l.lock.xml", '<lock max_non_exclusive="2"/>', {"a"}),
        ("m.monitor.xml", None, {"b"}),
        ("b,new.order.xml", "<order/>", {"b"}),
        ("lib/winter.schedule.xml", '<schedule substitute="/s"/>', {"b"}),
        ("other.schedule.xml", "<schedule></schedule>", set()),
        ("stepwell.yaml", "allow: {}\njobs: {a: {timeout: 5s}}", {"a"}),
        ("stepwell.yaml", "allow: {net: true}", {"a", "b"}),
        ("../scheduler.xml", "<spooler><config/></spooler>", {"a", "b"}),
    ],
)
def test_an_edit_concerns_only_the_flows_that_use_the_file(live, name, content, concerned):
    def versions():
        return {(flow.name, flow.version) for flow in load(live.project.root / "live", Overrides()).flows}

    include = '<script language="javascript"><include live_file="lib/shared.js"/></script>'
    live.write("a.job.xml", f'<job order="yes">{include}<lock.use lock="l"/></job>')
    live.job("b", PASS, extra='<monitor.use monitor="m"/><run_time schedule="s"/>')
    for each in "ab":
        live.chain(f'state="x" job="{each}"', name=each)
    files = {"lib/shared.js": "", "l.lock.xml": "<lock/>", "m.monitor.xml": live.monitor("")}
    for each, text in (files | dict.fromkeys(("s.schedule.xml", "other.schedule.xml"), "<schedule/>")).items():
        live.write(each, text)
    before = versions()
    live.write(name, content) if content else (live.project.root / "live" / name).unlink()
    assert {flow for flow, _ in versions() - before} == concerned


def test_no_script_may_write_a_live_file_and_none_that_it_could_have_written_runs(live):
    live.write("stepwell.yaml", "allow: {}\njobs: {writer: {allow: {write: [out]}}, wide: {allow: {write: [locks]}}}")
    live.write("locks/unused.lock.xml", "<lock/>")
    for name in ("writer", "wide", "out/planted", "innocent"):
        live.job(name, ONCE, attributes="")
    report = json.loads(live.project.cli("check", "live", "--json", codes=(1,)).stdout)
    assert [flow["name"] for flow in report["flows"] if flow["runs"]] == ["innocent"]
    said = live.project.cli("run", "live", "--until-idle").output
    assert "unused.lock.xml, which they run from" in said
    assert "flow 'out/planted' does not run" in said


@pytest.mark.parametrize("by_option", [False, True])
def test_a_flow_file_that_a_script_could_have_written_does_not_take_over_the_folder(live, by_option):
    live.job("writer", ONCE, attributes="")
    live.write("stepwell.yaml", "allow: {write: [out]}")
    if by_option:
        (live.project.root / "live/stepwell.yaml").unlink()
    live.write("out/flow.yaml", "name: writer\nelements:\n  s: {script: s.py, allow: {net: true}}")
    live.write("out/s.py", "def run(job, step): pass")
    options = ["--allow-write", "live/out"] * by_option
    assert "flow.yaml: this lies in" in live.project.refusal("run", "live", "--until-idle", *options)
    assert "flow.yaml: this lies in" in live.project.cli("check", "live", *options, codes=(1,)).output


def test_of_two_native_flows_with_one_name_neither_displaces_the_other(project):
    for folder, name in (("a", "b"), ("b", "b"), ("c", "c")):
        project.write(f"{folder}/flow.yaml", f"name: {name}\nelements:\n  s: {{script: s.py}}")
        project.write(f"{folder}/s.py", "def run(job, step): pass")
    assert [flow.name for flow in load_project(project.root, Plugins(pytest.fail)).flows] == ["c"]


def test_status_knows_when_a_job_repeats(live):
    live.job("hourly", ONCE, extra='<run_time><period repeat="3600"/></run_time>', attributes="")
    live.write("stepwell.yaml", f"allow: {{}}\ntimezone: Etc/GMT{time.gmtime().tm_hour - 12:+}")  # where it is noon

    def minutes_to_go():
        (flow,) = live.project.records("status", "live")[0]["flows"]
        starts = filter(None, (each["next_start"] for each in flow["elements"]))
        return [round((datetime.fromisoformat(each).timestamp() - time.time()) / 60) for each in starts]

    with live.project.host("live"):
        wait_until(lambda: minutes_to_go() == [60], 20)


def test_a_slow_job_does_not_hold_up_another_of_its_chain(live):
    live.job("slow", "function spooler_process() { while (true); }")
    live.job("quick", PASS)
    live.chain('state="slow" job="slow"', 'state="quick" job="quick" next_state="success"')
    live.order("chain,second", attributes='state="quick"')
    live.submit()
    with live.project.host("live"):
        wait_until(lambda: sorted(job["status"] for job in live.project.jobs("live")) == ["done", "running"], 30)
