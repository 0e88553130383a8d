"""CPU time of each group of the API, on a small and a large input: python tests/benchmarks/api.py [WORD ...]

Each case is one step on a running host, and its time is that of the host and its workers, commit included.
Words choose the rows that contain them all, such as `Switch Document`.
"""

import json
import sys

from machine import cpu_seconds, scratch, wait_until
from ours import host, query

from stepwell import Client

MB = 1_000_000
SIZES = {
    "large variable, items": (100, 100_000),
    "many variables": (10, 20_000),
    "log lines": (10, 9_000),
    "sends": (10, 5_000),
    "files sent": (2, 300),
    "child jobs": (10, 5_000),
    "write and read text, bytes": (1000, 100 * MB),
    "XML dataset, elements": (10, 20_000),
    "File lines": (10, 50_000),
    "ByteArray, bytes": (100, 100_000),
    "Dir entries": (10, 3_000),
    "Document built, elements": (10, 20_000),
    "Document walked, elements": (10, 20_000),
    "Document siblings, elements": (10, 20_000),
    "patterns and classes": (10, 20_000),
    "text appended, lines": (10, 50_000),
    "text searched, lines": (10, 20_000),
    "argument read, of as many": (10, 5_000),
    "Variable_set merged": (10, 20_000),
    "arguments": (10, 20_000),
}

PYTHON = {
    "large variable, items": """job.set("v", [{"id": i, "name": f"item {i}"} for i in range(n)])
        assert len(job.get("v")) == n""",
    "many variables": """for i in range(n): job.set(f"v{i}", job.get(f"v{i - 1}", 0) + 1)
        assert len(job.variables) == n + 2""",
    "log lines": 'for i in range(n): step.logger.info(f"line {i}")',
    "argument read, of as many": 'assert all(step.argument(f"a{i}") == i for i in range(n))',
    "sends": 'for i in range(n): job.set("i", i); job.send()',
    "files sent": """for i in range(n):
            step.write_text(path := job.create_path_with_name(f"{i}.txt"), "x"); job.send("success", path)""",
    "child jobs": 'for i in range(n): child = step.create_job(); child.set("i", i); child.send()',
    "write and read text, bytes": """step.write_text(path := job.create_path_with_name("a"), "123456789\\n" * (n // 10))
        assert len(step.read_text(path)) == n""",
    "XML dataset, elements": """data = job.create_dataset("XML")
        step.write_text(data.path, "<a>" + '<b c="1"/>' * n + "</a>"); job.set_dataset("d", data)
        assert sum(each.eval_to_number("@c") for each in data.eval_to_nodes("//b")) == n""",
}
JAVASCRIPT = {
    "large variable, items": """job.set("v", Array.from({length: n}, (_, i) => ({id: i, name: `item ${i}`})));
        check(job.get("v").length == n);""",
    "many variables": """for (let i = 0; i < n; i++) job.set("v" + i, job.get("v" + (i - 1), 0) + 1);
        check(Object.keys(job.variables).length == n + 2);""",
    "log lines": 'for (let i = 0; i < n; i++) step.logger.info("line " + i);',
    "sends": 'for (let i = 0; i < n; i++) { job.set("i", i); job.send(); }',
    "files sent": """for (let i = 0; i < n; i++) {
        const path = job.createPathWithName(i + ".txt"); step.writeText(path, "x"); job.send("success", path); }""",
    "child jobs": 'for (let i = 0; i < n; i++) { const child = step.createJob(); child.set("i", i); child.send(); }',
    "write and read text, bytes": """const path = job.createPathWithName("a");
        step.writeText(path, "123456789\\n".repeat(n / 10)); check(step.readText(path).length == n);""",
    "XML dataset, elements": """const data = job.createDataset("XML");
        step.writeText(data.path, "<a>" + '<b c="1"/>'.repeat(n) + "</a>"); job.setDataset("d", data);
        check(data.evalToNodes("//b").reduce((sum, each) => sum + each.evalToNumber("@c"), 0) == n);""",
}
JAVA = {
    "large variable, items": """List<Object> items = new ArrayList<>();
        for (int i = 0; i < n; i++) items.add(Map.of("id", i, "name", "item " + i));
        job.set("v", items); check(((List<?>) job.get("v")).size() == n);""",
    "many variables": """for (int i = 0; i < n; i++) job.set("v" + i, (Long) job.get("v" + (i - 1), 0) + 1);
        check(job.getVariables().size() == n + 2);""",
    "log lines": 'for (int i = 0; i < n; i++) step.getLogger().info("line " + i);',
    "sends": 'for (int i = 0; i < n; i++) { job.set("i", i); job.send(); }',
    "files sent": """for (int i = 0; i < n; i++) {
        String path = job.createPathWithName(i + ".txt"); step.writeText(path, "x"); job.send("success", path); }""",
    "child jobs": 'for (int i = 0; i < n; i++) { Job child = step.createJob(); child.set("i", i); child.send(); }',
    "write and read text, bytes": """String path = job.createPathWithName("a");
        step.writeText(path, "123456789\\n".repeat(n / 10)); check(step.readText(path).length() == n);""",
    "XML dataset, elements": """Dataset data = job.createDataset("XML");
        step.writeText(data.getPath(), "<a>" + "<b c='1'/>".repeat(n) + "</a>"); job.setDataset("d", data);
        check(data.evalToNodes("//b").stream().mapToDouble(each -> each.evalToNumber("@c")).sum() == n);""",
}
_DOCUMENT = """var path = job.createPathWithName("a.xml");
    File.write(path, "<a>" + repeat('\\n <b c="1">text</b>', n) + "</a>");
    var root = new Document(path).getDocumentElement(), sum = 0;"""
