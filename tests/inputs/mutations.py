"""Damage to a clean file. Random bytes would stop at the first token, so most of it keeps the file's structure."""

import json
import re

from lxml import etree
from ruamel.yaml import YAML

TEXTS = [
    *(
        "",
        " ",
        "a",
        "a|b",
        "/",
        ".",
        "..",
        "~nobody-at-all",
        "²",
        "٣",
        "\u2028",
        "c:\\temp",
        "x" * 300,
        "x" * 300 + "/a.py",
    ),
    *(
        "-1",
        "0",
        "1.5",
        "1e999",
        "9" * 30,
        "9" * 5000,
        "24:00",
        "9999-12-31 24:00",
        "0001-01-01",
        "2027-01-01T00:00+23:59",
    ),
    *("now", "now+", "yes", "never", "* * * * *", "0 0 31 2 *", "(", "[[a]", "a{9999999999}", "\\p{No}", "(?i)a(?L)"),
    *("$", "${", "$a", "'a' matches '('", "1/0", "[1](9)", "now(format='[', timezone='/')", "toNumber('x')", "env('')"),
    *(
        "export",
        "chain",
        "ledger",
        "common",
        "check.py",
        "flow.yaml",
        "dates.js",
        "common.xml",
        "shell",
        "java",
        "Fork",
    ),
]
VALUES = [None, True, False, 0, -1, 1.5, 1e308, 2**63, 10**400, [], {}, [[]], [None], [{}], {"": None}, "\0", "\ud800"]
PIECES = [
    *"{}[]()<>:;,.-?&*!|'\"`#%@$=/\\\n\r\t \0\xa0\ufeff\u2028a1",
    *(
        "<<",
        "&a ",
        "*a",
        "---\n",
        "%YAML 1.1\n",
        "0x",
        "\\ud800",
        "\\U",
        "FFFFFFFF",
        "/*",
        "*/",
        "//",
        "=>",
        "${",
        "<!--",
    ),
    *(f"!!{tag} " for tag in ("int", "float", "bool", "binary", "set", "map", "seq", "omap", "timestamp", "null")),
    *(
        "import ",
        "export ",
        "class ",
        "function ",
        "new ",
        "var ",
        "require(",
        "<![CDATA[",
        "&#0;",
        "&e;",
        "# coding: ",
    ),
]


def tokens(text, random):
    parts = re.findall(r"\w+|\s+|.", text)
    for _ in range(random.randint(1, 3)):
        at, other = random.randrange(len(parts) + 1), random.randrange(len(parts) + 1)
        new = random.choice(
            [[], [random.choice(PIECES)], [random.choice(TEXTS)], parts[other : other + random.randint(1, 9)]]
        )
        parts[at : at + random.choice([0, 1, 1, 3])] = new
    return "".join(parts).encode()


def octets(content, random):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(random.randint(1, 4)):
        content[random.randrange(len(content))] = random.choice([0, 1, 255, random.randrange(256)])
    return bytes(content[: random.choice([None, None, None, random.randrange(len(content))])])


def values(text, random):
    """JSON or YAML that is well-formed, with values of the wrong type or in the wrong place."""
    root = json.loads(text if text[0] == "{" else json.dumps(YAML(typ="safe").load(text), default=str))
    places = list(_places(root))
    for _ in range(random.randint(1, 2)):
        (holder, key), (other, other_key) = random.choice(places), random.choice(places)
        if isinstance(holder, dict) and random.randrange(3) == 0:
            key = random.choice([str(other_key), random.choice(TEXTS)])
        holder[key] = json.loads(
            json.dumps(random.choice([random.choice(TEXTS), random.choice(VALUES), other[other_key]]))
        )
    return json.dumps(root)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def elements(text, random):
    """XML that is well-formed, with odd values, and with parts that are missing, doubled or misplaced."""
    root = etree.fromstring(text)
    everything = list(root.iter(etree.Element))
    for _ in range(random.randint(1, 2)):
        element, other = random.choice(everything), random.choice(everything)
        change = random.randrange(8)
        if change == 0:
            random.choice([element, *other.iterancestors()][:2]).append(other.__deepcopy__({}))
        elif change == 1:
            element.clear()
        elif change == 2:
            element.text = random.choice(TEXTS)
        else:
            element.set(
                random.choice([*element.attrib, *(other.attrib if change == 3 else ())] or ["a"]), random.choice(TEXTS)
            )
    return etree.tostring(root)


def mutations_of(form):
    if isinstance(form.clean, bytes):
        return [octets]
    structural = elements if form.clean[0] == "<" else values if form.name.endswith((".yaml", ".json")) else tokens
    return [structural] * 4 + [tokens, tokens, octets]
