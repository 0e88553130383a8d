"""However a file is saved, it gives the clean file's result, or a message with its line and the cause."""

import re

import pytest

from inputs.formats import ARCHIVES, FORMATS, PACKAGE, Refused, archive

XML = [kind for kind, each in FORMATS.items() if each.clean.startswith("<")]
JSON = [kind for kind, each in FORMATS.items() if each.name.endswith(".json")]
YAML = ["flow.yaml", "stepwell.yaml"]
HARMLESS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "lone CR": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines after": lambda text: text + "\n  \n\n",
}
NOT_OF_A_SECRET = {
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines before": lambda text: "\n \n" + text,
}
DECLARED = {
    "Windows-1252": lambda text: f'<?xml version="1.0" encoding="windows-1252"?>\n{text}'.encode("cp1252"),
    "after blank lines": lambda text: f'\n\n<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("latin-1"),
    "after a BOM and a blank line": lambda text: f'\n<?xml version="1.0"?>{text}'.encode("utf-8-sig"),
    "outdated by a BOM": lambda text: f'<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("utf-8-sig"),
    "outdated by PowerShell": lambda text: f'<?xml version="1.0" encoding="UTF-8"?>{text}'.encode("utf-16"),
    "a namespace": lambda text: text.replace("<job ", '<job xmlns="urn:jobs" '),
    "a DTD that is not there": lambda text: f'<!DOCTYPE a SYSTEM "absent.dtd">{text}',
}


@pytest.fixture
def same(tmp_path):
    def check(kind, *contents, name=None):
        each = (FORMATS | ARCHIVES)[kind]
        clean = each.result(tmp_path / "clean/project")
        assert clean
        for content in contents:
            assert each.result(tmp_path / "saved/project", content, name) == clean, content

    return check


@pytest.fixture
def refusal(tmp_path):
    def of(kind, content):
        with pytest.raises(Refused) as caught:
            FORMATS[kind].result(tmp_path / "project", content)
        return str(caught.value)

    return of


def place(kind, line):
    """A job's own error names its file by other means."""
    name = re.escape(FORMATS[kind].name)
    return rf"\bline {line}\b" if kind in ("variables", "text") else rf"{name}:{line}: "


def line_of(text, part):
    return text.count("\n", 0, text.index(part)) + 1


@pytest.mark.parametrize("kind", FORMATS)
def test_line_ends_and_blanks_change_nothing(same, kind):
    ways = HARMLESS | ({} if kind == "secret" else NOT_OF_A_SECRET)
    same(kind, *(save(FORMATS[kind].clean) for save in ways.values()))


@pytest.mark.parametrize("kind", FORMATS)
def test_utf_16(same, refusal, kind):
    text = FORMATS[kind].clean.replace("\n", "\r\n")
    contents = text.encode("utf-16"), f"\ufeff{text}".encode("utf-16-be")
    if FORMATS[kind].declares_encoding:
        return same(kind, *contents)
    for content in (*contents, text.replace("ö", "o").encode("utf-16-le")):
        assert re.search(f"{place(kind, 1)}.*UTF-16, not UTF-8", refusal(kind, content))
    return None


@pytest.mark.parametrize("kind", FORMATS)
def test_windows_1252_is_refused_at_its_line(refusal, kind):
    text = FORMATS[kind].clean
    line = line_of(text, re.search(r"[^\0-\x7f]", text)[0])
    for end in ("\r\n", "\r"):
        assert re.search(f"{place(kind, line)}.*UTF-8", refusal(kind, text.replace("\n", end).encode("cp1252")))


@pytest.mark.parametrize("kind", XML)
def test_xml_declares_its_encoding(same, kind):
    same(kind, *(save(FORMATS[kind].clean) for save in DECLARED.values()))


def test_python_declares_its_encoding(same, refusal, tmp_path):
    declared = "# Größe\r# -*- coding: cp1252 -*-\r" + FORMATS["python"].clean
    for encoding in ("cp1252", "utf-8-sig"):
        assert '"Köln"' in FORMATS["python"].result(tmp_path / encoding, declared.encode(encoding))[0][-1]
    for unknown in ("klingon", "hex", "unicode_escape"):
        assert refusal("python", f"# coding: {unknown}\n'\\ud800'").startswith(
            "work.py:1: the encoding that it declares"
        )


