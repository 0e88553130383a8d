"""Entry points, execution modes and `s`."""

# ruff: noqa: E501

from itertools import pairwise

import pytest

from project import messages, wait_until

PROPERTIES = """
<Size Default="A4" Type="enum:A4;A3" Validation="Standard" Editor="inline"/>
<Copies Default="1" Type="number" Validation="Standard" Editor="inline;sltextwithvar;scriptexp"/>
<Duplex Default="No" Type="bool" Validation="Standard" Editor="inline"/>
<Label Default="[Job.NameProper]" Editor="inline;sltextwithvar" Subtype="sltextwithvar"/>
<Plain Default="" Editor="inline"/>
<Masks Editor="filepatterns" Default="&lt;ValueDescription>&lt;Value>*.a&lt;/Value>&lt;Value>*.b&lt;/Value>&lt;/ValueDescription>"/>
<Code Default="" Validation="Custom" Editor="inline;sltextwithvar" Dependency="Duplex" DependencyCondition="Equals" Dependencyvalue="Yes"/>
<Key Default="" Type="password" Editor="inline"/>
"""
SEND = "job.sendToSingle(job.getPath());"


def flow(project, script, settings="to: out", jobs=()):
    project.write("s.js", script)
    project.write("flow.yaml", f"name: f\nelements:\n  e: {{script: s.js, {settings}}}\n  out: {{deliver: out}}\n")
    if jobs:
        project.cli("submit", ".", *(project.write(f"given/{name}", name) for name in jobs))


def test_properties(project, results_of, declaration):
    project.write("pieces.xml", declaration(PROPERTIES))
    cases = {
        "['Size', 'Copies', 'Duplex', 'Label', 'Plain', 'Masks'].map(tag => s.getPropertyValue(tag))": (
            "A4,8,Yes,in,[Job.Name],*.a"
        ),
        "[s.getPropertyValueList('Masks'), s.getPropertyValueList('Size').length]": "*.a,*.b,1",
        "[s.getPropertyValue('No') === null, s.getPropertyValueList('No') === null, s.hasProperty('No')]": "true,true,false",
        "[s.isPropertyValueStatic('Size'), s.isPropertyValueStatic('Label'), s.getPropertyEditor('Copies')]": (
            "true,false,scriptexp"
        ),
        "s.getPropertyValue('Label', s.createNewJob())": "",
        "[s.getTimerInterval(), s.setTimerInterval('300'), s.getTimerInterval()]": "0,,300",
        "[s.getGlobalData('a', 'b'), s.setGlobalData('a', 'b', 5), s.getGlobalData('a', 'b'), s.getGlobalData('b', 'b')]": (
            ",,5,"
        ),
        "[s.getSpecialFolderPath('Nope') === null, s.getJobs().getCount(), s.getJobs().at(1) === null]": "true,1,true",
        "job.getVariableAsString('[Switch.ElementName]', s) == s.getElementName()": "true",
        "job.setPrivateData('k', [0.1 + 0.2, new Date(2025, 1, 2)]); return job.getPrivateData('k');": (
            "0.3,2025-01-02T00:00:00"
        ),
    }
    given = ('Copies:={"script": "var n : Number = job.getByteCount(); n * 2"}', "Duplex:=true", "Plain=[Job.Name]")
    assert results_of(cases, *(word for each in given for word in ("--arg", each)), project=project) == cases


@pytest.mark.parametrize(
    ("argument", "error"),
    [
        ("Sise=A3", "declares no property 'Sise'; did you mean 'Size'?"),
        ("Size=Letter", "property 'Size' cannot be 'Letter'; there is: A3, A4"),
        ("Copies=two", "property 'Copies' must be a number"),
        ("Copies=[Job.Nope]", "Job.Nope"),
        ("Duplex=Yes", "isPropertyValid refuses '' for property 'Code': too short"),
    ],
)
def test_a_bad_property_stops_the_flow_from_starting(project, declaration, argument, error):
    project.write("s.xml", declaration(PROPERTIES))
    project.write(
        "s.js",
        "function isPropertyValid(s, tag, value) { s.log(3, 'too short'); return false; } function jobArrived() {}",
    )
    assert error in project.attempt("s.js", "--arg", argument)["error"]


def test_a_property_with_variables_is_validated_for_each_job(project, declaration):
    project.write("s.xml", declaration(PROPERTIES))
    script = f"function isPropertyValid(s, tag, v) {{ return v == 'good'; }} function jobArrived(s, job) {{ {SEND} }}"
    flow(project, script, "to: out, args: {Duplex: Yes, Code: '[Job.Name]'}", ["good", "bad"])
    assert {job["name"]: job["status"] for job in project.run()} == {"good": "done", "bad": "failed"}