SWITCH = {
    "many variables": """for (var i = 0; i < n; i++) job.setPrivateData("v" + i, job.getPrivateData("n"));
        check(job.getPrivateDataTags().length == n + 2);""",
    "log lines": 'for (var i = 0; i < n; i++) job.log(1, "line %1", i);',
    "files sent": """for (var i = 0; i < n; i++) {
        var path = job.createPathWithName(i + ".txt"); File.write(path, "x"); job.sendToSingle(path); }""",
    "child jobs": 'for (var i = 0; i < n; i++) { var child = s.createNewJob(); child.sendToSingle(""); }',
    "write and read text, bytes": """var path = job.createPathWithName("a");
        File.write(path, repeat("123456789\\n", n / 10)); check(File.read(path).length == n);""",
    "File lines": """var file = new File(job.createPathWithName("a")), lines = 0;
        file.open(File.WriteOnly); for (var i = 0; i < n; i++) file.writeLine("line " + i); file.close();
        file.open(File.ReadOnly); while (!file.eof) { file.readLine(); lines++; } check(lines == n);""",
    "ByteArray, bytes": """var bytes = new ByteArray(repeat("a", n), "UTF-8"), sum = 0;
        for (var i = 0; i < bytes.length; i++) sum += bytes[i]; check(sum == 97 * n && bytes.toString("Base64"));""",
    "Dir entries": """var dir = new Dir(job.createPathWithName("a", true)), size = 0;
        for (var i = 0; i < n; i++) File.write(dir.filePath(i + ".txt"), "x");
        var names = dir.entryList("*.txt", Dir.Files, Dir.Name);
        for (var i = 0; i < names.length; i++) size += new File(dir.filePath(names[i])).size; check(size == n);""",
    "Document built, elements": """var doc = new Document(), root = doc.createElement("a");
        doc.setDocumentElement(root);
        for (var i = 0; i < n; i++) {
            var b = doc.createElement("b"); b.addAttribute("c", null, i); b.appendChild(doc.createText("text"));
            root.appendChild(b); }
        doc.save(job.createPathWithName("a.xml")); check(doc.evalToNumber("count(//b)") == n);""",
    "Document walked, elements": _DOCUMENT
    + """for (var i = 0; i < root.getChildNodes().length; i++) {
        var b = root.getChildNodes().getItem(i);
        if (b.getName() == "b" && b.getFirstChild().getValue() == "text") sum += Number(b.evalToString("@c")); }
        check(sum == n);""",
    "Document siblings, elements": _DOCUMENT
    + """for (var b = root.getFirstChild(); b; b = b.getNextSibling()) sum += b.getParentNode() == root;
        check(sum == n);""",
    "text appended, lines": """var a = "", b = "";
        for (var i = 0; i < n; i++) { a += "line of text " + i + "\\n"; b = b + "line of text " + i + "\\n"; }
        check(a == b);""",
    "text searched, lines": """var text = repeat("line 12 of text\\n", n), digits = /\\d+/, found = 0;
        for (var at = 0; (at = text.find(digits, at)) >= 0; at += 2) found++;
        check(found == n && text.replace(/of/g, "o").split("\\n").sort().join("").length == 14 * n);""",
    "patterns and classes": """class Line { var id; function Line(text) { id = /\\d+/.search(text); } }
        var lines = []; for (var i = 0; i < n; i++) lines.push(new Line("line " + i)); check(lines[n - 1].id == 5);""",
}
JOBSCHEDULER = {
    "many variables": """for (var i = 0; i < n; i++) spooler_task.order.params.set_var("v" + i, all.value("n"));
        check(all.names.split(";").length == n + 2);""",
    "log lines": 'for (var i = 0; i < n; i++) spooler_log.info("line " + i);',
    "Variable_set merged": """var other = spooler.create_variable_set();
        for (var i = 0; i < n; i++) other.set_var("v" + i, i);
        var third = spooler.create_variable_set(); third.xml = other.xml;
        all.merge(third); check(all.count == n + 2);""",
}
JS7 = {
    "large variable, items": """step.getOutcome().putVariable(
        "v", Array.from({length: n}, (_, i) => ({id: i, name: `item ${i}`})));""",
    "many variables": 'for (let i = 0; i < n; i++) step.getOutcome().putVariable("v" + i, i);',
    "log lines": 'for (let i = 0; i < n; i++) step.getLogger().info("line " + i);',
    "arguments": """let sum = 0; step.getAllArgumentsAsNameValueMap().forEach((name, value) => sum += value === 1);
        check(sum == n);""",
}
_CHECK = 'function check(ok) { if (!ok) throw new Error("wrong result"); }\n'


