import base64
import io
import zipfile

import pytest

from project import messages

PROGRAM = """function jobArrived( s : Switch, job : Job ) {
    s.log(1, s.getScriptName() + " " + s.getPropertyValue("Size"));
    job.sendToData(2, job.getPath());
}"""
SIZE = '<Size Default="A4" Type="enum:A4;A3" Validation="Standard" Editor="inline">A4</Size>'
CIPHERTEXT = base64.b64encode(bytes(range(256))).decode()


def package(members):
    """With the extra field that Switch writes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            entry = zipfile.ZipInfo(name)
            entry.extra = bytes.fromhex("d3d700000003efbbbf")
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


@pytest.fixture
def declared(declaration):
    return declaration(SIZE, Name="Sorter", ConnectionType="TrafficLight")


def attempt(project, script, *arguments):
    return project.attempt(script, "--file", project.write("a.txt", "a"), *arguments)


def test_a_package_that_zipfile_refuses_runs(project, declared):
    members = {"__MACOSX/._x.js": b"\0\5", "x.js": PROGRAM, "other.xml": declared, "manifest.xml": CIPHERTEXT}
    path = project.write("Sort.sscript", package(members))
    with pytest.raises(zipfile.BadZipFile):
        zipfile.ZipFile(path)
    result = attempt(project, "Sort.sscript")
    assert (messages(result), result["outputs"][0]["route"]) == (["Sorter A4"], "warning")


def test_a_package_in_a_flow(project, declared):
    manifest = """<Manifest><ScriptProgramFiles>
        <ScriptProgramFile ScriptLanguage="NodeJSScript">main.js</ScriptProgramFile>
        <ScriptProgramFile ScriptLanguage="JavaScript">x.js</ScriptProgramFile></ScriptProgramFiles></Manifest>"""
    project.write("S.SSCRIPT", package({"main.js": "", "x.js": PROGRAM, "x.xml": declared, "manifest.xml": manifest}))
    project.write("flow.yaml", "elements:\n  sort: {script: S.SSCRIPT, to: {warning: out}}\n  out: {deliver: out}")
    project.cli("submit", ".", project.write("a.txt", "a"))
    project.run()
    assert project.names("out") == ["a.txt"]


def test_an_encrypted_program_is_replaced_by_the_source_beside_it(project, declared):
    project.write("Sort.sscript", package({"x.js": CIPHERTEXT, "x.xml": declared}))
    error = attempt(project, "Sort.sscript")["error"]
    assert "encrypted" in error
    assert "save it as Sort.js" in error
    project.write("Sort.js", PROGRAM)
    assert messages(attempt(project, "Sort.sscript")) == messages(attempt(project, "Sort.js")) == ["Sorter A4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_declaration_beside_the_program(project, declared, encoding):
    project.write("Sort.js", PROGRAM)
    project.write("Sort.sscript", b"")
    project.write(
        "sort.XML", declared.replace("UTF-8", encoding[:6].rstrip("-")).replace("\n", "\r\n").encode(encoding)
    )
    assert messages(attempt(project, "Sort.js", "--arg", "Size=a3")) == ["Sorter A3"]


def test_other_xml_beside_the_program_is_no_declaration(project):
    project.write("Sort.js", PROGRAM)
    project.write("Sort.xml", "<order>")
    assert messages(attempt(project, "Sort.js")) == ["Sort null"]


def test_an_empty_declaration_is_refused(project):
    project.write("Sort.js", PROGRAM)
    project.write("Sort.xml", "")
    assert attempt(project, "Sort.js")["error"] == "Sort.xml: the script's declaration is empty"


def test_the_declared_connection_type_decides(project, declaration):
    project.write("Sort.js", PROGRAM)
    project.write("Sort.xml", declaration(ConnectionType="Move"))
    result = attempt(project, "Sort.js")
    assert (result["outcome"], result["outputs"], result["log"][-1]["level"]) == ("held", [], "error")


@pytest.mark.parametrize(
    ("members", "error"),
    [
        ({"x.js": PROGRAM}, "p.sscript: the package has no declaration"),
        ({"x.xml": "<Object><ElementFields>\n<a></Object>"}, "p.sscript/x.xml:2: "),
        ({"x.xml": None, "x.vbs": ""}, "VBScript is not supported"),
        ({"x.xml": None, "main.ts": ""}, "Node.js"),
        (
            {"x.xml": None, "main.js": "\nasync function jobArrived(s, f, job) {}"},
            "p.sscript/main.js:2: this is a Node.js",
        ),
        ({"x.xml": None, "x.js": "\n\nfunction jobArrived( {"}, "p.sscript/x.js:3: expected a name"),
        ({"x.xml": None, "x.js": "function helper() {}"}, "neither jobArrived"),
        ({"x.xml": None, "x.js": " " * (17 << 20)}, "16 MiB at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_package(project, declared, members, error):
    project.write("p.sscript", package({name: declared if text is None else text for name, text in members.items()}))
    assert error in project.attempt("p.sscript")["error"]


@pytest.mark.parametrize("length", [0, 30, -10, -30])
def test_a_cut_package(project, declared, length):
    project.write("p.sscript", package({"x.js": PROGRAM, "x.xml": declared})[:length])
    assert project.attempt("p.sscript")["error"].startswith(
        ("p.sscript: this is not a script", "p.sscript: the file is")
    )


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (CIPHERTEXT, "s.js: the program is encrypted"),
        ("function jobArrived(s, flowElement, job) {}", "s.js:1: this is a Node.js"),
        ("//\nasync function flowStartTriggered(s, f) {}", "s.js:2: this is a Node.js"),
        ("function jobArrived(s, job) {\n var db = new DataSource(); }", "s.js:2: ODBC"),
        ("function webhookTriggered(s) {}", "s.js:1: the entry point webhookTriggered"),
    ],
    ids=lambda value: value[:20],
)
def test_refused_by_name(project, source, error):
    project.write("s.js", source)
    assert project.attempt("s.js")["error"].startswith(error)
