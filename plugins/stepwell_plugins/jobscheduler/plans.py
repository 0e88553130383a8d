"""Reads the content of a `run_time` or a `schedule`."""

from collections.abc import Callable, Iterable
from datetime import date, datetime, time

from msgspec.structs import replace

from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.markup import Tag, number, one_of
from stepwell_plugins.jobscheduler.run_time import Days, Holidays, Period, Plan

_WEEKDAYS = (
    *("monday mon montag mo", "tuesday tue dienstag di tu", "wednesday wed mittwoch mi we"),
    *("thursday thu donnerstag do th", "friday fri freitag fr", "saturday sat samstag sonnabend sa"),
    "sunday sun sonntag so su 0",
)
_MONTHS = "january february march april may june july august september october november december"
_MOST_PERIODS = 2000
_SELECTORS = ("weekdays", "monthdays", "ultimos")
_WHEN_HOLIDAY = one_of("suppress", "ignore_holiday", "next_non_holiday", "previous_non_holiday")

type Include = Callable[[Tag], Iterable[Tag]]  # the children of a `holidays`, with its includes written out


def read_plan(tag: Tag, inherited: Holidays, children_of: Include = iter) -> Plan:
    default = _period(tag, Period())
    periods = _periods(tag, default, [default])
    plan = Plan(once=tag.flag("once"))
    if tag.all(*_SELECTORS, "at", "date", "month"):
        plan.days = _days(tag, default, periods)
    else:
        plan.days = _every_day(periods)
    for each in tag.all("date"):
        plan.dates.setdefault(each.require("date", _date), []).extend(_periods(each, default, periods))
    has_selectors = bool(tag.all(*_SELECTORS))
    for each in tag.all("at"):
        if each.get("at") == "now":
            plan.once = True
            plan.days = plan.days if has_selectors else _every_day([Period()])
            continue
        moment = each.require("at", times.local_date_time)
        start = (moment - datetime.combine(moment, time())).total_seconds()
        plan.dates.setdefault(moment.date(), []).append(Period(start, start, is_single_start=True, let_run=True))
    for each in tag.all("month"):
        own = _periods(each, default, periods)
        for month in each.require("month", _listed(_month)):
            if month in plan.months:
                each.fail(f"SCHEDULER-443 {_MONTHS.split()[month - 1]} is named twice")
            plan.months[month] = _days(each, default, own) if each.all(*_SELECTORS) else _every_day(own)
    listed = tag.all("holidays")
    plan.holidays = Holidays() if listed else Holidays(set(inherited.dates), set(inherited.weekdays))
    add_holidays(plan.holidays, [*(child for each in listed[-1:] for child in children_of(each)), *tag.all("holiday")])
    return plan


def add_holidays(holidays: Holidays, tags: Iterable[Tag]) -> None:
    for tag in tags:
        if tag.name == "holiday":
            holidays.dates.add(tag.require("date", _date))
        elif tag.name == "weekdays":
            holidays.weekdays.update(day for each in tag for day in each.require("day", _listed(_weekday)))
        else:
            tag.fail(f"<{tag.name}> is not supported here")


def _every_day(periods: list[Period]) -> Days:
    return Days(dict.fromkeys(range(1, 8), periods))


def _days(tag: Tag, default: Period, otherwise: list[Period]) -> Days:
    days = Days()
    kinds: dict[str, tuple[dict[int, list[Period]], Callable[[str], int]]] = {
        "weekdays": (days.weekdays, _weekday),
        "monthdays": (days.monthdays, number(1, 31)),
        "ultimos": (days.ultimos, number(0, 30)),
    }
    for selector in tag.all(*_SELECTORS):
        chosen, convert = kinds[selector.name]
        for each in selector:
            periods = _periods(each, default, otherwise)
            if each.name == "weekday":
                which = each.require("which", number(-5, 5)) or each.fail('which="0": count from 1, or back from -1')
                days.nth_weekdays += ((day, which, periods) for day in each.require("day", _listed(_weekday)))
            else:
                for day in each.require("day", _listed(convert)):
                    chosen.setdefault(day, []).extend(periods)
    return days


def _periods(tag: Tag, default: Period, otherwise: list[Period]) -> list[Period]:
    if len(own := tag.all("period")) > _MOST_PERIODS:  # every day that has none of its own gets them all
        tag.fail(f"<{tag.name}> may have {_MOST_PERIODS:,} periods at most")
    return [_period(each, default) for each in own] or otherwise


def _period(tag: Tag, default: Period) -> Period:
    period = replace(
        default,
        let_run=tag.flag("let_run", default.let_run),
        when_holiday=tag.read("when_holiday", _WHEN_HOLIDAY) or default.when_holiday,
    )
    if (start := tag.read("single_start", times.time_of_day)) is not None:
        return Period(start, start, is_single_start=True, let_run=True, when_holiday=period.when_holiday)
    begin, end = tag.read("begin", times.time_of_day) or 0, tag.read("end", times.time_of_day)
    if end is not None and begin > end:
        tag.fail("SCHEDULER-104 a period cannot cross midnight; write two")
    repeat, absolute = tag.read("repeat", times.duration), tag.read("absolute_repeat", times.duration)
    if absolute == 0:
        tag.fail("SCHEDULER-441 absolute_repeat cannot be 0")
    absolute = absolute or default.absolute_repeat
    repeat = None if absolute else default.repeat if repeat is None else repeat or None
    return replace(
        period,
        begin=begin,
        end=times.DAY if end is None else end,
        is_single_start=False,
        repeat=repeat,
        absolute_repeat=absolute,
    )


def _listed(convert: Callable[[str], int]) -> Callable[[str], list[int]]:
    return lambda text: [convert(word) for word in text.lower().split()]


def _weekday(word: str) -> int:
    for day, names in enumerate(_WEEKDAYS, 1):
        if word in (str(day), *names.split()):
            return day
    raise ValueError(f"'{word}' is not a day of the week")


def _month(word: str) -> int:
    for month, name in enumerate(_MONTHS.split(), 1):
        if word in (name, str(month), f"{month:02}"):
            return month
    raise ValueError(f"'{word}' is not a month")


def _date(text: str) -> date:
    if (moment := times.local_date_time(text)).time() != time():
        raise ValueError("expected yyyy-mm-dd, with no time")
    return moment.date()
