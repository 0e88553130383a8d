"""The objects that scripts see, in each style and language."""

import pytest

from project import messages
from stepwell_plugins.jobscheduler.syntax import without_assignments_to_calls


def results(live, expressions, language="java:javascript", extra=""):
    code = "".join(f"spooler_log.info(String({each}));\n" for each in expressions)
    live.job(
        "sub/job", f"function spooler_process() {{ {code} return true }}", language, extra, 'order="yes" title="T"'
    )
    live.chain('state="first" job="job" error_state="error"', name="sub/chain")
    live.order(
        "sub/chain,o1", live.params(Name="Zoë", b="2") + "<xml_payload><a/></xml_payload>", 'title="Order" priority="4"'
    )
    (job,) = live.run()
    return dict(zip(expressions, live.log(job), strict=False))


def test_bean_style(live):
    root = live.project.root / "live"
    order, params = "spooler_task.order", "spooler_task.order.params"
    expected = {
        f"[{order}.id, {order}.title, {order}.priority, {order}.state, {order}.getState()]": "o1,Order,4,first,first",
        f"[{order}.xml_payload, {order}.payload.value('b'), {order}.setback_count]": "<a/>,2,0",
        f"[{order}.job_chain.name, {order}.job_chain.path]": "chain,/sub/chain",
        f"{order}.job_chain.states": "first,success,error",
        f"[{order}.job_chain_node.next_state, {order}.job_chain_node.error_node.state]": "success,error",
        f"{order}.job_chain_node.job.title": "T",
        f"({order}.setState_text('busy'), {order}.state_text)": "busy",
        f"[{params}.value('NAME'), {params}.var('none') === '', {params}.names, {params}.count]": "Zoë,true,b;Name,2",
        f"{params}.substitute('$name ${{b}} $none \\\\$b')": "Zoë 2  $b",
        f"(v = spooler.create_variable_set(), v.xml = {params}.xml, v.names)": "b;Name",
        "(v.merge(spooler_task.params), v.names)": "b;job;Name",
        "[spooler_job.name, spooler_job.folder_path, spooler_task.job.title]": "sub/job,/sub,T",
        "[spooler.configuration_directory, spooler_job.configuration_directory]": f"{root},{root}/sub",
        "[spooler_job.order_queue != null, spooler_task.id, spooler_task.exit_code, spooler.id]": "true,1,0,stepwell",
        "[spooler.job_chain_exists('/sub/chain'), spooler.job_chain_exists('none')]": "true,false",
        "[spooler.ini_path.endsWith('factory.ini'), spooler.hostname.length > 0]": "true,true",
        "(spooler_log.mail.to = 'a@b', spooler_log.debug3('hidden'), spooler_log.mail.to)": "a@b",
        "(spooler.variables.set_var('g', 1), spooler.var('G'))": "1",
        f"[{order}.job_chain.order_count, spooler_job.order_queue.length]": "1,1",
        "typeof require + typeof process": "undefinedundefined",
    }
    assert results(live, expected, extra=live.params(job="1")) == expected


def test_method_style(live):
    expected = {
        "[spooler_task.order().id(), spooler_task.order().params().names()]": "o1,b;Name",
        "(spooler_task.order().set_state('error'), spooler_task.order().state())": "error",
    }
    assert results(live, expected, "javax.script:rhino") == expected


def test_spidermonkey_style(live):
    params = "spooler_task.order.params"
    expected = {
        f"typeof {params}.value('none')": "undefined",
        f"({params}.value('x') = {params}.value('b') + '!', {params}.value('x') += '?', {params}.value('x'))": "2!?",
        "(spooler_job.delay_order_after_setback(1) = '00:01', spooler_job.max_order_setbacks = 3)": "3",
    }
    assert results(live, expected, "spidermonkey") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('p.value( f("a)") ) = 1', 'p.slot_value( f("a)") ).value = 1'),
        ('p.var("ü")\n  = q.value(1) == 2', 'p.slot_var("ü").value\n  = q.value(1) == 2'),
        (
            "if (a) p.value(1) = 2; else p.value(2) = 3",
            "if (a) p.slot_value(1).value = 2; else p.slot_value(2).value = 3",
        ),
        (
            "p.value(1) = 'p.value(2) = 3' // p.value(4) = 5",
            "p.slot_value(1).value = 'p.value(2) = 3' // p.value(4) = 5",
        ),
        ("x = /p.value(1) = 2/; p.value(1) === 2", "x = /p.value(1) = 2/; p.value(1) === 2"),
    ],
)
def test_only_assignments_to_calls_are_rewritten(source, expected):
    assert without_assignments_to_calls(source) == expected


