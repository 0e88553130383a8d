"""`run_time` against a model that looks at every quarter of an hour."""

from datetime import date, datetime, timedelta
from itertools import count, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.plans import read_plan
from stepwell_plugins.jobscheduler.run_time import Holidays, RunTime

QUARTER = 900
DAYS = 12
ONE_DAY = timedelta(1)
FIRST_DAYS = [date(2027, 3, 24), date(2027, 10, 25), date(2028, 2, 22), date(2027, 8, 30), date(2027, 12, 26)]
ZONES = ["Europe/Berlin", "America/Santiago", "UTC"]  # Santiago's clock jumps at midnight
RULES = ["suppress", "ignore_holiday", "next_non_holiday", "previous_non_holiday"]


def parsed(content, zone="Europe/Berlin", attributes=""):
    return RunTime(read_plan(Tag.parse(f"<run_time {attributes}>{content}</run_time>", "test"), Holidays()), zone)


def clock(quarters):
    return f"{quarters // 4:02}:{quarters % 4 * 15:02}"


quarters = st.one_of(st.integers(0, 13), st.integers(0, 95))
periods = st.lists(
    st.tuples(
        st.sampled_from(["single_start", "absolute_repeat", "repeat", "open"]),
        quarters,
        st.integers(1, 96),
        st.integers(1, 30),
        st.sampled_from(RULES),
    ),
    max_size=2,
)
selectors = st.lists(
    st.tuples(
        st.one_of(
            st.tuples(st.just("weekdays"), st.integers(0, 7)),
            st.tuples(st.just("monthdays"), st.integers(24, 31) | st.integers(1, 4)),
            st.tuples(st.just("ultimos"), st.integers(0, 5)),
            st.tuples(st.just("nth"), st.tuples(st.integers(1, 7), st.sampled_from([1, 4, 5, -1, -2]))),
        ),
        periods,
    ),
    max_size=3,
)


def periods_xml(listed):
    def attributes(kind, begin, length, interval):
        if kind == "single_start":
            return f'single_start="{clock(begin)}"'
        repeat = "" if kind == "open" else f'{kind}="{clock(interval)}"'
        return f'begin="{clock(begin)}" end="{clock(min(begin + length, 96))}" {repeat}'

    return "".join(f'<period {attributes(*period)} when_holiday="{rule}"/>' for *period, rule in listed)


def selectors_xml(listed):
    return "".join(
        f'<monthdays><weekday day="{day[0]}" which="{day[1]}">{periods_xml(own)}</weekday></monthdays>'
        if kind == "nth"
        else f'<{kind}><day day="{day}">{periods_xml(own)}</day></{kind}>'
        for (kind, day), own in listed
    )


def is_selected(day, kind, value):
    month = [each for n in range(-31, 32) if (each := day + timedelta(n)).month == day.month]
    if kind == "nth":
        alike = [each for each in month if each.isoweekday() == value[0]]
        return day in (alike[value[1] - 1 :] if value[1] > 0 else alike[value[1] :])[:1]
    return {
        "weekdays": day.isoweekday() % 7 == value % 7,
        "monthdays": day.day == value,
        "ultimos": month[::-1].index(day) == value,
    }[kind]


