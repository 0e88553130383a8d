"""Every format that Stepwell reads: a clean file of it, the files around it, and the way to its result."""

import io
import json
import zipfile
from collections.abc import Callable
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from print_files import PACKET, iptc, pdf, picture
from project import Project
from stepwell import scripts
from stepwell.api.step import Step
from stepwell.cli import submit
from stepwell.engine import staffing
from stepwell.errors import Place, StepwellError
from stepwell.flow.loading import load_project
from stepwell.flow.model import Overrides, ScriptRequest, ScriptWork
from stepwell.flow.neighbours import Neighbours
from stepwell.metadata.dataset import Dataset
from stepwell.metadata.formats import read_metadata, write_metadata
from stepwell.metadata.statistics import Statistics
from stepwell.plugins import Plugins
from stepwell.store.folder import StateFolder
from stepwell_plugins.java import classpath, sources
from stepwell_plugins.jobscheduler.commands import CommandReader
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.spec import Chain, JobEntry, Node
from stepwell_plugins.js7.definition import OPTION
from stepwell_plugins.porting import drafting
from stepwell_plugins.shell import pairs

PLUGINS = Plugins(print)
STEP = SimpleNamespace(_workspace=SimpleNamespace(open=open))


class Refused(Exception):
    """The message that a user would see. Any other exception is a traceback."""


@dataclass
class Format:
    name: str
    clean: str
    read: Callable[[Path], object]
    beside: dict = field(default_factory=dict)
    declares_encoding: bool = False  # UTF-16 is told by its BOM, as the format's standard has it

    def result(self, root, content=None, name=None, beside=()):
        project = Project(root)
        for other, text in (self.beside | dict(beside)).items():
            project.write(other, text if isinstance(text, bytes) else text.encode())
        content = self.clean if content is None else content
        project.write(name or self.name, content if isinstance(content, bytes) else content.encode())
        return self.reread(root, name)

    def reread(self, root, name=None):
        with chdir(root), refusing(StepwellError):
            return self.read(Path(name or self.name))


@contextmanager
def refusing(*kinds):
    try:
        yield
    except kinds as error:
        raise Refused(str(error)) from None


def code_of(script, request):
    """What the worker gets, but for white space. On the way it does all that `check` does with a script."""
    for dialect in PLUGINS.dialects:
        if dialect.runtime == script.runtime:
            list(dialect.inspect(script, request))
    for source in script.sources:
        list(drafting.wants_in_code(source))
    return ["".join(source.text.split()) for source in script.sources], script.options.get("declaration")


def flows(file):
    """The folder's flows as far as the host takes them, without their line numbers."""
    project = load_project(Path(), PLUGINS)
    if errors := [str(problem) for problem in project.problems if not problem.warning]:
        raise Refused("\n".join(errors))
    found, neighbours = [], Neighbours(project.flows, Overrides())
    for flow in project.flows:
        for roster in staffing.plan(flow, Overrides(), PLUGINS, StateFolder(Path("../state").resolve()), neighbours):
            found += [roster.secrets, *(source.text.split() for each in roster.scripts for source in each.sources)]
        for element in flow.elements.values():
            found += [element.name, element.routes, element.retry, element.hours and element.hours(1798761600)]
            if isinstance(work := element.work, ScriptWork):
                found += [work.arguments, work.env, work.timeout, work.limits, work.grants.net, [*work.path_map]]
                found.append(getattr(work.script.options.get("job"), "node", None))
                site = work.script.options.get(OPTION, "null")
                found.append(json.loads(site, object_hook=lambda each: sorted(each)))
    return found


def script(target=None, *libraries):
    def read(file):
        request = ScriptRequest(target or str(file), Path(), Place("flow.yaml", 1), libraries)
        return code_of(scripts.prepare(request, PLUGINS), request)

    return read


def java(file):
    gathered = sources.gather(ScriptRequest("Job.java", Path(), Place("flow.yaml", 1)))
    return [(each.class_name, each.text.split()) for each in gathered]