def test_log(project, declaration):
    project.write("s.xml", declaration(PROPERTIES))
    project.write(
        "s.js",
        """
        function jobArrived(s, job) {
            s.log(-1, "%1 of %1", 2.6); s.log(2, "%12-%11", ["a", "b"]); s.log(3, s.getPropertyValue("Key"));
        }""",
    )
    log = project.attempt("s.js", "--arg", "Key=hunter2")["log"]
    assert [tuple(entry.values()) for entry in log] == [("debug", "3 of 3"), ("warning", "b-a"), ("error", "********")]


@pytest.mark.parametrize(("mode", "counts"), [("Serialized", "111"), ("Concurrent", "111"), ("Persistent", "123")])
def test_globals_last_only_in_persistent_mode(project, declaration, mode, counts):
    project.write("s.xml", declaration(ExecutionMode=mode))
    script = f"""
        var declared = 0;
        function jobArrived(s, job) {{
            implied = typeof implied == "undefined" ? 1 : implied + 1;
            job.setPrivateData("n", ++declared + "" + implied);
            {SEND}
        }}"""
    flow(project, script, jobs="abc")
    assert sorted(job["variables"]["n"] for job in project.run()) == [2 * digit for digit in counts]


def test_a_serialized_group_runs_one_step_at_a_time(project, declaration):
    project.write("s.xml", declaration(ExecutionMode="Serialized", ExecutionGroup="rip"))
    project.write(
        "s.js",
        """
        function jobArrived(s, job) {
            job.set("from", Date.now()); s.sleep(0.1); job.set("to", Date.now());
            job.sendToSingle(job.getPath());
        }""",
    )
    project.write("split.py", "def run(job, step): pass")
    project.write(
        "flow.yaml",
        """
        elements:
          split: {script: split.py, to: [a, b]}
          a: {script: s.js, parallel: 2, to: out}
          b: {script: s.js, parallel: 2, to: out}
          out: {deliver: out}
        """,
    )
    project.cli("submit", ".", project.write("x", "x"), project.write("y", "y"))
    spans = sorted((job["variables"]["from"], job["variables"]["to"]) for job in project.run() if job["variables"])
    assert len(spans) == 4
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


def test_persistent_mode_brackets_a_retry_and_the_run(project):
    (project.root / "trace").mkdir()
    script = f"""
        var lock = "{project.root}/trace/lock";
        function note(word) {{
            var f = new File("{project.root}/trace/t"); f.open(File.Append); f.write(word + " "); f.close();
        }}
        function initializeProcessing(e) {{ persistent.starts = (persistent.starts || 0) + 1; note("init"); File.write(lock, ""); return true; }}
        function finalizeProcessing(e) {{ note("final"); File.remove(lock); }}
        function jobArrived(s, job) {{
            note("job");
            if (persistent.starts == 1) job.failAndRetry("jammed"); else {SEND}
        }}"""
    flow(project, script, "to: out, allow: {write: [trace]}", "ab")
    assert [job["status"] for job in project.run()] == ["done", "done"]
    assert project.read("trace/t") == "init job final init job job final "
    assert project.names("trace") == ["t"]


def test_a_failed_initialization_halts_the_element_and_keeps_the_job(project):
    flow(
        project,
        f"function initializeProcessing(e) {{ return false; }} function jobArrived(s, job) {{ {SEND} }}",
        jobs="a",
    )
    with project.host():
        wait_until(lambda: "initializeProcessing returned false" in project.host_log)
    assert [job["status"] for job in project.jobs()] == ["waiting"]


def test_connections_and_their_properties(project, declaration):
    project.write("s.xml", declaration(connections='<Takes Default="txt" Validation="Custom" Editor="inline"/>'))
    project.write(
        "s.js",
        """
        function isConnectionPropertyValid(s, c, tag, value) { return value.length == 3 && c.getFolderName() != ""; }
        function jobArrived(s, job) {
            var all = s.getOutConnections();
            job.setPrivateData("names", s.getOutgoingName());
            for (var i = 0; i < all.getCount(); i++)
                if (job.isType(all.getItem(i).getPropertyValue("Takes"))) job.sendTo(all.at(i), job.getPath());
        }""",
    )
    elements = """
        elements:
          e: {script: s.js, connections: [{to: texts}, {to: pdfs, name: Print, args: {Takes: %s}}]}
          texts: {deliver: texts}
          pdfs: {deliver: pdfs}
        """
    project.write("flow.yaml", elements % "pdf")
    project.cli("submit", ".", project.write("a.txt", "a"), project.write("b.pdf", "b"))
    assert project.run()[0]["variables"] == {"names": "Print,texts"}
    assert (project.names("texts"), project.names("pdfs")) == (["a.txt"], ["b.pdf"])
    project.write("flow.yaml", elements % "toolong")
    assert "refuses 'toolong'" in project.cli("run", ".", "--until-idle", codes=(1, 2)).output


