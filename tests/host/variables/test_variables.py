"""All cases are evaluated by one step of a real worker."""

import json
import os

import pytest

from flows import flow, submit_file
from print_files import PACKET, iptc, pdf, picture
from project import Project
from stepwell import variables
from stepwell.variables.definitions import Scope
from stepwell.variables.evaluation import DEFINITIONS, compiler

ORDER = """<order xmlns="urn:o" due="2027-03-04T23:30:00Z" rush="true">
  <line price="2.675" sku="A[1]">Flyer</line><line price=" 5/4 ">Poster</line></order>"""
TICKET = '<JDF xmlns="http://www.CIP4.org/JDFSchema_1_1"><Comment> rush </Comment></JDF>'
DATA = {
    "text": "  Order  No. 4711 / Köln ",
    "trap": "[Job.Name]",
    "sum": "1+1",
    "minus": "-3",
    "count": 250,
    "empty": "",
}
TEXT, LINES = '[Job.PrivateData:Key="text",', '[Metadata.TextIndexed:Dataset="Order",Path="//dn:line"'
DUE = '[Metadata.Date:Dataset="Order",Path="/*/@due"'


def expand(text):
    """With no job and no step."""
    return compiler(()).text(text)(Scope(None, None))


def calculation(expression, more=""):
    return f'[Step.Calculation:Expression="{expression}"{more}]'