def test_includes_make_one_program_and_errors_name_their_own_line(live):
    live.write("lib/late.js", "// Grüße\nfunction late() {\n  throw new RangeError('late');\n}".encode("latin-1"))
    job = """<?xml version="1.0" encoding="ISO-8859-1"?>
        <job order="yes" stop_on_error="no"><script language="javascript">var early = typeof late;
        <include live_file="/lib/late.js"/>
        function spooler_process() {
            spooler_task.order.params.value("early") = early;
            if (spooler_task.order.params.value("own")) throw new Error("own");
            late();
        }</script></job>"""
    live.write("job.job.xml", job.encode())
    live.chain('state="first" job="job"')
    included, own = live.process({}, {"own": "1"})
    assert included["variables"] == {"early": "function"}
    assert included["error"].startswith("live/lib/late.js:3: RangeError")
    assert own["error"].startswith("live/job.job.xml:6: Error: own")


def test_the_log_level_applies(live):
    script = "function spooler_process() { spooler_log.debug3('3'); spooler_log.debug4('4'); spooler_log.warn('w') }"
    live.single(script, extra="<settings><log_level>debug3</log_level></settings>")
    assert live.log(*live.process()) == ["3", "w"]


def test_global_variables_reach_other_chains_and_survive_a_failed_step(live):
    live.single(
        "function spooler_process() { spooler.variables.set_var('seen', spooler.var('seen') + '!'); return false }"
    )
    live.job("show", 'echo "$SCHEDULER_PARAM_SEEN"', "shell")
    live.chain('state="first" job="show"', name="second")
    live.project.write("scheduler.xml", f"<spooler><config>{live.params(seen='hi')}</config></spooler>")
    live.process()
    live.submit(flow="second")
    assert live.log(live.run()[1]) == ["hi!"]


def test_a_shell_job_gets_parameters_and_returns_values(live):
    script = """
        echo "$SCHEDULER_PARAM_A $SCHEDULER_PARAM_B $SCHEDULER_PARAM_C $OWN $SCHEDULER_PARAM_M $SCHEDULER_PARAM_TOKEN"
        echo "$SCHEDULER_JOB_NAME $SCHEDULER_JOB_CHAIN $SCHEDULER_ORDER_STATE $SCHEDULER_PARAM_PATH"
        printf ' out = x=y \\n\\n' > "$SCHEDULER_RETURN_VALUES"; exit 3"""
    monitor = live.monitor("""
        function spooler_process_before() { spooler_task.order.params.set_var("m", "monitor") }
        function spooler_process_after(ok) {
            var order = spooler_task.order;
            order.params.set_var("saw", [order.params.value("out"), spooler_task.exit_code, order.state_text > ""]);
        }""")
    environment = '<environment><variable name="OWN" value="own"/></environment>'
    live.single(script, "shell", live.params(a="job", b="job") + environment + monitor)
    live.write("token", "hush")
    live.write("stepwell.yaml", "allow: {}\nsecrets: {token: {file: token}}\nmap_path: {'c:\\in': /srv/in}")
    (job,) = live.process({"B": "$(order)", "first/c": "here", "other/a": "there", "path": "C:\\in\\a.pdf"})
    assert live.log(job)[:2] == ["job $(order) here own monitor ********", "job chain first /srv/in/a.pdf"]
    assert (job["element"], job["variables"]["saw"]) == ("error", '["x=y",3,true]')


def test_a_subprocess_needs_its_grant(live):
    live.single("""function spooler_process() {
        var process = spooler_task.create_subprocess("/bin/sh -c 'exit 4'");
        process.ignore_error = true;
        process.wait_for_termination();
        spooler_task.order.params.set_var("code", process.exit_code);
    }""")
    assert "--allow-exec" in live.process()[0]["error"]
    assert live.process(arguments=("--allow-exec", "/bin/sh"))[1]["variables"] == {"code": "4"}


