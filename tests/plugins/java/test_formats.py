"""Java's regular expressions and time patterns, which two vendors' files hold."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from stepwell_plugins.java import dates, regexes

TIME = datetime(2027, 3, 4, 15, 6, 7, 8000, ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize("posix", [False, True])
@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"\p{Digit}+\.txt\z", "12.txt", "a.txt"),
        (r"[\p{Upper}_]\Q[:a:].\E", "_[:a:].", "a[:a:]."),
        (r"(?<twice>.)\k<twice>", "aa", "ab"),
        (r"[].]+", "].", "a"),
        (r"[^].]", "a", "."),
    ],
)
def test_a_pattern_matches_as_in_java(pattern, matching, other, posix):
    compiled = regexes.compiled(pattern, posix=posix)
    assert compiled.fullmatch(matching)
    assert not compiled.fullmatch(other)


def test_posix_names_classes_in_its_own_way_and_does_not_nest_them():
    assert regexes.compiled("[[:xdigit:][:blank:]]+[[]", posix=True).fullmatch("aF 0[")
    with pytest.raises(ValueError, match=r"no class \[:digits:\]"):
        regexes.compiled("[[:digits:]]", posix=True)


@pytest.mark.parametrize(("pattern", "posix"), [("[a[b]]", False), ("[a-z&&[^b]]", False), ("[a-z&&[^b]]", True)])
def test_what_python_would_read_in_another_way_is_refused(pattern, posix):
    with pytest.raises(ValueError, match="nests or intersects"):
        regexes.compiled(pattern, posix=posix)


def test_the_two_classes_for_times_differ_in_fractions_and_weeks():
    common = "yy-MMM-d EEE DDD hh:mm a 'o''clock'"
    for letters in (dates.DATE_TIME_FORMATTER, dates.SIMPLE_DATE_FORMAT):
        assert dates.formatted(TIME, common, letters) == "27-Mar-4 Thu 063 03:06 PM o'clock"
    assert dates.formatted(TIME, "S SSS XXX") == "0 008 +01:00"
    assert dates.formatted(TIME, "S SSS ww", dates.SIMPLE_DATE_FORMAT) == "8 008 09"
    with pytest.raises(ValueError, match="the letter w"):
        dates.formatted(TIME, "ww")