def _switch_over(cases):
    return "".join(f'if (which == "{name}") {{ {code} }}\n' for name, code in cases.items())


LANGUAGES = {
    "Python": (
        PYTHON,
        "case.py",
        'def run(job, step):\n    n = job.get("n")\n'
        + "".join(f'    if job.get("case") == "{name}":\n        {code}\n' for name, code in PYTHON.items()),
    ),
    "JavaScript": (
        JAVASCRIPT,
        "case.js",
        f"""{_CHECK}function run(job, step) {{
            const n = job.get("n"), which = job.get("case"); {_switch_over(JAVASCRIPT)} }}""",
    ),
    "Java": (
        JAVA,
        "Case.java",
        f"""import java.util.*; import stepwell.*;
        public class Case implements Script {{
            static void check(boolean ok) {{ if (!ok) throw new Error("wrong result"); }}
            public void run(Job job, Step step) {{
                int n = ((Long) job.get("n")).intValue(); String which = ((String) job.get("case")).intern();
                {_switch_over(JAVA)} }} }}""",
    ),
    "Switch": (
        SWITCH,
        "case.js",
        f"""{_CHECK}function repeat(text, times) {{ return text.repeat(times); }}
        function jobArrived(s, job) {{
            var n = Number(job.getPrivateData("n")), which = job.getPrivateData("case");
            {_switch_over(SWITCH)} job.sendToNull(job.getPath()); }}""",
    ),
    "JobScheduler": (
        JOBSCHEDULER,
        "case.js",
        f"""{_CHECK}function spooler_process() {{
            var all = spooler_task.order.params, n = Number(all.value("n")), which = all.value("case");
            {_switch_over(JOBSCHEDULER)} return true; }}""",
    ),
    "JS7": (
        JS7,
        "case.js",
        f"""{_CHECK}class JS7Job extends js7.Job {{ processOrder(step) {{
            const n = step.getArgumentValue("n"), which = step.getArgumentValue("case"); {_switch_over(JS7)} }} }}""",
    ),
}


def milliseconds(folder, process, client, case, size):
    """Or why the step failed."""
    more = {f"v{number}": 1 for number in range(size)} if case == "arguments" else {}
    ((last,),) = query(folder, "SELECT coalesce(max(id), 0) FROM jobs")
    before = cpu_seconds(process.pid)
    client.submit(variables={"case": case, "n": size, **more})
    unfinished = "SELECT 1 FROM jobs WHERE id > ? AND status IN ('waiting', 'running') LIMIT 1"
    wait_until(lambda: not query(folder, unfinished, last), pause=0.02)
    spent = cpu_seconds(process.pid) - before
    errors = query(folder, "SELECT error FROM jobs WHERE id > ? AND status != 'done' LIMIT 1", last)
    return f"failed: {errors[0][0]}" if errors else spent * 1000


def main(words):
    print(f"{'':44}{'small':>7}{'ms':>7}{'large':>13}{'ms':>8}{'µs each':>10}")
    for language, (cases, name, source) in LANGUAGES.items():
        if not (chosen := [case for case in cases if all(word in f"{language} {case}" for word in words)]):
            continue
        with scratch() as folder:
            (folder / name).write_text(source)
            arguments = {f"a{number}": number for number in range(5_000)} if language == "Python" else {}
            elements = {"case": {"script": name, "args": arguments, "to": "out"}, "out": {"deliver": "out"}}
            (folder / "flow.yaml").write_text(json.dumps({"elements": elements}))
            with host(folder) as process, Client(folder) as client:
                for case in chosen:
                    small, large = SIZES[case]
                    _, *times = (milliseconds(folder, process, client, case, size) for size in (small, small, large))
                    if failure := next((each for each in times if isinstance(each, str)), None):
                        figures = f"  {failure}"
                    else:
                        figures = f"{small:7,}{times[0]:7.1f}{large:13,}{times[1]:8,.0f}{times[1] * 1000 / large:10.2f}"
                    print(f"{language:14}{case:30}{figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
