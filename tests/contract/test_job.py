"""Every member of Job and of the classes that it hands out, in every language.

Each scenario is written once, as text that is both JavaScript and Java. The Python comes from it by the API's own
rule for names, so that rule is under test too. `expression => value` records a result and states what it must be.
"""

import json
import re

from contract.harness import Scenario, contract_test
from print_files import sample
from stepwell.api.connection import Connection
from stepwell.api.description import members
from stepwell.api.job import Job
from stepwell.api.occurrence import Occurrence
from stepwell.metadata.dataset import Dataset, PrefixMap, XmlNode

# What a scenario must call an object of each class, so that its calls can be counted.
RECEIVERS = {
    Job: "job",
    Dataset: "data",
    PrefixMap: "prefixes",
    XmlNode: "node",
    Occurrence: "event",
    Connection: "way",
}
MEMBERS = {member.name: member for member in members()}
TEXT = ("Rechnung ü.v2.txt", "old")
POSTER = ("poster.pdf", sample("PDF"))
FOLDER = ("order", {"a.pdf": "12345", "fonts": {"b.otf": "678"}})


def scenario(name, source, file=TEXT, variables=None, **expectations):
    lines, wanted = [], dict(variables or {})
    for line in filter(None, map(str.strip, source.splitlines())):
        expression, _, value = line.partition(" => ")
        key = f"{len(lines)} {expression}"
        wanted |= {key: json.loads(value)} if value else {}
        lines.append(f"job.set({json.dumps(key)}, {expression});" if value else f"{line};")
    java = "\n".join(lines)
    javascript = outside_keys(java, _as_javascript)
    return Scenario(name, outside_keys(java, _as_python), javascript, java, file, variables=wanted, **expectations)


def outside_keys(source, translate):
    parts = (re.fullmatch(r'(job\.set\("\d+ (?:[^"\\]|\\.)*", )?(.*)', line) for line in source.splitlines())
    return "\n".join((part[1] or "") + translate(part[2]) for part in parts)


def _as_javascript(line):
    line = re.sub(r"List\.of\(([^)]*)\)", r"[\1]", re.sub(r"\.get\((\d)\)", r"[\1]", line))
    return line.replace(".size()", ".length")


def _as_python(line):
    def call(match):
        member = MEMBERS[match[1]]
        if member.kind == "method":
            return f".{member.python_name}({match[2] or ''}"
        return f".{member.python_name}" + ("" if member.kind == "getter" else " = (")

    line = re.sub(r"\.(\w+)\((\))?", call, _as_javascript(line)).replace(".length", ".__len__()")
    words = {"var ": "", "null": "None", "true": "True", "false": "False", "&&": "and"}
    return re.sub(r"var |\b(null|true|false)\b(?!\")|&&", lambda word: words[word[0]], line).removesuffix(";")