def test_the_timer_deals_with_waiting_jobs(project):
    script = """
        function jobArrived(s, job) { job.setPrivateData("seen", "yes"); }
        function timerFired(s) {
            if (s.getTimerInterval() == 0) s.setTimerInterval(0.05);
            var jobs = s.getJobs();
            for (var i = 0; i < jobs.length; i++)
                jobs.at(i).sendToSingle(jobs.at(i).getPath(), jobs.at(i).getPrivateData("seen"));
        }"""
    flow(project, script, jobs="a")
    with project.host():
        wait_until(lambda: project.names("out") == ["yes"])


def test_a_job_that_sleeps_for_its_partner_is_found_or_times_out(project):
    script = """
        function jobArrived(s, job) {
            job.setPrivateData("runs", job.getPrivateData("runs") + "x");
            var jobs = s.getJobs();
            for (var i = 0; i < jobs.length; i++) {
                var other = jobs.at(i);
                if (other.getName() != job.getName() && other.getNameProper() == job.getNameProper()) {
                    other.sendToNull(other.getPath());
                    return job.sendToSingle(job.getPath(), "pair");
                }
            }
            try { s.sleep(job.getName() == "alone" ? 1 : 900); } catch (e) { job.fail(e); }
            job.sendToSingle(job.getPath(), "orphan " + job.getPrivateData("runs"));
        }"""
    flow(project, script, jobs=["a.pdf", "alone", "a.xml"])
    with project.host():
        wait_until(lambda: project.names("out") == ["orphan x", "pair"])


def test_flows_pass_jobs_through_script_data(project):
    project.write(
        "a/put.js",
        """
        function jobArrived(s, job) {
            if (s.copy(job.getPath(), s.getSpecialFolderPath("ScriptData") + "/" + job.getName())) job.sendToNull(job.getPath());
        }""",
    )
    project.write(
        "b/take.js",
        """
        function timerFired(s) {
            var dir = new Dir(s.getSpecialFolderPath("ScriptData")), names = dir.entryList("*", Dir.Files);
            for (var i = 0; i < names.length; i++) s.createNewJob().sendToSingle(dir.absPath + "\\\\" + names[i]);
        }""",
    )
    project.write("a/flow.yaml", "elements:\n  put: {script: put.js}")
    project.write("b/flow.yaml", "elements:\n  take: {script: take.js, every: 0.05s, to: out}\n  out: {deliver: out}")
    project.cli("submit", ".", "--flow", "a", project.write("x.txt", "x"))
    with project.host():
        wait_until(lambda: project.names("b/out") and not project.names(".stepwell/data/ScriptData"))
    assert project.names("b/out") == ["x.txt"]


def test_a_script_that_never_ends_times_out(project):
    project.write("s.js", "function jobArrived(s, job) { for (;;) try { s.sleep(60); } catch (e) {} }")
    assert "timed out" in project.attempt("s.js", "--timeout", "0.5s")["error"]


def test_a_library_shares_its_names(project):
    project.write("lib.js", "var count = 1;\nfunction twice(x : Number) { return 2 * x * count; }")
    project.write("s.js", "function jobArrived(s, job) { count++; s.log(1, twice(2)); }")
    assert messages(project.attempt("s.js", "--library", "lib.js")) == ["8"]


def test_check_names_what_may_differ(project):
    flow(project, "function jobArrived(s, job) {\n if (s) { var r = 1; }\n s.log(1, r);\n}")
    assert "s.js:3: warning: `r` is used outside the block" in project.cli("check", ".").output


def test_validation_that_needs_the_outside_waits_for_the_first_job(project):
    script = f"""
        function isPropertyValid(s, tag, value) {{ return Process.execute(["sh", "-c", value]) == 0; }}
        function jobArrived(s, job) {{ {SEND} }}"""
    flow(project, script, "to: out, args: {Probe: 'exit 0'}")
    project.cli("check", ".")
    flow(project, script, "to: out, args: {Probe: 'exit 1'}, allow: {exec: [sh]}", "a")
    project.cli("check", ".")
    with project.host():
        wait_until(lambda: "refuses 'exit 1'" in project.host_log)
    assert [job["status"] for job in project.jobs()] == ["waiting"]


def test_global_data_is_shared_by_flows_and_locked(project):
    for name in "ab":
        project.write(f"{name}/flow.yaml", f"elements:\n  e: {{script: {name}.js}}")
        project.write(
            f"{name}/{name}.js",
            """
            function jobArrived(s, job) {
                s.lockGlobalData("orders");
                var next = Number(s.getGlobalData("orders", "last")) + 1;
                s.sleep(0.02);
                s.setGlobalData("orders", "last", next);
                job.set("n", next);
                job.sendToNull(job.getPath());
            }""",
        )
    for _ in range(2):
        for name in "aabb":
            project.cli("submit", ".", "--flow", name)
        jobs = project.run()
    assert sorted(job["variables"]["n"] for job in jobs) == list(range(1, 9))


