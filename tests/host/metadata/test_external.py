import math
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from print_files import PACKET, xmp
from stepwell.metadata import limits
from stepwell.metadata.dataset import Dataset

ORDER = """<?xml version="1.0"?>
<order xmlns="urn:order" xmlns:p="urn:price" id="7">
  <line p:net="1.50">Flyer <b>A5</b> matt<!--checked--> folded</line>
  <line p:net="2">Müsli box</line>
</order>"""


@pytest.fixture
def dataset(tmp_path):
    def make(content, model="XML"):
        (tmp_path / "data.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Dataset(str(tmp_path / "data.xml"), model)

    return make


def test_xpath_converts_as_its_standard_says(dataset):
    order = dataset(ORDER)
    assert order.eval_to_string("/dn:order/dn:line[2]") == "Müsli box"
    assert order.eval_to_string("count(//dn:line)") == "2"
    assert order.eval_to_number("sum(//@p:net)") == 3.5
    assert order.eval_to_boolean("//dn:b") is True
    assert (order.eval_to_string("/none"), order.eval_to_boolean("/none")) == ("", False)
    assert math.isnan(order.eval_to_number("/none"))


def test_a_relative_path_starts_at_the_document(dataset):
    assert dataset(ORDER).eval_to_string("dn:order/@id") == "7"


def test_queries_start_at_any_kind_of_node(dataset):
    line = dataset(ORDER).eval_to_node("//dn:line")
    assert [(each.base_name, each.value) for each in line.child_nodes] == [
        ("", "Flyer "),
        ("b", "A5"),
        ("", " matt"),
        ("", "checked"),
        ("", " folded"),
    ]
    assert {each.parent_node.base_name for each in line.child_nodes} == {"line"}
    price = line.eval_to_node("@p:net")
    assert (price.base_name, price.eval_to_number(". * 2"), price.eval_to_string("../../@id")) == ("net", 3, "7")
    assert (line.get_attribute_value("p:net"), line.get_attribute_value("none")) == ("1.50", None)
    assert line.parent_node.first_child.value == line.value
    assert line.parent_node.parent_node is None


def test_a_map_replaces_the_default_prefixes(dataset):
    order = dataset(ORDER)
    prefixes = order.create_empty_map()
    prefixes.put("o", order.create_default_map().get("dn"))
    assert order.eval_to_string("/o:order/@id", prefixes) == "7"
    with pytest.raises(ValueError, match="undefined namespace prefix; there is: o"):
        order.eval_to_string("/dn:order", prefixes)


@pytest.mark.parametrize("expression", ["/a[", "1) + (2", "", "nope()", "$x"])
def test_a_bad_xpath_is_named(dataset, expression):
    with pytest.raises(ValueError, match="cannot evaluate the XPath"):
        dataset(ORDER).eval_to_string(expression)


def test_the_file_may_come_later_and_change(tmp_path):
    path = tmp_path / "later.xml"
    later = Dataset(str(path), "XML")
    assert not later.has_valid_data()
    with pytest.raises(FileNotFoundError, match="has no file yet"):
        later.eval_to_string("/n")
    for number in range(10):
        path.write_text(f"<n>{number}</n>")
        assert later.eval_to_number("/n") == number


def test_malformed_xml_is_named_with_its_line(dataset):
    broken = dataset("\n<a>\n<b></a>")
    assert not broken.has_valid_data()
    with pytest.raises(ValueError, match=r"data.xml:3: not well-formed XML: Opening and ending tag mismatch"):
        broken.eval_to_string("/a")


def test_limits(dataset, monkeypatch):
    monkeypatch.setattr(limits, "MAX_XML_BYTES", 10)
    with pytest.raises(ValueError, match="exceeds the limit"):
        dataset(ORDER).eval_to_string("/")


def test_jdf_reads_one_node_by_type(dataset):
    ticket = dataset(
        '<JDF xmlns="http://www.CIP4.org/JDFSchema_1_1" Max="INF" Ok="true" End="2027-01-02T03:04:05Z">'
        "<Comment> rush </Comment></JDF>",
        "JDF",
    )
    assert ticket.get_string("/jdf:JDF/jdf:Comment") == "rush"
    assert ticket.get_number("/jdf:JDF/@Max") == math.inf
    assert ticket.get_boolean("/jdf:JDF/@Ok") is True
    assert ticket.get_date("/jdf:JDF/@End") == datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert [ticket.get_string("/jdf:JDF/@None"), ticket.get_number("//jdf:Comment")] == [None, None]
    assert ticket.eval_to_string("/jdf:JDF/jdf:Comment") == " rush "


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("xmp:Label", "proof"),
        ("xap:Label", "proof"),
        ("dc:title", "Poster"),
        ("pdf:Title", "Poster"),
        ("dc:title/*[2]", "Plakat für Köln"),
        ("dc:title[@xml:lang='DE-de']", "Plakat für Köln"),
        ("dc:title/*[2]/@xml:lang", "de-DE"),
        ("dc:subject[last()]", "large"),
        ("shop:order/shop:copies", "250"),
        ("dc:subject", None),
        ("dc:subject[3]", None),
        ("shop:order", None),
        ("undeclared:order", None),
        ("xmp:Label/xmp:Label", None),
    ],
)
def test_xmp_paths(dataset, path, text):
    assert dataset(PACKET, "XMP").get_string(path) == text


