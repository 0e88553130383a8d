import pytest
from hypothesis import given
from hypothesis import strategies as st

from project import messages
from stepwell_plugins.switch.language import review
from stepwell_plugins.switch.language.parser import parse
from stepwell_plugins.switch.language.tokens import LegacySyntaxError
from stepwell_plugins.switch.language.translator import mend_pattern, translate_evaluated, translate_script

PRELUDE = """
var early = new Square(3).area();
var shadowed = "global";
class Shape {
    static var made = 0;
    var _name = "shape", _sides : Number;
    function Shape(name) { _name = name; made++; }
    function name() { return _name; }
    function describe() { return name() + " of " + area(); }
    function area() { return 0; }
    static function twice(x : Number) : Number { return 2 * x; }
}
final class Square extends Shape {
    private var side
    function Square(area) { Shape("square"); side = area; }
    function area() { return side * side; }
    function grown() { return new Square(twice(side)); }
    function toString() { return "[" + this.describe() + "]"; }
}
"""

CASES = {
    "['a'.constructor == String, /a/.constructor == RegExp, new Date().constructor == Date]": "true,true,true",
    "var d = new Date(Date.UTC(2025, 3, 2)); d.setUTCMonth(d.getUTCMonth() + 8); return [d.toJSON(), d.getUTCDay()];": (
        "2025-11-02T00:00:00.000Z,7"
    ),
    "var r = /a/; r.search('A'); r.ignoreCase = true; r.global = true; return r.search('A') + 'aA'.replace(r, 'b');": (
        "0bb"
    ),
    "job.setUserName(null); job.setJobState(undefined); return job.getUserName() + job.getJobState();": "",
    "[File.isDir(job.createPathWithName('d', 1)), job.createDataset(null) === null]": "true,true",
    "var v = '[Email.Subject]'; return job.getVariableAsString(v);": "throws the group Email is not supported",
    # Syntax
    "function f(a : String, b : Some.Type) : Number { return a + b; } return f(1, 2);": "3",
    "var o = {a : 1, b : true ? 2 : 3}; var t = 'x : Y'; return o.a + o.b + t;": "3x : Y",
    "var n : Number, t : String, b : Boolean, a : Array, j : Job; return [n, t, b, a.length, typeof j];": (
        "0,,false,0,undefined"
    ),
    "var r = ''; for (var k : String in {a: 1}) r += k; return r;": "a",
    "var String a = [1, 2]; return a.length;": "2",
    "var x = 'a' + 'b' 'c'; var y = 1 var z = 2 return x + y + z;": "ab12",
    "const c = 1; const c = 2; return c;": "2",
    "var r = 0; function () { r = 5; }(); return r;": "5",
    "[/^[z-a]$/.test('m'), new RegExp('[9-0]').test('5'), /[a\\-9]/.test('b')]": "true,true,false",
    "var a = 8, g = 2; return a /2/ g + '/'.length + (/[/]/.test('/') ? 1 : 0);": "4",
    "['a' is String, 1 is String, [] is Array, new Square(1) is Shape]": "true,false,true,true",
    "var n = 0; outer: for (;;) { do { if (++n > 2) break outer; continue outer } while (0) } return n;": "3",
    "switch (2) { case 1: return 'a'; case 2: var v = 'b'; default: v += 'c' } return v;": "bc",
    "'use strict'; undeclared = 1; return undeclared;": "1",
    "let sum = 0; for (const x of [1, 2]) sum += x; return [3].map(x => `${x + sum}`);": "6",
    "var a = 1, b = 1\na\n++\nb\nreturn a + '' + b + (- -a) + (a+ +b);": "1213",
    # Classes
    "early": "9",
    "new Square(2).describe()": "square of 4",
    "new Square(2).grown()": "[square of 16]",
    "var a = new Square(1), b = new Square(5); return a.area() + b.area();": "26",
    "var before = Shape.made; new Square(1); return Shape.made - before + Shape.twice(2);": "5",
    "var r = []; for (var k in new Square(1)) r.push(k); return r;": "_name,_sides,side",
    # Scopes
    "var x = 1; if (true) { var x = x + 1; x++; } return x;": "1",
    "var n = 0; for (var i = 0; i < 3; i++) { for (var i = 0; i < 2; i++) n++; } return n;": "6",
    "if (true) { var shadowed = 'local'; } return shadowed;": "global",
    "var r = []; for (var i = 0; i < 2; i++) { var x; if (!i) x = 1; r.push(typeof x); } return r;": "number,undefined",
    "try { throw 'a'; } catch (e) { var e = 'b'; return e; }": "b",
    # eval
    "var local = 4; return eval('function f(x : Number) { return x * local; } f(2)');": "8",
    "var x = 1; eval('var x = 2; function hidden() {} exported = x'); return x + typeof hidden + exported;": (
        "1undefined2"
    ),
    "eval('Made = function () { return new K(); }; class K { var v = 7; }'); return Made().v;": "7",
    "eval('{\"a\": [1, 2]}').a[1] + eval(5) + eval('eval(\"var n : Number; n\")')": "7",
    "eval('1;\\r\\nvar = ')": "throws line 2 of the text given to eval",
    # Operators and numbers
    "['1.0' == 1, 1 == '1.0', '1' == 1, '' == 0, '2' != 2, null == undefined]": "false,true,true,false,false,true",
    "var t = 'x'; t += 0.1 + 0.2; return [t, '' + (0.1 + 0.2), String(0.1 + 0.7), (0.1 + 0.2).toString()];": (
        "x0.3,0.3,0.7999999999999999,0.3"
    ),
    "[0.1 + 0.2 > 0.3, 1 + 2 + 'a' + 3, 5 - 1 + 'a', (255).toString(16), String()]": "true,3a3,4a,ff,",
    "var a = [0, 0], i = 0; a[i++] += 5; return a + ' ' + i;": "5,0 1",
    "[parseInt('010'), parseInt('010', 10), parseInt('09'), parseInt('0x10'), parseInt('12px')]": "8,10,9,16,12",
    "var r = []; for (k in {b: 1, 10: 1, 2: 1, a: 1}) r.push(k); return r;": "10,2,a,b",
    # Dates
    "var d = new Date(2025, 1, 31, 8, 5); return [d, d.getMonth(), d.getYear()];": "2025-01-31T08:05:00,1,2025",
    "[new Date(2025, 6, 1).getDay(), new Date(2025, 6, 2).getDay()]": "7,1",
    "var d = new Date(2025, 1, 15); d.setMonth(12); d.setYear(2030); return d;": "2030-12-15T00:00:00",
    "Date.parse('2025-07-01') == new Date(2025, 7, 1).getTime()": "true",
    "new Date(Date.parse('2025-07-01T10:00:00Z')) + ' ' + new Date('2025-02-03')": (
        "2025-07-01T12:00:00 2025-02-03T00:00:00"
    ),
    "Date.parse('July 1, 2025')": "throws is not a date",
    "JSON.stringify(new Date(2025, 1, 1)) + (new Date() instanceof Date)": '"2024-12-31T23:00:00.000Z"true',
    # Strings
    "[typeof 'a1'.match(/(\\d)/), typeof 'a'.match(/\\d/), typeof 'a1'.match(/\\d/g), '1a2'.match(/\\d/g)]": (
        "string,undefined,string,1,2"
    ),
    "['a.b'.search('.'), 'abab'.search('a', 1), 'ab1'.indexOf(/\\d/), 'abab'.findRev('a'), 'A'.find('a', 0, false)]": (
        "1,2,2,2,0"
    ),
    "['a'.replace('a', '$&$1'), 'ab'.replace(/(a)(b)/g, '\\\\2\\\\1$1'), 'ab'.replace(/(a)/, '\\\\1')]": (
        "$&$1,ba$1,\\1b"
    ),
    "'a/b/c'.replace(/\\//g, '\\\\') + 'aa'.replace('a', 1)": "a\\b\\c1a",
    "['a,b;c'.split(/(,|;)/g), 'a  b'.split(/ /).length, 'a,b'.split(',', 1)]": "a,b,c,3,a",
    "['abc'.substring(2, 1), 'abc'.substring(1), 'abc'.left(2), 'abc'.right(2), 'abc'.right(0), 'abc'.right(9)]": (
        ",bc,ab,bc,,abc"
    ),
    "['abcd'.mid(1, 2), 'abcd'.mid(2), 'aB'.upper(), 'aB'.lower(), ''.isEmpty()]": "bc,cd,AB,ab,true",
    "'%2 %1 %1 %10'.arg('a').arg(5, 3) + '|%1|'.arg('x', -2)": "  5 a a %10|x |",
    "['%1'.argInt(255, 0, 16), '%1'.argDec(1.005, 0, 'f', 1), '%1'.argDec(1500, 0, 'e', 1)]": "ff,1.0,1.5e+03",
    # Regular expressions
    "var r = /(\\d+)-(x)?/; return [r.search('a12-'), r.cap(1), r.cap(2), r.pos(1), r.matchedLength];": "1,12,,1,3",
    "var r = /(a)|ab/; return [r.exactMatch('ab'), r.exactMatch('abc'), r.cap(0), r.matchedLength];": "true,false,,-1",
    "var r = /(\\w)(\\d)/g; r.search('a1 b2', 2); return [r.capturedTexts, r.searchRev('a1 b2 ')];": "b2,b,2,3",
    "var r = /(\\d)x/; '7x'.match(r); return [r.cap(1), r.valid, r.empty, new RegExp('').empty];": "7,true,false,true",
    # Names
    "[typeof process, typeof require, new Map().get('p')]": "undefined,undefined,",
    "var m = new Map(); m.put('p', 'urn:p'); return m.get('p');": "urn:p",
    "eval('new DataSource()')": "throws ODBC",
}