@pytest.mark.parametrize("kind", [*XML, *JSON, "variables", "json lines"])
def test_tabs(same, kind):
    same(kind, re.sub("(?m)^ *(?=.)", "\t", FORMATS[kind].clean).replace("\n", "\t\n"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("flow.yaml", "Flow.YML"),
        ("stepwell.yaml", "Stepwell.YML"),
        ("job chain", "chain.Job_Chain.XML"),
        ("config", "Chain.Config.XML"),
        ("job resource", "common.JobResource.JSON"),
        ("python", "WORK.PY"),
        ("monitor", "WORK.JS"),
        ("shell", "WORK.SH"),
        ("declaration", "Sort.XML"),
        ("package", "sort.SSCRIPT"),
    ],
)
def test_the_case_of_a_suffix_changes_nothing(same, kind, name):
    same(kind, None, name=name)


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("flow.yaml", "timeout", "Timeout", "did you mean 'timeout'"),
        ("flow.yaml", "    script", "\tscript", "a tab cannot indent"),
        ("flow.yaml", "    lock", "\xa0\xa0\xa0\xa0lock", "non-breaking space"),
        ("flow.yaml", "deliver: out", "deliver:\xa0out", "non-breaking space"),
        ("flow.yaml", "lock: ledger", "lock: ledger\xa0", "non-breaking space"),
        ("flow.yaml", '"*.xml"', "\u201c*.xml\u201d", "typographic quote"),
        ("stepwell.yaml", "jobs", "JOBS", "did you mean 'jobs'"),
        ("stepwell.yaml", '"Köln"', "\u201eKöln\u201c", "typographic quote"),
        ("job", "<lock.use lock", "<lock.use Lock", "did you mean 'lock'"),
        ("job", '"ledger"', "\u201cledger\u201d", "typographic quote"),
        ("job", "<variable name", "<variable\xa0name", "non-breaking space"),
        ("workflow", '"graceTimeout"', '"gracetimeout"', "did you mean 'graceTimeout'"),
        ("workflow", '"ledger"', "\u201cledger\u201d", "typographic quote"),
        ("workflow", ' "jobs"', '\xa0"jobs"', "non-breaking space"),
        ("workflow", "$n > 1", "$n == \u2018a\u2019", "typographic quote"),
        ("workflow", '"graceTimeout": 1.5', '"graceTimeout": NaN', "no number NaN"),
        ("workflow", ' "jobs"', '// "jobs"', "no comments"),
        ("workflow", "\n}", ",}", "comma"),
        ("secret", "Köln", "Köln ", "ends in a space"),
        ("json lines", '"Köln"', "\u201cKöln\u201d", "typographic quote"),
        ("json lines", ": [", ":\xa0[", "non-breaking space"),
        ("legacy script", '"Size"', "\u201cSize\u201d", "typographic quote"),
        ("variables", "city=", "city:", "not of the form name=value"),
    ],
)
def test_a_slip_is_named_at_its_line(refusal, kind, old, new, cause):
    text = FORMATS[kind].clean
    for end in ("\n", "\r"):
        message = refusal(kind, text.replace(old, new, 1).replace("\n", end))
        assert re.search(f"{place(kind, line_of(text, old))}.*{cause}", message), message


def test_what_is_plain_in_spite_of_a_slip(same):
    same("variables", "\xa0n\xa0=\t1\n\xa0\n\ufeffcity = Köln\xa0")
    same("legacy script", FORMATS["legacy script"].clean.replace(" ", "\xa0"))
    same(
        "package",
        archive({name: text.encode("utf-16" if "xml" in name else "utf-8-sig") for name, text in PACKAGE.items()}),
    )


def test_a_number_stays_as_written_where_text_is_wanted(tmp_path):
    result = FORMATS["flow.yaml"].result(tmp_path / "project")
    assert {"VERSION": "1.10"} in result
    assert {
        "limit": 1000,
        "city": "Köln",
        "country": "NO",
        "zip": "01067",
        "since": "2027-01-01",
        "time": "12:30",
    } in result


@pytest.mark.parametrize("kind", [*XML, *JSON, "flow.yaml", "secret"])
def test_an_empty_file_is_refused(refusal, kind):
    assert re.search(f"{FORMATS[kind].name}(:1)?: .*(empty|missing)", refusal(kind, b""))


@pytest.mark.parametrize("kind", [*XML, *JSON, "json lines", "legacy script"])
def test_a_truncated_file_is_refused(refusal, kind):
    text = FORMATS[kind].clean
    assert re.search(place(kind, r"\d+"), refusal(kind, text[: len(text) * 3 // 4]))
