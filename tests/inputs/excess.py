"""Files that are past a limit, or small and would unfold without end. As a program, it reads them all under a cap."""

import json
import os
import resource
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import pikepdf

from inputs.formats import (
    ARCHIVES,
    DECLARATION,
    FORMATS,
    JAR,
    LEGACY,
    PACKAGE,
    PRINT_FILES,
    RUN,
    SHELL,
    WORKFLOW,
    Refused,
    archive,
    block,
)
from print_files import pdf, picture, xmp

MEMORY = 512 << 20
CPU_SECONDS = 60  # ends a case that would run for ever; none needs a tenth of it
EVERY = FORMATS | ARCHIVES | PRINT_FILES


def nested(opening, inside, closing, depth=100_000):
    return opening * depth + inside + closing * depth


def laughs(root):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    return f'<!DOCTYPE {root} [<!ENTITY e0 "ha">{entities}]><{root} a="&e12;">&e12;</{root}>'


def aliases(leaf, levels):
    return f"a0: &a0 [{leaf}]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(levels))


def element(settings):
    return f"elements:\n  a: {{script: check.py, {settings}}}"


def job(content):
    return f'<job order="yes"><script language="shell">true</script>{content}</job>'


def chain(nodes):
    return f"<job_chain>{nodes}</job_chain>"


def nodes(count, template):
    return "".join(template.replace("#", str(n)) for n in range(count))


def workflow(*instructions, **executable):
    return json.dumps(
        WORKFLOW | block(*instructions or [RUN]) | {"jobs": {"export": {"executable": SHELL | executable}}}
    )


def directory(expression):
    return json.dumps({"workflowName": "w", "directoryExpr": expression})


def zeros(mebibytes):
    """A Deflate stream, made without packing more than one block."""
    packer = zlib.compressobj()
    first, further = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + further * (mebibytes - 1)