@pytest.fixture(scope="module")
def results(results_of):
    return results_of(CASES, prelude=PRELUDE)


@pytest.mark.parametrize("piece", CASES)
def test_result(results, agrees, piece):
    agrees(results[piece], CASES[piece])


def test_other_scripts_keep_standard_javascript(project):
    project.write("legacy.js", "function jobArrived(s, job) { job.sendToSingle(job.getPath()); }")
    project.write(
        "native.js",
        """
        // This was once function jobArrived(s : Switch, job : Job).
        function run(job) { job.set("r", [new Date(2025, 1, 1).getMonth(), "a1".match(/\\d/).index, typeof "".left]); }
        """,
    )
    project.write("flow.yaml", "elements:\n  a: {script: legacy.js, to: b}\n  b: {script: native.js}")
    project.cli("submit", ".")
    assert [job["variables"] for job in project.run()] == [{"r": [1, 1, "undefined"]}]


TOKENS = (
    "class A extends B { static var n : Number = 1 , m ; function A ( a : T ) : T { } } "
    "function f ( x : T ) { var a : T = 1 , b : T ; const c = a + b + 1 - 2 == 3 ; if ( a ) { var a = eval ( b ) ; } "
    "for ( var k : T in a ) a . b += k ; for ( var i = 0 ; i < 2 ; i += 1 ) ; function ( ) { } ( ) ; }"
)