def test_cleanup_follows_a_timeout(project):
    (project.root / "trace").mkdir()
    script = f"""
        function finalizeProcessing(e) {{ File.write("{project.root}/trace/final", ""); }}
        function cleanupAfterAbort(e) {{ File.write("{project.root}/trace/cleanup", ""); }}
        function jobArrived(s, job) {{ for (;;); }}"""
    flow(project, script, "to: out, timeout: 3s, allow: {write: [trace]}", "a")
    assert [job["status"] for job in project.run()] == ["failed"]
    assert project.names("trace") == ["cleanup"]


def test_jobs_by_incoming_connection_and_a_secret_as_a_property(project):
    project.write("key", "hunter2")
    project.write("pass.py", "def run(job, step): pass")
    project.write(
        "s.js",
        """
        function jobArrived(s, job) {
            var from = s.getInConnections(), counts = [];
            for (var i = 0; i < from.length; i++) counts.push(from.at(i).getFolderName() + s.getJobsForConnection(from.at(i)).length);
            if (s.getJobs().length == 3) job.fail(counts.sort() + " " + s.getPropertyValue("Key").length);
        }""",
    )
    project.write(
        "flow.yaml",
        """
        elements:
          a: {script: pass.py, to: [b, c, e]}
          b: {script: pass.py, to: e}
          c: {script: pass.py, to: b2}
          b2: {script: pass.py, to: e}
          e: {script: s.js, secrets: {Key: {file: key}}}
        """,
    )
    project.cli("submit", ".", project.write("x", "x"))
    assert [job["error"] for job in project.run() if job["error"]] == ["a1,b1,b21 7"]


@pytest.mark.parametrize(
    ("send", "statuses"),
    [
        ("first.sendToData(3, merged)", ["failed", "held"]),
        ("first.sendToSingle(merged)", ["held", "held"]),
        ("s.createNewJob().sendToData(3, merged); first.sendToNull(first.getPath())", ["held", "held", "failed"]),
    ],
)
def test_no_job_is_discarded_when_their_merger_has_nowhere_to_go(project, send, statuses):
    script = f"""function jobArrived(s, job) {{
        var first = s.getJobs().at(0), merged = job.createPathWithName("merged");
        if (first == job) return;
        File.write(merged, File.read(first.getPath()) + File.read(job.getPath()));
        job.sendToNull(job.getPath());
        {send};
    }}"""
    flow(project, script, "connections: [{to: out, levels: success}]", ["a", "b"])
    assert [job["status"] for job in project.run()] == statuses


@pytest.mark.parametrize(
    ("body", "statuses", "names"),
    [
        ("s.createNewJob().sendToSingle(job.getPath());", {"done"}, ["a", "b"]),
        (f"var all = s.getJobs(); if (all.length > 1) {{ job.sendToNull(all[0].getPath()); {SEND} }}", {"done"}, ["b"]),
        ("var made = s.createNewJob(); made.sendToSingle(job.getPath()); made.fail('no');", {"held", "failed"}, []),
    ],
)
def test_a_job_whose_file_another_has_sent_does_not_arrive_again(project, body, statuses, names):
    flow(project, f"function jobArrived(s, job) {{ {body} }}", jobs=["a", "b"])
    project.run()
    assert ({job["status"] for job in project.run()}, project.names("out")) == (statuses, names)


def test_no_global_outlives_its_invocation(project):
    script = f"""function jobArrived(s, job) {{
        job.setPrivateData("seen", [typeof left, typeof globalThis[7], typeof File]);
        {SEND}
        left = globalThis[7] = File = 1;
    }}"""
    flow(project, script, jobs=["a", "b", "c"])
    assert {job["variables"]["seen"] for job in project.run()} == {"undefined,undefined,function"}


def test_the_documents_of_finished_steps_do_not_fill_the_memory(project):
    large = project.write("data/large.xml", "<a>" + '<b c="1">text</b>' * 60_000 + "</a>")  # 30 MB once parsed
    project.write(
        "read.js",
        f"""function jobArrived(s, job) {{
            var document = new Document("{large}");
            function rootName() {{ return rootName && document.getDocumentElement().getName(); }}
            job.setPrivateData("root", rootName()); job.sendToNull(job.getPath()); }}""",
    )
    project.write("flow.yaml", "elements: {read: {script: read.js, memory: 500MiB, allow: {read: [data]}}}")
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "{}\n" * 25))
    assert [job["status"] for job in project.run()] == ["done"] * 25
