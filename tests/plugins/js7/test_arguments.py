from decimal import Decimal

import pytest

from stepwell_plugins.js7.arguments import Declaration, Resolver, Source
from stepwell_plugins.js7.conversion import Kind, convert

COLOURS = Kind("FLAT", "ENUM", ("RED", "Green"))
DECLARED = [
    *("LAST_SUCCEEDED_OUTCOME", "ORDER", "ORDER_PREPARATION", "LAST_FAILED_OUTCOME", "JOB_NODE", "JOB"),
    *("JOB_ARGUMENT", "JOB_RESOURCE"),
]
UNDECLARED = ["LAST_SUCCEEDED_OUTCOME", "ORDER", "JOB", "JOB_RESOURCE", "JOB_ARGUMENT", "ORDER_PREPARATION"]


def flat(name):
    return Kind("FLAT", name)


def resolve(sources, *declarations, hidden=None):
    listed = [Source(name, values) for name, values in sources.items()]
    return Resolver(listed, declarations, ([] if hidden is None else hidden).append).resolve()


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (flat("STRING"), 3, "3"),
        (flat("STRING"), True, "true"),
        (flat("STRING"), ["a", 2], "a;2"),
        (flat("STRING"), " a ", " a "),
        (flat("BOOLEAN"), "TRUE", True),
        (flat("BOOLEAN"), False, False),
        (flat("INTEGER"), "-2147483648", -(2**31)),
        (flat("LONG"), "+2147483648", 2**31),
        (flat("DOUBLE"), "1e3", 1000.0),
        (flat("BIGDECIMAL"), "0.10", Decimal("0.10")),
        (COLOURS, "green", "Green"),
        (Kind("LIST", "STRING"), " a;;b;;", [" a", "", "b"]),
        (Kind("LIST", "STRING"), ["a;b", {"k": 1}], ["a;b", {"k": 1}]),
        (Kind("LIST", "INTEGER"), 5, [5]),
        (Kind("SET", "LONG"), "1;2", [1, 2]),
        (Kind("MAP", "BOOLEAN"), {"a": "true"}, {"a": True}),
        (Kind(), [1], [1]),
    ],
)
def test_conversion(kind, value, expected):
    assert repr(convert(value, kind)) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *((flat("BOOLEAN"), value) for value in ("yes", 1)),
        *((flat("INTEGER"), value) for value in (1.5, " 7", "1_0", 2**31, True)),
        (flat("LONG"), 2**63),
        (flat("DOUBLE"), "1,5"),
        (flat("BIGDECIMAL"), "NaN"),
        (COLOURS, "blue"),
        (Kind("LIST", "INTEGER"), "1;x"),
        (Kind("LIST", "STRING"), {"a": 1}),
        (Kind("MAP", "STRING"), "a=b"),
    ],
)
def test_a_value_that_does_not_convert_is_an_error_by_name(kind, value):
    (error,) = resolve({"ORDER": {"x": value}}, Declaration("x", kind, default="1")).errors
    assert error.startswith("argument 'x': cannot convert '")
    assert error.endswith(f"to {kind}")


@pytest.mark.parametrize("rank", range(len(DECLARED)))
def test_precedence(rank):
    sources = {name: {"declared": name, "other": name} for name in reversed(DECLARED[rank:])}
    found = resolve(sources, Declaration("declared"))
    assert found.declared[0].value == DECLARED[rank]
    assert [each.value for each in found.undeclared] == [next(name for name in UNDECLARED if name in sources)]


def test_an_alias_in_a_higher_source_beats_the_name_in_a_lower():
    sources = {"ORDER": {"second": 2, "first": 1}, "JOB": {"name": 0}}
    found = resolve(sources, Declaration("name", aliases=("first", "second")))
    assert (found.declared[0].value, found.undeclared) == (1, [])


@pytest.mark.parametrize(("source", "expected"), [("ORDER", None), ("LAST_SUCCEEDED_OUTCOME", "")])
def test_empty_text_does_not_fall_through(source, expected):
    found = resolve({source: {"x": ""}, "JOB": {"x": "lower"}}, Declaration("x", flat("STRING")))
    assert found.declared[0].value == expected


def test_required_means_no_value_after_defaulting():
    declarations = [Declaration(name, required=True, default="d" if name == "c" else None) for name in "abc"]
    assert resolve({"ORDER": {"a": ""}}, *declarations).missing == ["a", "b"]


def test_base64_and_references():
    order = {"n": "%{half}%{half}", "half": "base64:NA", "list": ["%{fallback}"]}
    found = resolve({"ORDER": order}, Declaration("n", flat("INTEGER")), Declaration("fallback", default="f"))
    assert [each.value for each in (found.declared[0], *found.undeclared)] == [44, "4", ["f"]]


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ({"a": "%{a}"}, "a -> a"),
        ({"a": "%{b}", "b": "%{a}"}, "a -> b -> a"),
        ({"a": "%{none}"}, "no such argument"),
        ({"a": "base64:!"}, "Base64"),
        ({"a": "enc:abc"}, "not supported"),
        ({f"v{n}": f"%{{v{n + 1}}}" * 9 for n in range(20)} | {"v20": "x"}, "larger than 8 MiB"),
    ],
)
def test_bad_references_are_errors(order, cause):
    assert cause in resolve({"ORDER": order}).errors[0]


def test_a_masked_value_is_hidden_in_each_form_and_in_errors():
    hidden = []
    found = resolve({"ORDER": {"pin": "base64:YWJj"}}, Declaration("pin", flat("LONG"), masked=True), hidden=hidden)
    assert hidden == ["base64:YWJj", "abc"]
    assert found.errors == ["argument 'pin': cannot convert '********' to Long"]