STRINGS = {
    "[Job.Name]": "my.photo.jpg",
    "[job.nameproper]": "my.photo",
    "[Job.Extension]": "jpg",
    "[Job.FileCount]": "1",
    "[Job.IsFile]": "True",
    '[Job.IsFolder:Case="lower"]': "false",
    "[Job.Priority]": "0",
    "[Job.JobState]": "proofed",
    "[Job.UserName]": "ana",
    "[Job.UserEmail]": None,
    "[Job.FailMessage]": None,
    "[Job.UniqueNamePrefix]": "00001",
    '[Job.PrivateData:Key="count"]': "250",
    "[Job.PrivateData:Key='trap']": "[Job.Name]",
    # Lists
    "[Job.Hierarchy]": "Top;a b;c",
    '[Job.Hierarchy:Index="2",Separator="/"]': "a b",
    '[Job.Hierarchy:Index="4"]': None,
    '[Job.Hierarchy:Index="0"]': None,
    '[Job.Hierarchy:Separator="",Prefix="-"]': "Topa bc",
    '[Job.Hierarchy:Prefix="<",Suffix=">",Case="upper"]': "<TOP>\n<A B>\n<C>",
    "[Job.EmailAddress]": None,
    # Text
    TEXT + 'Space="trim"]': "Order  No. 4711 / Köln",
    TEXT + 'Space="norm",Case="upper"]': "ORDER NO. 4711 / KÖLN",
    TEXT + 'Before=" /",After="No. "]': "4711",
    TEXT + 'After="absent"]': None,
    TEXT + 'Before="absent",Segment="3-7"]': "Order",
    TEXT + 'Space="trim",Segment="-2"]': "Or",
    TEXT + 'Space="trim",Segment="19-"]': "Köln",
    TEXT + 'Segment="3"]': "O",
    TEXT + 'Search="[0-9]{2}"]': "47",
    # Datasets
    '[Metadata.Text:Dataset="Order",Model="XML",Path="//dn:line[@sku=\'A[1]\']"]': "Flyer",
    '[Metadata.Integer:Dataset="Order",Path="count(//dn:line)"]': "2",
    '[Metadata.Boolean:Dataset="Order",Path="/*/@rush"]': "true",
    '[Metadata.Rational:Dataset="Order",Path="//dn:line[2]/@price"]': "5/4",
    '[Metadata.Rational:Dataset="Order",Path="//dn:line[2]/@price",Precision="3"]': "1.250",
    '[Metadata.Rational:Dataset="Order",Path="//@price",Precision="2"]': "2.68",
    LINES + "]": "Flyer;Poster",
    '[Metadata.TextIndexed:Dataset="Order",Path="1 + 1"]': "2",
    '[Metadata.Text:Dataset="Ticket",Path="//jdf:Comment"]': "rush",
    '[Metadata.Text:Dataset="Ticket",Model="XML",Path="//jdf:Comment"]': " rush ",
    '[Metadata.Text:Dataset="Absent",Path="/a"]': None,
    '[Metadata.Text:Dataset="Order",Model="XMP",Path="dc:title"]': None,
    '[Metadata.Text:Dataset="Order",Path="/a["]': None,
    # Dates
    DUE + "]": "2027-03-05T00:30:00.000",
    DUE + ',Format="ddd dddd d/M/yy MMM MMMM"]': "Fri Friday 5/3/27 Mar March",
    DUE + ",Format=\"h:mm ap 'at home' H''z\"]": "12:30 am at home 0'0",
    '[Metadata.Date:Dataset="Order",Path="//dn:line"]': None,
    # The file itself
    '[Metadata.Text:Path="shop:order/shop:copies"]': "250",
    '[Metadata.TextIndexed:Dataset="",Path="dc:subject",Index="2"]': "large",
    "[Doc.Title]": "Poster",
    "[Doc.Keywords]": "red;large",
    '[Doc.Created:Format="yyyyMMdd-hhmmss"]': "20260304-050607",
    "[Doc.Authors]": None,
    "[IPTC.City]": "Köln",
    "[Image.Make]": "Lumo",
    '[Image.XResolution:Precision="0"]': "300",
    "[Photo.PixelXDimension]": "64",
    "[Stats.FileFormat]": "JPEG",
    "[Stats.NumberOfPages]": "1",
    "[Stats.PageWidth]": None,
    # The step
    "[Step.FlowName]": "shop",
    "[switch.FlowName]": "shop",
    "[Switch.Calculation:Expression=\"[Switch.Calculation:Expression='1+1'] * 2\"]": "4",
    '[Metadata.Text:Dataset="Order",Path="count(//default_switch_ns:line)"]': "2",
    "[Step.ElementName]": "ask",
    "[Step.OutgoingName]": "rush;success",
    "[Step.ServerName]": os.uname().nodename,
    calculation("1 + 2 * (3 - 04) / 8"): "0.75",
    calculation("0.1 + 0.2"): "0.3",
    calculation("1 / 3 * 3"): "1",
    calculation("2 / 3", ',Precision="2"'): "0.67",
    calculation("ROUND(2.675, 2) + round(0.5) + 7 % 4"): "6.68",
    calculation('[Job.PrivateData:Key="count"] * -[Job.PrivateData:Key="minus"]'): "750",
    calculation(calculation("[Photo.PixelXDimension] / 2") + " + 1"): "33",
    '[Step.Calculation:Expression = "1/8",Precission="1"]': "0.1",
    calculation('[Job.PrivateData:Key="sum"] * 2'): None,
    calculation('[Job.PrivateData:Key="empty"] + 1'): None,
    calculation("1 / 0"): None,
    # Not one variable
    "Job.Name": None,
    "[Job.Name] ": None,
    "[Job.Name][Job.Name]": None,
    "[Job.Nope]": None,
    '[Job.Name:Index="1"]': None,
    '[Job.PrivateData:Key="empty"]': None,
}
CONVERSIONS = {
    "number": {"1.25": 1.25, "-5/4": -1.25, "1e3": 1000, "1/0": None, "1,5": None, "nan": None, "1_0": None},
    "infinite": {"INF": "inf", "-Infinity": "-inf", "1e999": "inf", "9" * 5000 + "/1": "inf"},
    "boolean": {"True": True, "fAlSe": False, "T": True, "f": False, "-2": True, "00": False, "yes": None},
    "date": {
        "2027-01-02T03:04:05.5+05:00": "2027-01-02T03:04:05.500000+05:00",
        "2027-07-02T03:04": "2027-07-02T03:04:00+02:00",
        "2027-07": "2027-07-01T00:00:00+02:00",
        "02.01.2027": None,
    },
}
ASK = """
for tag, model, text in step.argument("datasets"):
    step.write_text((dataset := job.create_dataset(model)).path, text)
    job.set_dataset(tag, dataset)
job.hierarchy_path, job.job_state, job.user_name = ["Top", "a b", "c"], "proofed", "ana"
cases = job.get("cases")
found = {each: job.get_variable_as_string(each, step) for each in cases["strings"]}
readers = {
    "number": job.get_variable_as_number,
    "infinite": lambda variable: str(job.get_variable_as_number(variable)),
    "boolean": job.get_variable_as_boolean,
    "date": lambda variable: (moment := job.get_variable_as_date(variable)) and moment.isoformat(),
}
for kind, texts in cases["conversions"].items():
    found[kind] = {}
    for text in texts:
        job.set("value", text)
        found[kind][text] = readers[kind]('[Job.PrivateData:Key="value"]')
found["without step"] = [job.get_variable_as_string(each) for each in ("[Step.FlowName]", "[Step.Counter]")]
found["clock is right"] = abs((job.get_variable_as_date("[Step.Date]") - step.now).total_seconds()) < 5
found["still writable"] = job.get_embedded_dataset(True).set_string("dc:title", None, "Changed")
found["changed title"] = job.get_variable_as_string("[Doc.Title]")
job.set("found", found)
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("variables"))
    datasets = json.dumps([["Order", "XML", ORDER], ["Ticket", "JDF", TICKET]])
    elements = f"ask: {{script: ask.py, args: {{datasets: {datasets}}}, to: {{success: out, rush: out}}}}"
    flow(project, elements + "\nout: {deliver: out}", "name: shop", ask=ASK)
    given = DATA | {"cases": {"strings": list(STRINGS), "conversions": CONVERSIONS}}
    options = [word for name, value in given.items() for word in ("--var", f"{name}:={json.dumps(value)}")]
    photo = picture("JPEG", PACKET, {0x010F: "Lumo"}, iptc((90, "Köln")), dpi=(300, 300))
    submit_file(project, "my.photo.jpg", photo, *options)
    (job,) = project.run()
    assert job["status"] == "done", job["error"]
    return job["variables"]["found"]


@pytest.mark.parametrize("variable", STRINGS)
def test_text_of_a_variable(found, variable):
    assert found[variable] == STRINGS[variable]


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_text_is_read_by_type(found, kind):
    assert found[kind] == CONVERSIONS[kind]


def test_only_variables_of_the_element_need_the_step(found):
    assert (found["without step"], found["clock is right"]) == ([None, None], True)


def test_variables_leave_the_embedded_dataset_writable_and_see_its_changes(found):
    assert (found["still writable"], found["changed title"]) == (True, "Changed")


def ask(project, variable_list, file):
    body = f"    job.set('found', [job.get_variable_as_string(each, step) for each in {variable_list!r}])"
    return project.attempt(project.write("ask.py", f"def run(job, step):\n{body}"), "--file", file)


def test_a_folder(project):
    for name in ("b.pdf", "Sub/deep.txt", "a.pdf", "Sub.txt"):
        project.write(f"Order/{name}", "x" * 384)
    wanted = ['[Job.NestedName:Prefix="> ",Indent=".."]', "[Job.Size]", "[Job.ByteCount]", "[Stats.NumberOfPages]"]
    names = "> Order\n> ..a.pdf\n> ..b.pdf\n> ..Sub\n> ....deep.txt\n> ..Sub.txt"
    assert ask(project, wanted, "Order")["variables"]["found"] == [names, "1.5 KB", "1536", None]


def test_a_pdf(project):
    wanted = ["[Stats.NumberOfPages]", "[Stats.PageWidth]", calculation("[Stats.PageHeight]/72*25.4"), "[Doc.Author]"]
    file = project.write("a.pdf", pdf(information={"/Author": "Ana"}))
    assert ask(project, wanted, file)["variables"]["found"] == ["2", "612", "279.4", "Ana"]


@pytest.mark.parametrize("variable", ["[Stats.NumberOfPages]", "[Doc.Title]", '[Metadata.Text:Path="dc:title"]'])
def test_a_damaged_file_fails_the_job_and_is_not_taken_for_an_empty_value(project, variable):
    assert "a.pdf: the PDF file is damaged" in ask(project, [variable], project.write("a.pdf", "%PDF-1.4\n"))["error"]


def test_every_variable_can_be_evaluated_for_a_job_with_no_payload(project):
    every = [f"[{name}]" for name, definition in DEFINITIONS.items() if not definition.required]
    body = f"    job.set('n', sum(job.get_variable_as_string(each, step) is not None for each in {every!r}))"
    assert project.succeed(project.write("ask.py", f"def run(job, step):\n{body}"))["variables"]["n"] >= 10


def test_counters_belong_to_an_element_or_an_id_and_survive_a_restart(project):
    count = """
        counters = ['[Step.Counter]', '[Step.Counter:Id="all",Width="1"]'] * 2
        job.set(step.element, [job.get_variable_as_string(each, step) for each in counters])
        """
    flow(project, "a: {script: count.py, to: b}\nb: {script: count.py}", count=count)
    for _ in range(3):
        project.cli("submit", ".")
        jobs = project.run()
    assert jobs[-1]["variables"] == {"a": ["00005", "9", "00006", "0"], "b": ["00005", "1", "00006", "2"]}


@pytest.mark.parametrize("text", ["[a-z]+", '["a.b"]', "[1.5]", "a]b", "[file.name and more]", "[", ""])
def test_brackets_that_start_no_variable_are_text(text):
    assert expand(text) == text


def test_two_brackets_stand_for_one():
    assert expand("[[Job.Name] [[[Step.Language]]") == "[Job.Name] [enUS]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x [Job.Nmae] y", "[Job.Nmae]: there is no such variable; did you mean 'Job.Name'?"),
        ("[report.txt]", "write [[ for a plain bracket"),
        ('[Database.Text:SQL="x"]', "the group Database is not supported"),
        ("[Job.PrivateData]", "the argument Key is missing"),
        ('[Job.Name:Cas="upper"]', "it takes no argument Cas; did you mean 'Case'?"),
        ('[Job.Name:Case="title"]', "Case must be lower or upper"),
        ('[Job.Name:Segment="a"]', "Segment must look like"),
        ('[Job.Name:Search="("]', "Search is not a regular expression"),
        ('[Job.Hierarchy:Index="one"]', "Index must be a whole number"),
        ("[Job.Name:Case=upper]", 'an argument looks like Name="value"'),
        ('[Job.Name:Case="upper]', 'the value of Case has no closing "'),
        ('[Job.Name:Case="upper",Case="lower"]', "Case is given twice"),
        ("[Job.Name", "] is missing"),
        (calculation("[Job.Nope] + 1"), "[Job.Nope]: there is no such variable"),
        (calculation("__import__('os')"), "cannot read '__import__"),
        (calculation("2 * * 3"), "an expression has numbers"),
        (calculation("round(1, 2, 3)"), "an expression has numbers"),
        (calculation("round(*1)"), "an expression has numbers"),
        (calculation("(" * 300 + "1" + ")" * 300), "200 parts at most"),
        ('[Step.Calculation:Expression="' * 50, "nested more than 20 deep"),
    ],
)
def test_a_mistake_is_named_before_any_job_runs(text, message):
    with pytest.raises(variables.VariableError) as error:
        variables.check(text)
    assert message in str(error.value)


def test_a_job_variable_with_no_job_is_an_error():
    with pytest.raises(variables.VariableError, match=r"\[Job.Name\]: there is no job here"):
        expand("[Job.Name]")


def test_variables_in_an_argument_are_expanded_once(project):
    project.write("s.py", "def run(job, step):\n    job.set('name', step.expand(step.argument('name')))")
    name = 'name=[[[Job.NameProper]] [Job.JobState][Job.PrivateData:Key="trap"] [Step.Counter][Step.Counter]'
    result = project.succeed("s.py", "--file", project.write("a.txt", ""), "--arg", name, "--var", "trap=[Job.Path]")
    assert result["variables"]["name"] == "[a] [Job.Path] 0000100002"
