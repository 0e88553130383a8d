"""Whatever a file holds, it is read or refused: never a traceback.

For a longer search with new examples: STEPWELL_EXAMPLES=5000 pytest tests/inputs/test_damage.py --timeout=0
"""

import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inputs.formats import ARCHIVES, FORMATS, PRINT_FILES, Refused
from inputs.mutations import PIECES, mutations_of, tokens
from print_files import PACKET
from stepwell.errors import ConfigurationError, ScriptError
from stepwell.flow.document import Document
from stepwell.metadata.dataset import Dataset
from stepwell.variables import calculation, syntax
from stepwell_plugins.js7.expressions import parsing
from stepwell_plugins.js7.expressions.evaluation import Expression, Scope

EXAMPLES = int(os.environ.get("STEPWELL_EXAMPLES", 0))
searching = settings(max_examples=EXAMPLES or 25, derandomize=not EXAMPLES)
RANDOM = st.randoms(use_true_random=True)  # seeded by Hypothesis, which would favour the first place in the file
EVERY = FORMATS | ARCHIVES | PRINT_FILES


@pytest.mark.parametrize("kind", EVERY)
@searching
@given(RANDOM)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, kind, random):
    form = EVERY[kind]
    content = random.choice(mutations_of(form))(form.clean, random)
    try:
        form.result(tmp_path_factory.getbasetemp() / kind / "project", content)
    except Refused as refusal:
        assert re.match(r"(?s)line \d+|.+?: ", str(refusal)), "it names no place"  # noqa: PT017


EXPRESSION = """if [1, {a: 2.5}](1).a * -3 / 2 >= min(1, 2) && !("a$(1)" matches '\\p{Alpha}+' ? true) then
    substring(replaceAll('abc', '(?<x>b)', '${x}$1'), 1, 2) ++ toNumber('1e3') else env('A', default='x') in ['x']"""
VARIABLES = """a [Job.Name:Case='upper'] [[ [Switch.Calculation:Expression="ROUND([Job.Size] / 2, 1) - 3 % 2"]"""


@settings(searching, max_examples=EXAMPLES or 300)
@given(RANDOM)
def test_an_expression_has_a_value_or_is_refused(random):
    try:
        expression = Expression(parsing.parse(tokens(EXPRESSION, random).decode()), "w:1")
    except ValueError:
        return
    with suppress(ScriptError):
        assert json.dumps(expression.value(Scope({})), allow_nan=False)


@settings(searching, max_examples=EXAMPLES or 300)
@given(RANDOM)
def test_text_with_variables_is_split_or_refused(random):
    text = tokens(VARIABLES, random).decode()
    with suppress(syntax.VariableError):
        for part in syntax.split(text):
            assert (part if isinstance(part, str) else part.source) in text
            if not isinstance(part, str) and "Expression" in part.arguments:
                value = calculation.compile_expression(part.arguments["Expression"], lambda _: lambda _: "7")(None)
                assert isinstance(value, float | None)


@settings(searching, max_examples=EXAMPLES or 200)
@given(RANDOM)
def test_an_xmp_path_has_a_value_or_is_refused(project, random):
    path = tokens(
        random.choice(["dc:title[?xml:lang='de-DE']", "dc:subject[last()]/@xml:lang", "shop:order/*[1]"]), random
    )
    with suppress(ValueError):
        assert isinstance(Dataset(str(project.write("a.xmp", PACKET)), "XMP").get_string(path.decode()), str | None)


TEXT = st.text(st.characters(categories=["L", "N", "P", "S"], include_characters=" \n\t"), max_size=20)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@searching
@given(JSON)
def test_json_is_yaml(project, value):
    assert Document(project.write("any.yaml", json.dumps(value, ensure_ascii=False).encode())).data == value


@settings(searching, max_examples=EXAMPLES or 200)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_yaml_is_read_or_refused(project, text):
    with suppress(ConfigurationError):
        assert Document(project.write("any.yaml", text.encode())).place(()).line >= 1