def bomb(members, name, claimed):
    """An archive whose member unpacks to 2 GiB, and claims this size."""
    content = bytearray(archive(members | {name: zeros(2048)[2:]}, zipfile.ZIP_STORED))
    entry = content.rindex(name.encode()) - 46
    struct.pack_into("<H", content, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<L", content, entry + 24, claimed)
    return bytes(content)


def packed_pdf(stream, *filters, **keys):
    def prepare(document):
        document.Root.Metadata = document.make_stream(stream, Filter=[pikepdf.Name(each) for each in filters], **keys)

    return pdf(prepare=prepare, stream_decode_level=pikepdf.StreamDecodeLevel.none)


def packed_png():
    body, plain = b"iTXtXML:com.adobe.xmp\0\1\0\0\0" + zeros(2048), picture("PNG")
    return plain[:33] + struct.pack(">L", len(body) - 4) + body + bytes(4) + plain[33:]


def overlapping_tiff(pages=20_000):
    """Each directory starts 12 bytes behind the one before, and has 65,535 entries."""
    table = bytearray(b"\xff\xff" + bytes(10)) * (65_536 + pages)
    for page in range(pages):
        struct.pack_into("<L", table, 12 * (page + 65_535) + 2, 8 + 12 * (page + 1))
    return b"II*\0" + struct.pack("<L", 8) + table


SELF = '<params><include live_file="common.xml"/><include live_file="common.xml"/></params>'
INCLUDE = '<include live_file="common.xml"/>'
LARGE = "x" * (1 << 20)
XML = {"job": "job", "params": "params", "commands": "commands", "xml": "order", "xmp": "x"}
# By format and name: what the message must say, the content or what makes it, and further files.
CASES = {
    **{(kind, "entities"): ("(?i)entit", laughs(root)) for kind, root in XML.items()},
    **{(kind, "depth"): ("(?i)depth", nested("<a>", "", "</a>")) for kind in XML},
    **{
        (kind, "an outside entity"): (
            "entity &e;",
            f'<!DOCTYPE a [<!ENTITY e SYSTEM "common.xml">]><{root}>&e;</{root}>',
        )
        for kind, root in XML.items()
    },
    **{(kind, "size"): (r"(larger|longer) than \d+ MiB|limit of 64", None) for kind in FORMATS | ARCHIVES},
    ("xml", "an entity in an attribute"): ("entity &e;", '<!DOCTYPE a [<!ENTITY e "text">]><a b="&e;"/>'),
    ("xml", "an undeclared entity"): ("entity &nbsp;", '<!DOCTYPE a SYSTEM "a.dtd"><a>&nbsp;</a>'),
    ("xmp", "structures"): ("more than 50 deep", xmp(nested('<dc:a rdf:parseType="Resource">', "", "</dc:a>", 60))),
    ("xmp", "attributes"): ("2,000 attributes", lambda: xmp("", nodes(100_000, 'shop:p#="" '))),
    ("declaration", "entities"): ("(?i)entit", laughs("ElementFields")),
    ("flow.yaml", "aliases"): ("with its aliases", aliases("[]", 12)),
    ("flow.yaml", "aliases of a long text"): ("with its aliases", aliases("x" * 20_000, 5)),
    ("flow.yaml", "an alias of itself"): ("with its aliases", "elements: &a {a: *a}"),
    ("flow.yaml", "depth"): ("more than 50 deep", "[" * 5000),
    ("flow.yaml", "digits"): ("1,000 digits", element(f"args: {{n: 0x{'f' * 5000}}}")),
    ("flow.yaml", "a long name"): ("flow.yaml:2: .*too long", element(f"libraries: {'x' * 300}.py")),
    ("flow.yaml", "retries"): ("retry.times", element(f"retry: {10**30}")),
    ("flow.yaml", "a duration"): ("100 years", element("timeout: 99999999d")),
    ("flow.yaml", "mistakes"): ("too many mistakes", element(f"to: [{nodes(1000, 'x#,')}]")),
    ("stepwell.yaml", "a merge of itself"): ("with its aliases", "jobs: &a {<<: *a}"),
    ("params", "a circle"): ("in a circle", SELF),
    ("job", "includes"): (
        "includes written out",
        job(f"<params>{INCLUDE * 999}</params>"),
        {"common.xml": f"<params><!--{LARGE}--></params>"},
    ),
    ("job", "included code"): (
        "includes written out",
        f'<job><script language="shell">{INCLUDE * 9999}</script></job>',
        {"common.xml": LARGE},
    ),
    ("job", "an XPath"): (
        "within a condition",
        job(f'<params><include live_file="common.xml" node="{nested("//*[", "1", "]", 50)}"/></params>'),
    ),
    ("job", "digits"): ("a whole number", job("").replace("order", f'tasks="{"9" * 9999}" order')),
    ("job", "attributes"): ("2,000 attributes", lambda: job("<params " + nodes(100_000, 'a#="" ') + "/>")),
    ("job", "periods"): ("2,000 periods", job(f"<run_time>{'<period/>' * 9999}</run_time>")),
    ("job chain", "nodes"): ("1,000 nodes", chain(nodes(1001, '<job_chain_node state="#" job="export"/>'))),
    ("job chain", "a circle"): ("one level deep", chain('<job_chain_node.job_chain state="a" job_chain="chain"/>')),
    ("job chain", "nested nodes"): (
        "1,000 nodes in all",
        chain(nodes(999, '<job_chain_node.job_chain state="#" job_chain="inner"/>')),
        {"inner.job_chain.xml": chain(nodes(99, '<job_chain_node state="#" job="export"/>'))},
    ),
    ("job chain", "a deep pattern"): (
        "too deeply",
        FORMATS["job chain"].clean.replace("^", nested("(", "", ")", 4000)),
    ),
    ("job chain", "repeats"): ("too large", FORMATS["job chain"].clean.replace("^", nested("(", "a", "){999}", 4))),
    ("workflow", "depth"): ("more than 200 deep", "[" * 100_000),
    ("workflow", "digits"): ("digits", f'{{"title": {"9" * 99_999}}}'),
    ("workflow", "a large number"): ("expected each item", workflow({"TYPE": "Try", "retryDelays": [10**400]})),
    ("workflow", "a deep expression"): ("more than 100 deep", workflow(env={"A": nested("[", "$a", "]", 5000)})),
    ("workflow", "a deep value"): (
        "more than 100 deep",
        workflow(env={"A": json.loads(nested('{"a":', "1", "}", 150))}),
    ),
    ("workflow", "replacements"): ("includes", workflow(script="##!include greet" + ' --replace="o","oooooooo"' * 30)),
    ("workflow", "includes"): (
        "includes",
        workflow(script="##!include greet\n" * 9999),
        {"greet.script.json": json.dumps({"script": LARGE})},
    ),
    ("workflow", "uses of a job"): ("at each use", workflow(*[RUN] * 5000, env={"A": LARGE})),
    ("workflow", "return codes"): ("1,000 return codes", workflow(returnCodeMeaning={"success": [1] * 9999})),
    ("workflow", "mistakes"): ("too many mistakes", workflow(*[RUN | {"jobName": "other"}] * 9999)),
    ("file order source", "replacements"): (
        "8 MiB",
        directory(nested("replaceAll(", "'a'", f", 'a+', '{'$0' * 99}')", 9)),
    ),
    ("file order source", "a slow pattern"): ("takes too long", directory(f"'{'a' * 99}!' matches '(a|aa)+'")),
    ("file order source", "a long pattern"): (
        "10,000 characters",
        json.dumps({"workflowName": "w", "directory": "in", "pattern": LARGE}),
    ),
    ("json lines", "depth"): ("more than 100 deep", '{"a":' * 100_000),
    ("json lines", "a large number"): ("out of range", '{"a": 1e999}'),
    ("json lines", "digits"): ("out of range|digits", f'{{"a": {"9" * 99_999}}}'),
    ("python", "a dotted name"): ("1,000 parts", "import " + "a." * 99_999 + "a"),
    ("legacy script", "brackets"): ("too deeply", LEGACY + nested("(", "", ")")),
    ("legacy script", "blocks"): ("too deeply", LEGACY + nested("{", "", "}")),
    ("legacy script", "operators"): ("too deeply", LEGACY + "!" * 600 + "a"),
    ("package", "a bomb"): ("16 MiB", lambda: bomb(PACKAGE, "x.js", 2 << 30)),
    ("package", "a bomb that lies"): ("Bad CRC", lambda: bomb(PACKAGE, "x.js", 99)),
    ("package", "bzip2"): ("another method", lambda: archive(PACKAGE, zipfile.ZIP_BZIP2)),
    ("package", "members"): (
        "at most",
        lambda: archive({f"{n}.xml": "" for n in range(10_001)} | {"x.xml": DECLARATION}),
    ),
    ("jar", "a bomb as its manifest"): ("16 MiB", lambda: bomb(JAR, "META-INF/MANIFEST.MF", 2 << 30)),
    ("jar", "a bomb as a class"): ("16 MiB", lambda: bomb(JAR, "Job.class", 2 << 30)),
    ("jar", "a bomb that lies"): ("Bad CRC", lambda: bomb(JAR, "Job.class", 99)),
    ("PDF", "a bomb"): ("64 MiB", lambda: packed_pdf(zeros(2048), "/FlateDecode")),
    ("PDF", "a bomb with a predictor"): ("64 MiB", lambda: packed_pdf(zeros(2048), "/FlateDecode", DecodeParms=[{}])),
    ("PDF", "a bomb in a bomb"): (
        "more than once",
        lambda: packed_pdf(zlib.compress(zeros(2048)), *["/FlateDecode"] * 2),
    ),
    ("PNG", "a bomb"): ("64 MiB", packed_png),
    ("JPEG", "segments"): ("10,000 segments", b"\xff\xd8" + b"\xff\xe0\0\2" * 99_999),
    ("TIFF", "pages"): ("overlap", overlapping_tiff),
}
# A job's text and a script's commands are bounded by the step's memory, and a jar is never read whole.
for unbounded in ("text", "commands", "jar"):
    del CASES[unbounded, "size"]


def message(root, kind, _cause, content, beside=()):
    form = EVERY[kind]
    if content is None:  # 8 GiB, which take no room on disk
        read = form.read
        form.read = lambda file: os.truncate(file, 8 << 30) or read(file)
    try:
        form.result(root / "project", content() if callable(content) else content, beside=beside)
    except Refused as refusal:
        return str(refusal)[-2000:]
    return "it was accepted"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for kind in ("flow.yaml", "job", "workflow", "legacy script", "PDF"):  # import once, not in each child
        EVERY[kind].result(folder / "warm" / kind)
    for number, ((kind, name), case) in enumerate(CASES.items()):
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            print(json.dumps([kind, name, message(folder / str(number), kind, *case)]), flush=True)
            os._exit(0)
        usage = os.wait4(child, 0)[2]
        print(f"{kind}, {name}: {usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MiB", file=sys.stderr)