@given(st.lists(st.sampled_from([" ", "\n", "\n\n", " /* \n */ ", " // x\n"]), min_size=120, max_size=120))
def test_what_follows_stays_on_its_line(gaps):
    source = "".join(token + gap for token, gap in zip(TOKENS.split(), gaps * 2, strict=False)) + "marker();"
    assert translate_evaluated(source).partition("marker")[0].count("\n") == source.count("\n")


@given(st.lists(st.sampled_from([*TOKENS.split(), "/", "'", "`", "${", "=>", "[", "]", "?", "try", "new"])))
def test_any_text_translates_or_is_refused(tokens):
    try:
        tree = parse(" ".join(tokens))
    except LegacySyntaxError as error:
        assert error.line == 1  # noqa: PT017
    else:
        assert translate_script(tree).startswith("__switch")
        assert all(line == 1 for line, _ in review.doubts(tree))


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("a();\nb(1 2);", 2, "expected ',' or ')', but found '2'"),
        ("\nvar t = 'open;\n", 2, "this string is not closed"),
        ("\n/* open", 2, "this comment is not closed"),
        ("function f() {\n if (a) {\n}", 1, "is not closed"),
        ("\n\npackage p { }", 3, "`package` is not supported"),
        ("import a.b;", 1, "`import` is not supported"),
        ("class A {\n m() {} }", 2, "expected `var` or `function`"),
        ("x = " + "(" * 5000, 1, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_syntax_error(source, line, cause):
    with pytest.raises(LegacySyntaxError) as caught:
        parse(source)
    assert caught.value.line == line
    assert cause in caught.value.cause


def test_long_chains_are_not_nesting(results_of):
    pieces = [
        f"({' + '.join(['`a`'] * 3000)}).length",
        "var x = 299; " + " else ".join(f"if (x == {n}) return {n};" for n in range(300)),
    ]
    assert list(results_of(pieces).values()) == ["3000", "299"]


def test_only_reversed_ranges_are_turned():
    assert mend_pattern(r"z-a[z-a][^9-0a-z][\w-.][\x7f-\x20]\[z-a]") == r"z-a[a-z][^0-9a-z][\w-.][\x20-\x7f]\[z-a]"


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("missing();", "s.js:6: ReferenceError: missing is not defined"),
        ("throw 'no paper';", "s.js:6: Error: no paper"),
        ("File.read(job.getPath() + 'x');", "s.js:6: "),
        ("eval('var a : T = 1;\\n\\nmissing();');", "s.js:6: ReferenceError: missing is not defined (line 3 of the"),
        ("new K().fail();", "s.js:10: "),
        ("var = 1;", "s.js:6: expected a name, but found '='"),
    ],
)
def test_an_error_names_the_line(project, statement, error):
    source = f"/* one\r\ntwo */\r\nfunction jobArrived( s : Switch,\r\njob : Job )\r\n{{\r\n{statement}\r\n}}\r\n"
    project.write("s.js", f"\ufeff{source}class K {{\r\nfunction fail() {{\r\nnull.x;\r\n}} }}".encode())
    result = project.attempt("s.js", "--file", project.write("a.txt", "a"))
    assert result["outcome"] == "failed"
    assert result["error"].startswith(error), messages(result)
    assert ("given to eval" in result["error"]) == ("eval" in statement)


