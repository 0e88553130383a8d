import json
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from stepwell import names, values
from stepwell.flow import units

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)
NAMES = (
    st.one_of(st.binary(min_size=1), st.binary(min_size=240), st.text("aü€😀.", min_size=60).map(str.encode))
    .map(lambda name: name.replace(b"/", b"-").replace(b"\0", b"-")[:255])
    .filter(lambda name: name not in (b".", b".."))
)


@given(VALUES)
@example(2**70)
@example([1e22, -0.0, 2.0**53])
def test_a_value_survives_the_store(value):
    packed = values.pack(values.plain(value))
    assert values.parse(packed) == json.loads(packed) == value
    assert values.pack(values.parse(packed)) == packed


@given(st.integers(-(2**53), 2**53))
def test_a_whole_number_is_never_a_fraction(number):
    assert values.as_text(float(number)) == str(number)


def test_the_deepest_value_that_can_be_set_can_be_read_back():
    value = values.plain(json.loads("[" * 100 + "]" * 100))
    assert values.parse(values.pack({"v": value})) == {"v": value}
    with pytest.raises(ValueError, match="nested"):
        values.plain([value])


@given(st.integers(1, 2**63 - 1), NAMES)
def test_every_name_has_a_short_and_valid_form_on_disk(job_id, name):
    on_disk = names.on_disk(job_id, name)
    assert names.check(on_disk.encode())
    assert int(on_disk.split("_")[1], 36) == job_id


@given(NAMES, st.integers(1, 2**63 - 1))
def test_a_name_that_gives_way_fits_and_keeps_its_extension(name, number):
    other, extension = names.check(names.decorate(name, after=f"-{number}")), os.path.splitext(name)[1]
    assert names.decorate(name) == name
    assert other.endswith(f"-{number}".encode() + extension) or len(extension) > 100


@given(st.integers(0, 999), st.integers(0, 999), st.integers(0, 999), st.sampled_from(["", " "]))
def test_the_parts_of_a_duration_add_up(hours, minutes, seconds, gap):
    assert units.seconds(f"{hours}h{gap}{minutes}{gap}m{gap}{seconds}S") == hours * 3600 + minutes * 60 + seconds


@pytest.mark.parametrize(("text", "size"), [("1GiB", 1 << 30), ("1g", 1 << 30), ("1GB", 10**9), ("0.5 MiB", 1 << 19)])
def test_sizes(text, size):
    assert units.size(text) == size


@pytest.mark.parametrize("text", ["", "-1s", "1,5h", "1h30", "nan", "inf", "1e3", "s", "1y", "99999999d", True, None])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"not a duration|100 years"):
        units.seconds(text)


@given(st.text('[]{}"\\a'), st.sampled_from([100, 101]))
def test_the_host_measures_nesting_whatever_the_texts_hold(text, depth):
    value = text
    for level in range(depth):
        value = [text, value] if level % 2 else {text: value}
    packed = values.encode({text: value})
    if depth == 100:
        values.check_object(packed)
    else:
        with pytest.raises(ValueError, match="nested"):
            values.check_object(packed)
