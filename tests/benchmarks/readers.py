"""How the time to read a file grows with its size: python tests/benchmarks/readers.py [WORD]"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from inputs.formats import FORMATS, RUN, SHELL, WORKFLOW, Refused, block
from print_files import xmp

FACTOR = 4


def each(n, template):
    return "".join(template.replace("#", str(number)) for number in range(n))


def workflow(instructions, **job):
    return json.dumps(WORKFLOW | block(*instructions) | {"jobs": {"export": {"executable": SHELL | job}}})


def job(content, script='<script language="shell">true</script>'):
    return f'<job order="yes">{script}{content}</job>'


def shell(code):
    return job("", f'<script language="shell">true\n{code}\ntrue</script>')


def legacy(code):
    return f"function jobArrived(s : Switch, job : Job) {{ {code} }}"


def monitor(code):
    return f"function spooler_process() {{ {code} }}"


LOCK = {"TYPE": "Lock", "lockName": "ledger", "lockedWorkflow": block({"TYPE": "Finish"})}
# The format, what grows, the smaller count, and the file for a count.
SHAPES = [
    ("flow.yaml", "elements", 250, lambda n: "elements:\n" + each(n, "  e#: {script: check.py, to: e0}\n")),
    ("flow.yaml", "wrong targets", 250, lambda n: "elements:\n" + each(n, "  e#: {script: check.py, to: x#}\n")),
    ("flow.yaml", "merges", 1000, lambda n: f"a: {{<<: [{each(n, '{k#: 1},')}]}}"),
    ("flow.yaml", "one text", 100_000, lambda n: f"name: {'a ' * n}"),
    ("stepwell.yaml", "jobs", 500, lambda n: "allow: {}\njobs:\n" + each(n, "  j#: {timeout: 1s}\n")),
    ("job", "parameters", 5000, lambda n: job("<params>" + each(n, '<param name="p#" value="$HOME"/>') + "</params>")),
    ("job", "open variables", 10_000, lambda n: job(f'<params><param name="p" value="{"${" * n}"/></params>')),
    ("job", "attributes", 500, lambda n: job("<params " + each(n, 'note#="" ') + "/>")),
    ("job", "starts", 500, lambda n: job("<run_time>" + '<at at="now"/>' * n + "</run_time>")),
    ("job", "shell lines", 5000, lambda n: shell("echo 'a' \"$b\" # c\n" * n)),
    ("job", "shell assignments", 2000, lambda n: shell("a=b; " * n + "do=1 " * n)),
    ("job", "shell blank lines", 5000, lambda n: shell("cat &lt;&lt;E\n" + "\n" * n + "x")),
    ("job", "shell spaces", 5000, lambda n: shell(" " * n + "x" + ";" * n + "/" * n)),
    ("job", "shell conditions", 50, lambda n: shell("if false; then :\nfi\n" * n)),
    ("job", "shell substitutions", 5000, lambda n: shell(f'echo "{"$(" * n}"')),
    ("job", "shell documents", 2000, lambda n: shell("&lt;&lt;a" * n + "a" * n)),
    ("holidays", "dates", 5000, lambda n: "<holidays>" + '<holiday date="2027-01-01"/>' * n + "</holidays>"),
    ("commands", "orders", 2000, lambda n: "<commands>" + '<add_order job_chain="chain"/>' * n + "</commands>"),
    ("workflow", "instructions", 250, lambda n: workflow([RUN] * n)),
    ("workflow", "locks", 1000, lambda n: workflow([LOCK] * n)),
    ("workflow", "an expression", 5000, lambda n: workflow([RUN], env={"A": f"[{'$a,' * n}1]"})),
    ("workflow", "digits", 10_000, lambda n: workflow([RUN], env={"A": f"toNumber('{'1' * n}x')"})),
    ("workflow", "blanks", 10_000, lambda n: workflow([RUN], env={"A": f"{' ' * n}x"}, script=" " * n + "\n" * n)),
    ("json lines", "lines", 20_000, lambda n: '{"a": 1}\n' * n),
    ("variables", "lines", 50_000, lambda n: each(n, "a#=1\n")),
    ("python", "statements", 5000, lambda n: "import os\n" + each(n, "a# = [1, 2]\n")),
    ("javascript", "exports", 2000, lambda n: each(n, "export const a# = 1;\n")),
    ("javascript", "blank lines", 20_000, lambda n: "\n" * n + "a"),
    ("javascript", "open comments", 10_000, lambda n: "/* " * n),
    ("javascript", "an open text", 10_000, lambda n: '"' + '\\"' * n),
    ("javascript", "brackets", 5000, lambda n: "require('a');" + "[" * n + "]" * n),
    ("monitor", "statements", 1000, lambda n: monitor(each(n, "var a# = spooler_task.order.params; b# = a#.x;\n"))),
    ("monitor", "assigned calls", 100, lambda n: monitor('p.value("a") = 1;\n' * n)),
    ("monitor", "a chain", 2000, lambda n: monitor("spooler" + ".a()" * n)),
    ("monitor", "nested parameters", 200, lambda n: monitor("function f(a = " * n + "1" + ") {}" * n)),
    ("legacy script", "statements", 1000, lambda n: legacy(each(n, "var a# = job.getName() + 1;\n"))),
    ("legacy script", "operators", 5000, lambda n: legacy("a" + " - 1" * n + " == a" * n + " is a" * n)),
    ("legacy script", "functions", 1000, lambda n: legacy(each(n, "{ var a#; } function f#() {}\n"))),
    ("legacy script", "modifiers", 2000, lambda n: legacy("static\n" * n)),
    ("declaration", "properties", 5000, lambda n: f"<O><ElementFields>{each(n, '<p#/>')}</ElementFields></O>"),
    ("java", "a dotted name", 5000, lambda n: "a." * n + "a"),
    ("java", "statements", 10_000, lambda n: each(n, 'a#.b("c"); // d\n')),
    ("xml", "elements", 100_000, lambda n: f"<order>{'<city>a</city>' * n}</order>"),
    ("xmp", "properties", 5000, lambda n: xmp(each(n, "<shop:p#>a</shop:p#>"))),
    ("xmp", "attributes", 450, lambda n: xmp("", each(n, 'shop:p#="a" '))),
]


def seconds(kind, content):
    with tempfile.TemporaryDirectory() as folder, suppress(Refused):
        started = time.process_time()
        FORMATS[kind].result(Path(folder, "project"), content)
    return time.process_time() - started


if __name__ == "__main__":
    print(f"{'':36} {'bytes':>9} {'CPU s':>7} {f'at {FACTOR}x':>7} {'ratio':>6}")
    for kind, what, count, make in SHAPES:
        if "".join(sys.argv[1:]) in f"{kind}: {what}":
            seconds(kind, None)  # imports
            small, large = (seconds(kind, make(n)) for n in (count, count * FACTOR))
            figures = f"{len(make(count)):9,} {small:7.3f} {large:7.3f} {large / small:6.1f}"
            print(f"{kind + ': ' + what:36} {figures}", flush=True)
