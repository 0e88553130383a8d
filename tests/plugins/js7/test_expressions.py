from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.errors import ScriptError
from stepwell_plugins.js7.expressions import parsing
from stepwell_plugins.js7.expressions.evaluation import Expression, Scope

VARIABLES = {"n": 7, "text": "7", "odd name": "x", "list": [1, "b"], "map": {"a": {"b": 2.5}}, "yes": True}


class Fixed(Scope):
    def variable(self, name, label, job):
        if label or job:
            return f"{name} of {label or ''}/{job or ''}"
        return VARIABLES[name] if name in VARIABLES else super().variable(name, label, job)

    def symbol(self, name):
        return name

    def resource(self, name):
        return {"key": name}

    def now(self):
        return datetime(2027, 3, 1, 9, 5, 7, 42_000, ZoneInfo("Europe/Berlin"))


def value_of(text):
    return Expression(parsing.parse(text), "w.json:3").value(Fixed({"HOME": "/home"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 - -4", 11),
        ("0.1 + 0.2 == 0.3", True),
        ("7 / 2", 3.5),
        ("10 - 2 - 3", 5),
        ("1.50 ++ ''", "1.50"),
        (r"'a\n$n'", r"a\n$n"),
        (r'"\\ \" \t\r\n \$n"', '\\ " \t\r\n $n'),
        ('" $n $text ${map.a.b} $($n + 1) $("<$yes>") // x"', " 7 7 2.5 8 <true> // x"),
        ('"$n"', "7"),
        ('""', ""),
        ("$`odd name` ++ ${n}", "x7"),
        ("[1, 'b'] == $list", True),
        ("{a: 1, `b c`: [true]}", {"a": 1, "b c": [True]}),
        ("$list(1) ++ $map.a.b", "b2.5"),
        ("[1] ++ [2]", [1, 2]),
        ("$text == 7", False),
        ("true == 1", False),
        ("[true] != [1]", True),
        ("'10' < '9' && 9 < 10", True),
        ("!$yes || $n >= 7 && $n <= 7", True),
        ("false && $unknown", False),
        ("true || $unknown", True),
        ("$n in [1, 7]", True),
        ("false || true in [true]", True),
        ("'ab' matches 'a'", False),
        (r"'A1.x' matches '\p{Upper}\d\Q.\E(?<end>x)'", True),
        ("if $n > 9 then 'a' else if $n > 5 then 'b' else 'c'", "b"),
        ("$unknown ? 'fallback'", "fallback"),
        ("$unknown ? missing ? -1", -1),
        ("$unknown?", None),
        ("$unknown? == missing", True),
        ("error('no') ? 2", 2),
        ("missing + 1", None),
        ("toNumber($text) + $text.toNumber + toNumber(true)", 15),
        ("toBoolean('true') && !0.toBoolean", True),
        ('stripMargin("a\\n   |b")', "a\nb"),
        ("$list.mkString", "1b"),
        ("replaceAll('a-b-c', '(\\w)-', '$1\\$')", "a$b$c"),
        ("match('R-12.xml', 'R-(?<n>\\d+).*', '${n}0 $10')", "120 120"),
        ("substring('hello', 1, 3) ++ substring('hello', 4)", "elo"),
        ("min(2, 3) + max(2, 3)", 5),
        ("env('HOME') ++ env('NONE', default='!')", "/home!"),
        ("variable('none', default=5)", "5"),
        ("variable(key='n')", 7),
        ("variable('v', label=first) ++ variable('v', job=`a job`)", "v of first/v of /a job"),
        ("argument('none', default=true)", "true"),
        ("JobResource:db:key ++ jobResourceVariable('x', 'key') ++ jobResourceVariables('y').key", "dbxy"),
        ("tryCount ++ orderId", "tryCountorderId"),
        (
            """now(format="yyyy-MM-dd'T'HH:mm:ss.SSSXXX EEE MMM yy h a Z")""",
            "2027-03-01T09:05:07.042+01:00 Mon Mar 27 9 AM +0100",
        ),
        ("now(format='HH X', timezone='UTC')", "08 Z"),
        ("scheduledOrEmpty(format='yyyy')", ""),
        ("1 /* one */ + 1 // two", 2),
    ],
)
def test_value(text, expected):
    result = value_of(text)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("$unknown", "no variable 'unknown'"),
        ("$text < 2", r"expected a number, not text \('7'\); toNumber"),
        ("$text + 1", "expected a number"),
        ("1 && true", "expected a Boolean"),
        ("1 / 0", "division by zero"),
        ("toNumber(' 1')", "not a number"),
        ("toNumber('1e999999999')", "no such number"),
        ("toBoolean('yes')", "expected a Boolean"),
        ("$list(2)", "index 2"),
        ("$map.z", "no 'z'"),
        ("match('a', 'b', '')", "does not match"),
        ("replaceAll('a', 'a', '$1')", "names a group"),
        ("substring('a', 0, 2)", "index 2"),
        ("env('NONE')", "NONE is not set"),
        ("now('yyyy', 'Mars/Base')", "no time zone"),
        ("error('on purpose')", "on purpose"),
    ],
)
def test_failure_names_the_place_and_the_cause(text, cause):
    with pytest.raises(ScriptError, match=rf"^w\.json:3: .*{cause}"):
        value_of(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("returnCode > 0", r"written \$returnCode"),
        ("$a >", "ends too early"),
        ("$a = 1", "cannot go on with '= 1'"),
        (r'"\d"', "cannot go on"),
        ("toNumbr('1')", "did you mean 'toNumber'"),
        ("min(1)", r"min takes \(a, b\)"),
        ("min(1, 2, 3)", "min takes"),
        ("'a' matches '[a-z&&[^b]]'", "not supported"),
        ("'a' matches '('", "is wrong"),
        ("now(format='ww')", "letter w"),
        ("[" * 5000 + "]" * 5000, "nested more than 100"),
    ],
    ids=lambda text: text[:20],
)
def test_refused_when_parsed(text, cause):
    with pytest.raises(ValueError, match=cause):
        parsing.parse(text)


def test_a_predicate_must_be_boolean():
    with pytest.raises(ScriptError, match="gives text"):
        Expression(parsing.parse("'true'"), "w").holds(Fixed({}))


@given(st.text())
def test_any_text_survives_quoting(text):
    quoted = text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$")
    assert value_of(f'"{quoted}"') == text
