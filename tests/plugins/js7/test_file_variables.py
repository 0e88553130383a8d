import json

from hypothesis import given
from hypothesis import strategies as st

from stepwell_plugins.js7.plugin import FILE_VARIABLES_JOB
from stepwell_plugins.shell import pairs

DEFAULTS = {"preset": "default", "number": 3}
CASES = {
    "lf": (b"a=1\npreset=2\nb=\n", {"a": "1", "preset": "2", "b": "", "number": 3}),
    "cr": (b"a=1\rb=2\r", {"a": "1", "b": "2", **DEFAULTS}),
    "crlf-bom": (
        "\ufeff a = x=日本\u2028😀 \r\n\r\npreset=\r\n".encode(),
        {"a": "x=日本\u2028😀", "preset": "", "number": 3},
    ),
    "twice": (b"a=1\na=2", {"a": "2", **DEFAULTS}),
    "literal": (b"a=%{preset}", {"a": "%{preset}", **DEFAULTS}),
    "empty": (b"", {}),
    "blank": (b"\xef\xbb\xbf\r\n", {}),
    "undeclared": (b"a=1\nA=2\n", "undeclared: line 2 sets 'A', which is no argument of the job; did you mean 'a'?"),
    "common": (b"log_level=TRACE", "line 1 sets 'log_level'"),
    "text": (b"a=1\r\n\r\n# note\r\n", "text: line 3 is not of the form name=value"),
    "nameless": (b"=1", "line 1 is not of the form"),
    "latin": (b"a=1\rb=\xfc", "line 2: the file is not UTF-8"),
    "huge": (b"a=" + b"x" * (8 << 20), "larger than 8 MiB"),
}


def test_the_rules_of_the_article(project):
    arguments = {"a": "", "b": "", **DEFAULTS, "log_level": "INFO", "credential_store_password": "hunter2"}
    arguments["copy"] = "%{credential_store_password}"
    project.write(
        "flow.yaml",
        f"""
        elements:
          inbox: {{watch: in, leave: true, settle: 0s, to: read}}
          read: {{class: {FILE_VARIABLES_JOB}, args: {json.dumps(arguments)}}}
        """,
    )
    for name, (content, _) in CASES.items():
        project.write(f"in/{name}", content)
    jobs = {job["name"]: job for job in project.run()}
    for name, (_, expected) in CASES.items():
        if isinstance(expected, str):
            assert expected in jobs[name]["error"]
            assert jobs[name]["variables"] == {"returnCode": 99}
        else:
            assert (jobs[name]["status"], jobs[name]["variables"]) == ("done", {**expected, "returnCode": 0})
    assert project.names("in") == sorted(CASES)


def test_without_a_watched_file_it_reads_js7_source_file(project):
    source = project.write("../data/vars.txt", "a=1")
    project.write(
        "flow.yaml", f"elements: {{read: {{class: {FILE_VARIABLES_JOB}, args: {{a: ''}}, allow: {{read: ../data}}}}}}"
    )
    orders = [{"js7_source_file": str(source), "file": "/other"}, {"file": str(source)}, {}]
    orders += [{"js7_source_file": f"{source}.gone"}, {"js7_source_file": str(project.write("secret.txt", "a=2"))}]
    project.cli("submit", ".", "--jsonl", project.write("orders.jsonl", "\n".join(map(json.dumps, orders))))
    named, by_file, nothing, gone, refused = project.run()
    assert named["variables"]["a"] == by_file["variables"]["a"] == "1"
    assert "js7_source_file" in nothing["error"]
    assert "No such file" in gone["error"]
    assert "--allow-read" in refused["error"]


def field(**limits):
    return st.text(st.characters(codec="utf-8", **limits)).map(lambda text: text.strip(" \t\xa0\ufeff"))


@given(
    st.lists(
        st.tuples(
            field(exclude_characters="\r\n=").filter(bool),
            field(exclude_characters="\r\n"),
            st.sampled_from(["\n", "\r", "\r\n", "\n \n"]),
        )
    )
)
def test_pairs_round_trip(lines):
    text = "".join(f"{name}={value}{end}" for name, value, end in lines)
    assert [pair[1:] for pair in pairs.parse(text)] == [line[:2] for line in lines]
