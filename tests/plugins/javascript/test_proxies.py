from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from stepwell.errors import ScriptError
from stepwell.protocol import Source
from stepwell_plugins.javascript.context import Context


class Box:
    LIMIT = 3

    def __init__(self, content="nothing"):
        self.content = content
        self._hidden = 1

    def echo(self, value="default"):
        return value

    def refuse(self):
        raise ValueError("not today")

    @staticmethod
    def moment():
        return datetime(2027, 1, 2, tzinfo=UTC)

    def __str__(self):
        return f"a box of {self.content}"

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return ["x", "y"][index]


@pytest.fixture
def context():
    context = Context(SimpleNamespace(log=print, clock_shift=0.0, setup=SimpleNamespace(memory=1 << 30)), "s.js")
    context.expose({"Box": Box})
    return context


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("new Box('tea').content", "tea"),
        ("var b = new Box(); b.content = [1, {a: null}]; b.content", [1, {"a": None}]),
        ("new Box().echo(undefined)", "default"),
        ("var b = new Box(); b.echo(b) === b", True),
        ("String(new Box().echo(-Infinity)) + new Box().echo(NaN)", "-InfinityNaN"),
        ("new Box().echo(Box.moment()).toISOString()", "2027-01-02T00:00:00.000Z"),
        ("'' + new Box('tea') + Box.LIMIT", "a box of tea3"),
        ("[typeof Box, typeof new Box(), typeof new Box().missing]", ["function", "object", "undefined"]),
        ("typeof new Box()._hidden", "undefined"),
        ("[new Box() instanceof Box, {} instanceof Box]", [True, False]),
        ("var b = new Box(); [b.length, b[1], b[2] === undefined, [...b]]", [2, "y", True, ["x", "y"]]),
        ("with (new Box('tea')) content", "tea"),
    ],
)
def test_python_objects_in_javascript(context, code, wanted):
    assert context.evaluate(code) == wanted


def test_python_error_names_the_scripts_line(context):
    with pytest.raises(ScriptError, match=r"s\.js:2: Error: not today"):
        context.load(Source("s.js", "var box = new Box();\nbox.refuse();"))


def test_objects_that_a_script_drops_are_released(context):
    alive = set()

    class Counted(Box):
        def __init__(self):
            alive.add(id(self))

        def __del__(self):
            alive.discard(id(self))

    context.expose({"Counted": Counted})
    context.expose({"count": lambda: len(alive)})
    assert context.call("() => { for (var i = 0; i < 5000; i++) new Counted().echo(1); return count(); }") < 1000
    context.call("() => { for (const end = Date.now() + 150; Date.now() < end; ); }")
    assert not alive


def test_objects_that_a_script_keeps_last(context):
    context.call("() => { globalThis.echo = new Box().echo; globalThis.all = [...Array(3000)].map(() => new Box(1)); }")
    assert context.call("() => [echo('still'), all.reduce((sum, box) => sum + box.content, 0)]") == ["still", 3000]