@settings(max_examples=150)
@given(
    first=st.sampled_from(FIRST_DAYS),
    zone=st.sampled_from(ZONES),
    defaults=periods,
    chosen=selectors,
    in_month=selectors,
    dates=st.lists(st.tuples(st.integers(0, DAYS), periods), max_size=1),
    days_off=st.sets(st.integers(-1, DAYS), max_size=5),
)
def test_starts_and_opening_hours_agree_with_the_model(first, zone, defaults, chosen, in_month, dates, days_off):
    holidays = {first + timedelta(offset) for offset in days_off}
    run_time = parsed(
        periods_xml(defaults)
        + selectors_xml(chosen)
        + (f'<month month="{first.month}">{selectors_xml(in_month)}</month>' if in_month else "")
        + "".join(f'<date date="{first + timedelta(offset)}">{periods_xml(own)}</date>' for offset, own in dates)
        + f"<holidays>{''.join(f'<holiday date={str(day)!r}/>' for day in holidays)}</holidays>",
        zone,
    )
    fallback = defaults or [("open", 0, 96, 0, "suppress")]

    def planned(day):
        if not (chosen or in_month or dates):
            return fallback
        applying = in_month if in_month and day.month == first.month else chosen
        lists = [own for selector, own in applying if is_selected(day, *selector)]
        lists += [own for offset, own in dates if first + timedelta(offset) == day]
        return [period for own in lists for period in own or fallback]

    def landing(day, rule):
        if day not in holidays or rule == "ignore_holiday":
            return day
        step = {"next_non_holiday": ONE_DAY, "previous_non_holiday": -ONE_DAY}.get(rule)
        return step and next(day + n * step for n in count() if day + n * step not in holidays)

    origin = int(datetime.combine(first - ONE_DAY, datetime.min.time(), ZoneInfo("UTC")).timestamp())
    ticks = range(origin, origin + (DAYS + 3) * 86400, QUARTER)
    walls = [datetime.fromtimestamp(tick, ZoneInfo(zone)).replace(tzinfo=None) for tick in ticks]

    def when_the_clock_reaches(day, quarter):
        wanted = datetime.combine(day, datetime.min.time()) + timedelta(seconds=quarter * QUARTER)
        return next(tick for tick, wall in zip(ticks, walls, strict=True) if wall >= wanted)

    starts, open_ticks = set(), set()
    for source in (first + timedelta(offset) for offset in range(-7, DAYS + 7)):
        for kind, begin, length, interval, rule in planned(source):
            if (day := landing(source, rule)) and first <= day < first + timedelta(DAYS):
                opens, closes = (when_the_clock_reaches(day, each) for each in (begin, min(begin + length, 96)))
                window = [opens] if kind == "single_start" else range(opens, closes, QUARTER)
                open_ticks.update(window)
                starts.update(window[::interval] if kind == "absolute_repeat" else window[: kind != "open"])

    since, until = when_the_clock_reaches(first, 0), when_the_clock_reaches(first + timedelta(DAYS), 0)
    moments = sorted(starts)
    assert [run_time.next_after(each) for each in [since - 1, *moments[:-1]][: len(moments)]] == moments
    assert (run_time.next_after(max(starts, default=since - 1)) or until) >= until
    for tick in range(since, max(open_ticks, default=since), 7 * QUARTER):
        assert run_time.opens(tick) == min(each for each in open_ticks if each >= tick)


def starts_of(run_time, since, days):
    zone = ZoneInfo(run_time.timezone)
    start = datetime.fromisoformat(since).replace(tzinfo=zone).timestamp()

    def following(moment):
        while moment := run_time.next_after(moment):
            yield moment

    found = takewhile(lambda each: each < start + days * 86400, following(start))
    return [datetime.fromtimestamp(each, zone).isoformat(timespec="minutes")[5:] for each in found]


@pytest.mark.parametrize(
    ("content", "since", "expected"),
    [
        ('<period single_start="02:30"/>', "2027-03-28", ["03-28T03:00+02:00"]),
        ('<period single_start="02:30"/>', "2027-10-31", ["10-31T02:30+02:00"]),
        ('<at at="2027-05-01 08:15"/>', "2027-05-01", ["05-01T08:15+02:00"]),
        (
            '<period single_start="9:00"/><weekdays><day day="Montag di"/></weekdays>',
            "2027-01-04",
            ["01-04T09:00+01:00"],
        ),
        ('<month month="may"><period single_start="07:00"/></month>', "2027-05-01", ["05-01T07:00+02:00"]),
        ('<month month="may"><period single_start="07:00"/></month>', "2027-06-01", []),
        (
            '<period begin="01:00" end="04:00" absolute_repeat="01:30"/>',
            "2027-10-31",
            ["10-31T01:00+02:00", "10-31T02:30+02:00", "10-31T03:00+01:00"],
        ),
        ('<period single_start="09:00"/><holidays><weekdays><day day="6 7"/></weekdays></holidays>', "2027-01-02", []),
    ],
)
def test_starts_of_one_day(content, since, expected):
    assert starts_of(parsed(content), since, 1) == expected


def test_a_repeat_counts_from_the_end_of_a_run_and_stays_in_its_period():
    run_time = parsed("", "UTC", 'begin="08:00" end="09:00" repeat="600"')
    eight = datetime.fromisoformat("2027-01-04T08:00Z").timestamp()
    assert (run_time.first_start(eight - 1), run_time.first_start(eight + 5)) == (None, eight + 5)
    assert (run_time.repeat_after(eight + 70), run_time.repeat_after(eight + 3000)) == (eight + 670, None)


def test_a_day_ends_at_24_00():
    assert times.local_date_time("2030-12-31 24:00") == datetime(2031, 1, 1)