@pytest.mark.java
def test_javascript_reaches_java(live, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("abc")
    live.write("stepwell.yaml", f"allow: {{read: [../../in]}}\nmap_path: {{'c:\\in': {tmp_path}/in}}")
    expected = {
        "new java.lang.StringBuilder('ba').reverse()": "ab",
        "Packages.java.lang.Math.max(2, 3) + Java.type('java.lang.Integer').parseInt('4')": "7",
        "(() => { with (JavaImporter(java.io.File, java.util)) return new File('b') + new Stack().size() })()": "b0",
        "(importPackage(java.time), LocalDate.of(2027, 1, 4).getDayOfWeek())": "MONDAY",
        "new java.io.File('c:\\\\in\\\\a.txt').length()": "3",
        "java.nio.file.Files.readString(java.nio.file.Paths.get('C:/in/a.txt'))": "abc",
    }
    assert results(live, expected) == expected


@pytest.mark.java
def test_java_job_and_monitor(live):
    live.write("src/acme/Base.java", "package acme; public class Base extends sos.spooler.Job_impl { int steps; }")
    live.write(
        "src/acme/Count.java",
        """
        package acme;
        import sos.spooler.*;
        public class Count extends Base {
            @Override public boolean spooler_process() {
                Order order = spooler_task.order();
                Variable_set all = spooler.create_variable_set();
                all.merge(spooler_task.params());
                all.merge(order.params());
                order.params().set_var("out", all.value("WORD") + ++steps + all.value("none") + order.state());
                if (all.value("word").equals("bad")) throw new IllegalStateException("bad word");
                return true;
            }
            @Override public void spooler_on_error() { spooler_log.info("saw " + spooler_task.error().is_error()); }
        }""",
    )
    live.write(
        "src/acme/Note.java",
        """
        package acme;
        public class Note extends sos.spooler.Monitor_impl {
            @Override public boolean spooler_process_after(boolean ok) { spooler_log.info("ok " + ok); return ok; }
        }""",
    )
    live.single("acme.Count", "java", live.params(word="a") + live.monitor("acme.Note", "java"))
    first, second, third = live.process({}, {"word": "ü"}, {"word": "bad"})
    assert [job["variables"]["out"] for job in (first, second)] == ["a1first", "ü2first"]
    assert (third["element"], "Count.java:10" in third["error"]) == ("error", True)
    assert {"ok false", "saw true"} <= set(live.log(third))


GATE = """
    function spooler_process_before() {
        var order = spooler_task.order, to = order.params.value("to");
        order.params.set_var("limit", spooler_task.params.value("limit"));
        if (to) order.state = to;
        return !to;
    }
    function spooler_process_after(ok) {
        spooler_task.order.params.set_var("after", spooler_task.order.params.value("ran") + " " + ok);
        return spooler_task.order.params.value("forgive") == "true" || ok;
    }"""


def test_a_monitor_works_in_a_native_flow(project):
    project.write("gate.js", GATE)
    project.write("body.py", "def run(job, step):\n    job.set('ran', True)\n    assert not job.get('fail')")
    project.write("end.py", "def run(job, step): pass")
    project.write(
        "flow.yaml",
        """
        elements:
          work: {script: body.py, before: [gate.js], args: {limit: 5}, to: {success: done, skipped: idle, late: late}}
          done: {script: end.py}
          idle: {script: end.py}
          late: {script: end.py}""",
    )
    project.write(
        "jobs", '{"n": 1}\n{"to": "next"}\n{"to": "late"}\n{"to": "lost"}\n{"fail": 1}\n{"fail": 1, "forgive": true}'
    )
    project.cli("submit", ".", "--jsonl", "jobs")
    jobs = project.run()
    assert [job["element"] for job in jobs] == ["done", "idle", "late", "work", "work", "done"]
    assert jobs[0]["variables"] == {"n": 1, "limit": "5", "ran": True, "after": "true true"}
    assert jobs[3]["error"].startswith("gate.js:4: Error: element 'work' has no route 'lost'")
    assert jobs[4]["variables"]["after"] == "true false"


@pytest.mark.parametrize(
    "statement",
    ["spooler_task.order().params().set_var('a', 1)", "spooler_task.order.params.value('a') = 1"],
)
def test_try_recognises_the_style_of_a_job(project, statement):
    project.write(
        "job.js",
        f"function spooler_process() {{ {statement}; return true }} function spooler_exit() {{ print('bye') }}",
    )
    result = project.succeed("job.js")
    assert (result["variables"], messages(result)) == ({"a": "1"}, ["bye"])


def test_a_monitors_own_file_works_in_a_native_flow(live):
    live.write("no.monitor.xml", live.monitor("function spooler_process_before() { return false }"))
    live.project.write("body.sh", "exit 1")
    assert live.project.attempt("body.sh", "--before", "live/no.monitor.xml")["outcome"] == "skipped"


def test_a_long_shell_job_does_not_hold_up_the_global_variables(live, tmp_path):
    (tmp_path / "out").mkdir()
    live.write("stepwell.yaml", "allow: {write: [../../out]}\nworkdir: ../../out\ntimeout: 20s")
    live.single("touch started; while [ ! -e go ]; do sleep 0.02; done", "shell")
    live.job("wait", "while [ ! -e started ]; do sleep 0.02; done", "shell")
    live.job("set", "spooler.set_var('a', 1)")
    live.job("go", 'test "$SCHEDULER_PARAM_A" = 1 && touch go', "shell")
    live.chain(*(f'state="{job}" job="{job}"' for job in ("wait", "set", "go")), name="second")
    live.submit(flow="second")
    assert [job["element"] for job in live.process()] == ["success", "success"]


def test_a_missing_date_js_is_named(project):
    project.write("m.js", "function spooler_process_before() { return Date.today().is().monday() }")
    assert "datejs@0.0.2" in project.attempt("m.js")["error"]


def test_strings_have_the_methods_of_java(live):
    live.single(r"""function spooler_process() {
        var x = spooler_task.order.params.value("x");
        spooler_log.info([x.equals("a.b 1"), x.equalsIgnoreCase("A.B 1"), x.contains(".b"), x.isEmpty(), x.matches("a"),
            x.matches("(?i)A.*"), x.replaceAll("\\s+(\\d)", "_$1\\$"), x.replaceFirst("[ab]", "<$0>")].join());
    }""")
    (job,) = live.process({"x": "a.b 1"})
    assert live.log(job) == ["true,true,true,false,false,true,a.b_1$,<a>.b 1"]


def test_starting_a_new_log_file_loses_no_line(live):
    live.single('function spooler_process() { print("a"); spooler.log.start_new_file(); print("b") }')
    assert live.log(live.process()[0]) == ["a", "b"]