@pytest.mark.parametrize(
    ("source", "line", "doubt"),
    [
        ("function f() {\nif (a) { var r = 1; }\nreturn r; }", 3, "`r` is used outside the block"),
        ("var x = 1;\nfunction f() {\ng(x);\nvar x = 2; }", 3, "above its declaration in line 4"),
        ("\ntry { v = o.member; s.log(1, v); } catch (e) { v = 0; }", 2, "reading a missing member throws"),
        ("var t = 'a'\n + 'b' 'c';", 2, "is an operator missing"),
        ("function f(s : Switch) {\ns.getPropertyValu('a'); }", 2, "did you mean 'getPropertyValue'"),
        ("function f(job : Job) { job.getClientConnection(); }", 1, "Job.getClientConnection is not supported"),
        ("function f(c : Connection) { c.getFolderName(c.getByteCount()); }", 1, "Connection.getByteCount is not"),
    ],
)
def test_doubt(source, line, doubt):
    ((found_line, found),) = review.doubts(parse(source))
    assert found_line == line
    assert doubt in found


def test_plain_code_raises_no_doubt():
    source = """
        var i = 0
        function f(s : Switch, job : Job) {
            for (var i = 0; i < 2; i++) { var a = i; g(function () { return a + later; }); }
            if (i) { var a = 1; } else { var a = 2; }
            var later = 1;
            try { File.remove(o.path); } catch (e) { s.log(3, e); job.fail(e); }
        }"""
    assert review.doubts(parse(source)) == []


def test_a_variable_group_that_we_lack_is_refused():
    source = """job.getVariableAsString('[Job.Name]'); job.getVariableAsDate(); s.log(1, "[Email.Subject]");
        var n = 1 + job.getVariableAsNumber('[Database.Integer:SQL="x"]', s);"""
    assert review.refusals(parse(source)) == [(2, "the variable group Database is not supported")]