PLAIN = [
    scenario(
        "a file",
        """
        job.getId() => 1
        job.getName() => "Rechnung ü.v2.txt"
        job.getNameProper() => "Rechnung ü.v2"
        job.getExtension() => "txt"
        job.getUniqueNamePrefix() => "00001"
        job.getMacType() + job.getMacCreator() => ""
        job.isFile() => true
        job.isType("TXT") => true
        job.getError() => null
        step.readText(job.getPath()) => "old"
        job.writeText("new")
        step.readText(job.writablePath()) + job.readText() => "newnew"
        """,
        outputs=[("success", TEXT[0], "new")],
    ),
    scenario(
        "a folder and its fonts",
        """
        job.isFolder() => true
        job.getFileCount() => 2
        job.getByteCount() => 8
        var fonts = job.createPathWithName("active", true)
        job.activateFonts(fonts)
        step.readText(fonts + "/b.otf") => "678"
        job.deactivateFonts()
        job.activateFonts()
        job.send("left", fonts)
        """,
        FOLDER,
        check=lambda result: _equal(result.outputs, [("left", "active", {})]),
    ),
    scenario(
        "variables and notes",
        """
        job.set("kept", 1)
        job.set("gone", 2)
        job.unset("gone")
        job.getVariables() => {"kept": 1}
        job.get("gone", "default") => "default"
        job.setNote("n", true)
        job.getNote("n") => true
        """,
        variables={"kept": 1},
    ),
    scenario(
        "private data",
        """
        job.setPrivateData("n", 12)
        job.setPrivateData("blank", "")
        job.getPrivateDataTags() => ["n"]
        job.getPrivateData("n") + job.getPrivateData("unset") => "12"
        """,
        variables={"n": "12", "blank": ""},
    ),
    scenario(
        "the ticket",
        """
        job.getHierarchyPath() => []
        job.setHierarchyPath(List.of("b", "c/d"))
        job.addTopHierarchySegment("a")
        job.addBottomHierarchySegment("e")
        job.getHierarchyPath() => ["a", "b", "c/d", "e"]
        job.setEmailAddresses(List.of("a@example.com"))
        job.addEmailAddress("b@example.com")
        job.getEmailAddresses() => ["a@example.com", "b@example.com"]
        job.setEmailBody("one")
        job.appendEmailBody("two")
        job.getEmailBody() => "one\\ntwo"
        job.setJobState("proofed")
        job.setUserName("ana")
        job.setUserFullName("Ana Berg")
        job.setUserEmail("ana@example.com")
        job.getJobState() + job.getUserName() => "proofedana"
        job.getUserFullName() + job.getUserEmail() => "Ana Bergana@example.com"
        job.setPriority(-2.6)
        job.getPriority() => -3
        var before = job.getArrivalStamp()
        job.refreshArrivalStamp()
        before > 0 && job.getArrivalStamp() > before => true
        job.log(2, "%1 copies", 3)
        """,
        log=[("warning", "3 copies")],
    ),
    scenario(
        "an XML dataset",
        """
        job.createDataset("CSV") == null => true
        job.getDataset("Order") == null => true
        var data = job.createDataset("XML")
        data.hasValidData() => false
        step.writeText(data.getPath(), "<o xmlns='urn:o' id='7'><n>1.5</n><n>2</n></o>")
        job.setDataset("Order", data)
        job.getDatasetTags() => ["Order"]
        job.getDataset("Order").getModel() => "XML"
        data.getModel() => "XML"
        data.isEmbedded() => false
        data.isWritable() => false
        data.evalToString("/dn:o/@id") => "7"
        data.evalToNumber("sum(//dn:n)") => 3.5
        data.evalToNumber("//dn:n[2]") => 2
        data.evalToNumber("/none") != data.evalToNumber("/none") => true
        data.evalToBoolean("/none") => false
        data.evalToNodes("//dn:n").size() => 2
        data.evalToNode("/none") == null => true
        var prefixes = data.createEmptyMap()
        prefixes.get("o") => null
        prefixes.put("o", data.createDefaultMap().get("dn"))
        var node = data.evalToNode("/o:o", prefixes)
        node.getBaseName() + node.getValue() => "o1.52"
        node.getAttributeValue("id") => "7"
        node.getAttributeValue("none") => null
        node.getChildNodes().get(1).getValue() => "2"
        node.getFirstChild().getValue() => "1.5"
        node.getParentNode() == null => true
        node.evalToString("o:n", prefixes) => "1.5"
        node.evalToNumber("count(*)") => 2
        node.evalToBoolean("@id") => true
        node.evalToNode("@id").getValue() => "7"
        node.evalToNodes("*").size() => 2
        """,
    ),
    scenario(
        "embedded metadata",
        """
        var data = job.getEmbeddedDataset(true)
        data.getString("xmp:Label") => "proof"
        data.getNumber("shop:scale") => 1.25
        data.getNumber("shop:order/shop:copies") => 250
        data.getNumber("xmp:Label") => null
        data.getBoolean("shop:order/shop:rush") => true
        data.getBoolean("xmp:Label") => null
        data.getDate("xmp:Label") == null => true
        data.getLocalizedText("dc:title", null, "de", "de-AT") => "Plakat für Köln"
        data.getArrayItemCount("dc:subject") => 2
        data.hasProperty("dc:none") => false
        data.hasLeaf("xmp:Label") && data.hasStruct("shop:order") => true
        data.hasArray("dc:subject") && data.hasAltTextArray("dc:title") => true
        data.setStruct("shop:a") && data.setUnorderedArray("shop:b") => true
        data.setOrderedArray("shop:c") && data.setAltTextArray("shop:d") => true
        data.setString("shop:b[1]", null, "ü") && data.setNumber("shop:b[2]", null, 1.25, 1) => true
        data.setBoolean("shop:b[3]", null, false) => true
        data.setDate("shop:b[4]", null, data.getDate("xmp:CreateDate")) => true
        data.setLocalizedText("shop:d", null, "oui", "fr", "fr-FR") => true
        data.removeProperty("xmp:Label") => true
        data.setDate("shop:b[5]", null, job.getVariableAsDate("[Doc.Created]")) => true
        data.finishWriting()
        data.isWritable() => false
        data.getString("shop:b[1]") + data.getString("shop:b[2]") + data.getString("shop:b[3]") => "ü1.3False"
        data.getString("shop:b[4]") => "2026-03-04T05:06:07+01:00"
        data.getString("shop:b[5]") => "2026-03-04T05:06:07+01:00"
        job.sendToNull()
        """,
        POSTER,
        outputs=[],
    ),
    scenario(
        "variables in brackets",
        """
        job.getVariableAsString("[Job.Extension]") => "pdf"
        job.getVariableAsString("[Switch.FlowName]") => null
        job.getVariableAsString("[Switch.FlowName]", step) => "contract"
        job.getVariableAsNumber("[Stats.PageWidth]") => 612
        job.getVariableAsNumber("[Job.Name]") => null
        job.getVariableAsBoolean("[Job.IsFile]") => true
        job.getVariableAsBoolean("[Job.Name]") => null
        job.getVariableAsDate("[Job.Name]") == null => true
        """,
        POSTER,
    ),
    scenario(
        "families",
        """
        var other = step.createJob()
        job.isSameFamily(other) => false
        job.joinFamily(other)
        job.isSameFamily(other) => true
        job.getJobsInFamily(other).get(0).getName() => "Rechnung ü.v2.txt"
        job.startNewFamily()
        job.getJobsInFamily(other).size() => 0
        """,
    ),
    scenario(
        "occurrences",
        """
        job.getOccurrences().size() => 1
        job.getLastOccurrence("Failed") == null => true
        var event = job.getMostRecentOccurrence()
        event.getType() => "Detected"
        event.getFlow() + event.getElement() => "contractcases"
        event.getModule() != "" => true
        event.getOrigin() + event.getOutFolder() + event.getLocalizedMessage() => ""
        event.getConnectionType() => "Noop"
        event.getTimeStamp() != null => true
        """,
    ),
    scenario(
        "one connection of several",
        """
        var way = step.getOutConnections().get(1)
        way.getName() + way.getElement() + way.getType() => "leftleftmove"
        way.getLevels() => []
        way.getArguments() => {}
        var path = job.createPathWithExtension("log")
        step.writeText(path, "report")
        job.sendTo(way, path)
        """,
        outputs=[("left", "Rechnung ü.v2.log", "report")],
    ),
    scenario("hold", "job.hold()", outcome="held"),
    scenario(
        "no auto-completion",
        """
        job.setAutoComplete(false)
        job.send("right")
        """,
        outcome="held",
        outputs=[("right", *TEXT)],
    ),
    scenario("fail", 'job.fail("bad %1", "input")', outcome="failed", error="bad input", outputs=[]),
    scenario("fail and retry", 'job.failAndRetry("try %1", step.getAttempt())', outcome="failed", error="try 2"),
    scenario("its other name", 'job.failRetry("try %1", step.getAttempt())', outcome="failed", error="try 2"),
    Scenario(
        "retry",
        'if step.attempt == 1: job.retry("later")\njob.set("attempt", step.attempt)',
        'if (step.getAttempt() == 1) job.retry("later");\njob.set("attempt", step.getAttempt());',
        variables={"attempt": 2},
    ),
]
MOVE = [scenario("single", 'job.sendToSingle(job.getPath(), "b.txt")', outputs=[("success", "b.txt", "old")])]
LIGHTS = [
    scenario(
        "data and log",
        """
        job.sendToData(2, job.getPath())
        job.sendToLog(2, job.getPath(), "report.txt", "Opaque")
        """,
        outputs=[("left", *TEXT), ("right", "report.txt", "old")],
    )
]
FILTERS = [
    scenario("filter", "job.sendToFilter(job.getPath())", outputs=[("left", *TEXT)]),
    scenario("others", 'job.sendToFilter(job.getPath(), "b.pdf")', outputs=[("right", "b.pdf", "old")]),
]
FOLDER_FILTERS = [
    scenario("folders", 'job.sendToFolderFilter(List.of("a", "Rush"), job.getPath())', outputs=[("left", *TEXT)])
]
HALT = [scenario("fail the process", 'job.failProcess("%1 is down", "the server")', outcome="retry")]


def _equal(found, wanted):
    assert found == wanted


def connected(scenarios, left, right):
    return contract_test(scenarios, to={}, connections=[{"to": "left", **left}, {"to": "right", **right}])


test_job = contract_test(PLAIN)
test_move = contract_test(MOVE, to="success")
test_lights = connected(LIGHTS, {"levels": "warning"}, {"carries": "log"})
test_filters = connected(FILTERS, {"include": "*.txt"}, {"otherwise": True})
test_folder_filters = connected(FOLDER_FILTERS, {"folders": "rush"}, {"folders": "slow"})
test_halt = contract_test(HALT)


def test_no_member_is_left_uncalled():
    wanted = {(RECEIVERS[member.owner], member.name) for member in members() if member.owner in RECEIVERS}
    source = "\n".join(each.javascript for each in (*PLAIN, *MOVE, *LIGHTS, *FILTERS, *FOLDER_FILTERS, *HALT))
    assert sorted(wanted - set(re.findall(r"\b([a-z]+)\.(\w+)\(", source))) == []