@pytest.mark.parametrize(
    "body",
    [
        '<shop:a rdf:parseType="Resource"><shop:b>1</shop:b></shop:a>',
        "<shop:a><rdf:Description><shop:b>1</shop:b></rdf:Description></shop:a>",
        '<shop:a><rdf:Description shop:b="1"/></shop:a>',
        '<shop:a shop:b="1"/>',
        '<shop:a rdf:parseType="Resource"><shop:b rdf:resource="1"/></shop:a>',
        '<shop:a rdf:parseType="Resource"><shop:b rdf:value="1" shop:unit="mm"/></shop:a>',
    ],
)
def test_every_form_of_rdf_reads_alike(dataset, body):
    assert dataset(xmp(body), "XMP").get_number("shop:a/shop:b") == 1


def test_a_language_is_chosen_exactly_then_by_family_then_by_default(dataset):
    poster = dataset(PACKET, "XMP")
    choices = [("", "de-de"), ("de", "de-CH"), ("fr", "fr-FR")]
    assert [poster.get_localized_text("dc:title", None, *each)[:6] for each in choices] == ["Plakat"] * 2 + ["Poster"]


@pytest.mark.parametrize(
    ("model", "content", "call", "message"),
    [
        ("Opaque", b"\0", lambda d: d.eval_to_string("/"), "Opaque has no XPath queries; read the file"),
        ("XMP", PACKET, lambda d: d.eval_to_string("/"), "XMP has no XPath queries; use getString"),
        ("XML", ORDER, lambda d: d.get_string("a"), "XML has no XMP properties; use evalToString"),
        ("XMP", PACKET, lambda d: d.set_string("xmp:Label", None, "x"), "only an embedded dataset"),
        ("XMP", PACKET, lambda d: d.get_string("Label"), "not an XMP path"),
        (
            "XMP",
            PACKET,
            lambda d: d.get_string("dcc:title", d.create_default_map()),
            "has no namespace; did you mean 'dc'",
        ),
        ("XMP", ORDER, lambda d: d.get_string("dc:title"), "data.xml: not XMP"),
        ("XML", ORDER, lambda d: d.eval_to_nodes("1"), "gives a value, not nodes"),
    ],
)
def test_misuse_is_explained(dataset, model, content, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(dataset(content, model))


def test_no_heavy_library_loads_until_it_is_needed():
    code = """if True:
        import sys, stepwell.api.description, stepwell.metadata.dataset, stepwell.variables
        stepwell.metadata.dataset.Dataset(sys.executable, "Opaque").has_valid_data()
        print(sorted({"lxml", "pikepdf", "PIL", "lark"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