def jar(file):
    entries = classpath.expand(ScriptRequest("Job", Path(), Place("flow.yaml", 1), classpath=(str(file),)))
    return [each.name for each in entries], classpath.read_class("Job", entries)


def json_lines(file):
    with open(file, "rb") as opened:
        return list(submit._lines(opened, {}))


def variables(file):
    with refusing(ValueError):
        return [pair[1:] for pair in pairs.read(str(file), STEP)]


def text(file):
    with refusing(ValueError):
        return Step.read_text(STEP, str(file)).split()


def xml(file):
    with refusing(ValueError):
        return Dataset(str(file), "XML").eval_to_string("normalize-space(/order/city)")


def xmp(file):
    with refusing(ValueError):
        return Dataset(str(file), "XMP").get_string("dc:title[2]")


def embedded(file):
    with refusing(ValueError):
        statistics = Statistics(str(file))
        found = [statistics.get(name) for name in ("NumberOfPages", "PageLabels", "PageBoxesEqual", "Fonts")]
        packet, obstacle = read_metadata(str(file))
        if not obstacle:
            write_metadata(str(file), packet)
        return found


def archive(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as packed:
        for name, member in members.items():
            packed.writestr(zipfile.ZipInfo(name), member, method)
    return content.getvalue()


FLOW = """\
name: "Rechnungen für Köln"
timezone: Europe/Berlin
elements:
  inbox: {watch: in, settle: 2s, pattern: "*.xml", to: check}
  nightly: {schedule: 30 6 * * mon-fri, variables: {n: 1}, missed: skip, to: check}
  check: &common
    script: check.py
    before: [check.py]
    args: {limit: 1000, city: Köln, country: NO, zip: 01067, since: 2027-01-01, time: 12:30}
    env: {VERSION: 1.10}
    allow: {read: [], net: false, env: [HOME]}
    retry: {times: 3, delay: 1m}
    timeout: 1h30m
    memory: 512MiB
    lock: ledger
    map_path: {'c:\\temp': temp}
    parallel: 2
    libraries: []
    to: {success: [again, out], error: out}
  again: {<<: *common, connections: [{to: out, name: rest, include: "*.pdf"}], to: out}
  out: {deliver: out}
"""
SIDECAR = """\
env: {CITY: "Köln"}
timezone: Europe/Berlin
allow: {}
map_path: {'c:\\temp': temp}
jobs:
  export: {timeout: 1m, allow: {net: true}}
"""
JOB = """\
<job order="yes" title="Köln" tasks="2" timeout="60" idle_timeout="never" ignore_signals="SIGTERM">
  <settings><log_level>info</log_level></settings>
  <lock.use lock="ledger" exclusive="no"/>
  <environment><variable name="A" value="${HOME}"/></environment>
  <params><param name="city" value="Köln"/><include live_file="common.xml" node="/params/*"/></params>
  <script language="shell">
    echo $SCHEDULER_PARAM_CITY
  </script>
  <monitor name="m" ordering="1"><script language="java:javascript"><include live_file="dates.js"/></script></monitor>
  <delay_order_after_setback setback_count="1" delay="00:01" is_maximum="yes"/>
  <run_time time_zone="Europe/Berlin">
    <weekdays><day day="1 fri"><period begin="08:00" end="17:00"/></day></weekdays>
    <holidays><include live_file="holidays.xml"/></holidays>
  </run_time>
  <commands on_exit_code="1"><add_order job_chain="chain" id="again" at="now+60"/></commands>
</job>
"""
CHAIN = """\
<job_chain title="Köln" max_orders="5">
  <file_order_source directory="in" regex="^[[:alpha:]]+\\.csv$" next_state="Köln"/>
  <job_chain_node state="Köln" job="export" next_state="done" error_state="failed" on_error="setback" delay="1">
    <on_return_codes><on_return_code return_code="2..4"><to_state state="done"/></on_return_code></on_return_codes>
  </job_chain_node>
  <job_chain_node state="failed"/>
  <job_chain_node state="done"/>
</job_chain>
"""
ORDER = """\
<order title="Köln" priority="1" state="Köln">
  <params><param name="city" value="Köln"/></params>
  <run_time let_run="yes">
    <at at="2030-01-01 08:00"/>
    <date date="2030-01-02"><period single_start="09:00"/></date>
    <monthdays><weekday day="monday" which="-1"><period absolute_repeat="3600"/></weekday></monthdays>
    <month month="may"><ultimos><day day="0"><period repeat="60" when_holiday="suppress"/></day></ultimos></month>
  </run_time>
</order>
"""
CONFIG = """\
<settings>
  <job_chain name="chain"><order><process state="Köln">
    <params><param name="city" value="Köln"/></params>
  </process></order></job_chain>
</settings>
"""
COMMANDS = """\
<commands>
  <add_order job_chain="chain" id="Köln" at="2030-01-01 08:00" state="start" priority="2" replace="no">
    <params><param name="city" value="Köln"/><copy_params from="task"/></params><xml_payload><a/></xml_payload>
  </add_order>
  <modify_order job_chain="chain" order="x" setback="no" action="reset" suspended="yes">
    <run_time><at at="2030-01-01 08:00"/></run_time>
  </modify_order>
  <start_job job="export" after="00:10"/><modify_job job="export" cmd="stop"/>
</commands>
"""
MONITOR = """\
function spooler_process_before() {
  var parameters = spooler_task.order.params;
  parameters.value("city") = "Köln";
  return new Date().getDay() != 0;
}
"""
LIVE = {
    "stepwell.yaml": SIDECAR,
    "export.job.xml": JOB,
    "chain.job_chain.xml": CHAIN,
    "chain,daily.order.xml": ORDER,
    "ledger.lock.xml": '<lock max_non_exclusive="2"/>',
    "common.xml": '<params>\n  <param name="town" value="Köln"/>\n</params>\n',
    "holidays.xml": '<holidays>\n  <holiday date="2027-01-01" calendar="Köln"/>\n</holidays>\n',
    "dates.js": MONITOR,
}
SCHEDULES = {
    "export.job.xml": '<job order="yes"><script language="shell">true</script><run_time schedule="usual"/></job>',
    "usual.schedule.xml": '<schedule><period begin="08:00"/></schedule>',
    "winter.schedule.xml": """<schedule title="Köln" substitute="usual" valid_from="2026-12-01" valid_to="2027-03-01">
  <period begin="10:00" end="16:00"/>
</schedule>
""",
}
SCHEDULER = """\
<spooler><config time_zone="Europe/Berlin">
  <params><param name="city" value="Köln"/></params>
  <holidays><weekdays><day day="7"/></weekdays></holidays>
  <process_classes><process_class name="few" max_processes="2"/></process_classes>
  <jobs><job name="inline" process_class="few"><script language="shell">echo Köln</script></job></jobs>
  <locks><lock name="other"/></locks>
</config></spooler>
"""
NODE_PARAMETERS = """<job order="yes"><script language="shell">true</script>
<monitor><script java_class="sos.scheduler.managed.configuration.ConfigurationOrderMonitor"/></monitor></job>"""


def block(*instructions):
    return {"instructions": list(instructions)}


RUN = {"TYPE": "Execute.Named", "jobName": "export", "label": "Köln", "defaultArguments": {"n": "1 + $n"}}
SHELL = {"TYPE": "ShellScriptExecutable", "script": '##!include greet --replace="NAME","x"\n', "env": {"A": "'Köln'"}}
WORKFLOW = {
    "timeZone": "Europe/Berlin",
    "jobResourceNames": ["common"],
    "orderPreparation": {
        "parameters": {
            "n": {"type": "Number", "default": "1"},
            "all": {"type": "List", "listParameters": {"a": {"type": "String", "default": "'a'"}}},
        }
    },
    "jobs": {
        "export": {
            "executable": SHELL | {"returnCodeMeaning": {"failure": "1..9", "warning": [3]}},
            "defaultArguments": {"a": "replaceAll('a', 'a+', 'b') ++ now(format='yyyy')", "b": [1.5, {"c": True}]},
            "parallelism": 2,
            "timeout": 60,
            "graceTimeout": 1.5,
            "failOnErrWritten": False,
        }
    },
    **block(
        {"TYPE": "If", "predicate": "$n > 1", "then": block(RUN), "else": block({"TYPE": "Sleep", "duration": 1})},
        {"TYPE": "Try", "try": block(RUN), "catch": block({"TYPE": "Retry"}), "maxTries": 2, "retryDelays": [1]},
        {"TYPE": "Lock", "demands": [{"lockName": "ledger", "count": 1}], "lockedWorkflow": block(RUN)},
        {"TYPE": "Fork", "branches": [{"id": "a", "workflow": block(RUN), "result": {"r": "$n"}}]},
        {"TYPE": "Segment", "block": block({"TYPE": "Fail", "message": "'no'", "outcome": {"returnCode": 2}})},
        {"TYPE": "Finish", "message": "done", "unsuccessful": True},
    ),
}
SOURCE = {"workflowName": "w", "directoryExpr": "'Köln'", "pattern": "\\p{Alpha}+\\.csv", "delay": 2}
EXPORT = {
    name: json.dumps(content, indent=1, ensure_ascii=False) + "\n"
    for name, content in {
        "w.workflow.json": WORKFLOW,
        "common.jobresource.json": {"arguments": {"city": "'Köln'"}, "env": {"B": "$city"}},
        "files.fileordersource.json": SOURCE,
        "greet.script.json": {"script": "echo NAME Köln"},
        "ledger.lock.json": {"limit": 2},
    }.items()
} | {"stepwell.yaml": "allow: {}"}
LEGACY = """\
class Sorter extends Base { static var n : Number = 1, m; function Sorter( a : String ) : Void { n += a; } }
function jobArrived( s : Switch, job : Job )
{
  var city : String = "Köln" + 1 - 2 + 3 == s.getPropertyValue("Size");
  for ( var k in job.getPrivateDataTags() ) { var city = eval( k ) is /[z-a]+/; }
  try { job.sendToData( 1, `${city}` ); } catch ( e ) { throw e; } finally { switch ( e ) { case 1: break; } }
}
"""
DECLARATION = """\
<Object>
  <ElementFields>
    <Name Editor="hide">Sorter</Name><ExecutionMode Editor="hide">Concurrent</ExecutionMode>
    <Size Default="Köln" Type="enum:A4;Köln" Validation="Standard" Editor="inline"/>
    <List Default="&lt;ValueDescription>&lt;Value>a&lt;/Value>&lt;/ValueDescription>"/>
  </ElementFields>
</Object>
"""
PYTHON = 'import helper\nfrom os import path\n\ndef run(job, step):\n    job.set("city", "Köln")\n'
MODULE = """\
import first, * as all from "./data.json";
export const {a, b: [c = 1]} = require("./data.json");
export {a as d};
export default function run(job) { job.set("city", "Köln"); }
"""
JAVA = 'public class Job implements stepwell.Script {\n  /* a note */ String city = "Köln" + Helper.N;\n}\n'


def commands(file):
    job = JobEntry("export", takes_orders=False, flow="export", element="export")
    catalog = SimpleNamespace(chains={"chain": Chain("chain", "", [Node("start")])}, jobs={"export": job})
    reader = CommandReader(catalog, "", datetime(2027, 1, 1, tzinfo=ZoneInfo("UTC")), lambda _: {})
    return reader.read(Tag.parse(file.read_bytes(), str(file)))


def _among(files, name, **more):
    beside = {other: content for other, content in files.items() if other != name}
    return Format(name, files[name], flows, beside, declares_encoding=not name.endswith(".js"), **more)


WITH_SECRET = {"flow.yaml": "elements: {a: {script: a.sh, secrets: {key: {file: key.txt}}}}", "a.sh": "true"}
PACKAGE = {"x.js": LEGACY, "x.xml": DECLARATION, "manifest.xml": "<Manifest/>"}
JAR = {"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\nClass-Path: b.jar\n", "Job.class": "code" * 20}
FORMATS = {
    "flow.yaml": _among({"flow.yaml": FLOW, "check.py": "def run(job, step): pass"}, "flow.yaml"),
    "stepwell.yaml": _among(LIVE, "stepwell.yaml"),
    "job": _among(LIVE, "export.job.xml"),
    "job chain": _among(LIVE, "chain.job_chain.xml"),
    "order": _among(LIVE, "chain,daily.order.xml"),
    "params": _among(LIVE, "common.xml"),
    "holidays": _among(LIVE, "holidays.xml"),
    "included script": _among(LIVE, "dates.js"),
    "config": _among(LIVE | {"export.job.xml": NODE_PARAMETERS, "chain.config.xml": CONFIG}, "chain.config.xml"),
    "schedule": _among(LIVE | SCHEDULES, "winter.schedule.xml"),
    "scheduler.xml": _among(LIVE | {"../scheduler.xml": SCHEDULER}, "../scheduler.xml"),
    "commands": Format("commands.xml", COMMANDS, commands, declares_encoding=True),
    "workflow": _among(EXPORT, "w.workflow.json"),
    "job resource": _among(EXPORT, "common.jobresource.json"),
    "file order source": _among(EXPORT, "files.fileordersource.json"),
    "json lines": Format("jobs.jsonl", '{"n": 1}\n{"city": "Köln", "all": [1.5, null]}\n', json_lines),
    "variables": Format("variables.txt", "n=1\ncity=Köln\n", variables),
    "secret": Format("key.txt", "Köln\n", flows, WITH_SECRET),
    "text": Format("letter.txt", "Dear all\nin Köln\n", text),
    "python": Format("work.py", PYTHON, script(), {"helper.py": "N = 1"}),
    "python module": Format("helper.py", 'N = 1\n\nCITY = "Köln"\n', script("work.py"), {"work.py": PYTHON}),
    "javascript": Format("work.js", MODULE, script(None, "data.json"), {"data.json": "{}"}),
    "javascript library": Format("dates.js", MONITOR, script("work.js", "dates.js"), {"work.js": "function run() {}"}),
    "monitor": Format("work.js", MONITOR, script()),
    "legacy script": Format("sort.js", LEGACY, script()),
    "declaration": Format("sort.xml", DECLARATION, script("sort.js"), {"sort.js": LEGACY}, declares_encoding=True),
    "shell": Format("work.sh", '#!/bin/sh\necho "city=Köln" > $STEPWELL_SET\n', script()),
    "java": Format("Job.java", JAVA, java, {"Helper.java": "class Helper {}"}),
    "xml": Format("order.xml", '<order n="1">\n  <city>Köln</city>\n</order>\n', xml, declares_encoding=True),
    "xmp": Format("order.xmp", PACKET.decode().partition("\n")[2], xmp, declares_encoding=True),
}
CAMERA = {0x010F: "Maker", 0x0132: "2026:03:04 05:06:07", 0x011A: 300.0}
PRINT_FILES = {
    "PDF": Format("a.pdf", pdf(PACKET, {"/Title": "a", "/ModDate": "D:2026"}, deterministic_id=True), embedded),
    **{
        kind: Format("picture", picture(kind, None, CAMERA, iptc((5, "a"))), embedded)
        for kind in ("JPEG", "TIFF", "PNG")
    },
}
ARCHIVES = {
    "package": Format("sort.sscript", archive(PACKAGE), script()),
    "jar": Format("a.jar", archive(JAR), jar, {"b.jar": archive({})}),
}
