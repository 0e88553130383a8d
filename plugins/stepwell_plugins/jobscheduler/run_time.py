"""When a `run_time` starts something, and when it is open."""

import math
from calendar import monthrange
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct, field

from stepwell_plugins.jobscheduler.times import DAY, instant

_DAYS_AHEAD = 20 * 366
_LONGEST_SHIFT = 20
_SINGLE_START_WINDOW = 60  # for which an order job takes orders


class Period(Struct, frozen=True):
    """Times are seconds on the day's wall clock."""

    begin: float = 0
    end: float = DAY
    is_single_start: bool = False
    repeat: float | None = None
    absolute_repeat: float | None = None
    let_run: bool = False
    when_holiday: str = "suppress"


class Days(Struct):
    """A day has the periods of every selector that names it."""

    weekdays: dict[int, list[Period]] = {}  # Monday is 1, Sunday 7
    monthdays: dict[int, list[Period]] = {}
    ultimos: dict[int, list[Period]] = {}
    nth_weekdays: list[tuple[int, int, list[Period]]] = []  # weekday, which

    def periods(self, day: date) -> list[Period]:
        left = monthrange(day.year, day.month)[1] - day.day
        found = [
            *self.weekdays.get(day.isoweekday(), ()),
            *self.monthdays.get(day.day, ()),
            *self.ultimos.get(left, ()),
        ]
        for weekday, which, periods in self.nth_weekdays:
            if weekday == day.isoweekday() and which in ((day.day + 6) // 7, -1 - left // 7):
                found += periods
        return found


class Holidays(Struct):
    dates: set[date] = set()
    weekdays: set[int] = set()

    def __contains__(self, day: date) -> bool:
        return day in self.dates or day.isoweekday() in self.weekdays


class Plan(Struct):
    """The content of a `run_time` or a `schedule`."""

    days: Days = field(default_factory=Days)
    months: dict[int, Days] = {}
    dates: dict[date, list[Period]] = {}
    holidays: Holidays = field(default_factory=Holidays)
    once: bool = False

    def periods(self, day: date) -> list[Period]:
        if day in self.holidays:
            return [period for period in self._selected(day) if period.when_holiday == "ignore_holiday"]
        found = self._selected(day)
        for direction, rule in ((-1, "next_non_holiday"), (1, "previous_non_holiday")):
            for distance in range(1, _LONGEST_SHIFT + 1):
                if (other := day + timedelta(direction * distance)) not in self.holidays:
                    break
                found += (period for period in self._selected(other) if period.when_holiday == rule)
        return found

    def _selected(self, day: date) -> list[Period]:
        return [*self.dates.get(day, ()), *self.months.get(day.month, self.days).periods(day)]

    def all_periods(self) -> Iterator[Period]:
        for days in (self.days, *self.months.values()):
            for selector in (days.weekdays, days.monthdays, days.ultimos):
                yield from (period for periods in selector.values() for period in periods)
            yield from (period for *_, periods in days.nth_weekdays for period in periods)
        yield from (period for periods in self.dates.values() for period in periods)


class Substitute(NamedTuple):
    valid_from: datetime | None
    valid_to: datetime | None
    plan: Plan


class _Span(NamedTuple):
    """A period on one day, and the part of it in which its plan is in force."""

    period: Period
    origin: float
    begin: float
    end: float


class RunTime(Struct):
    plan: Plan
    timezone: str
    substitutes: list[Substitute] = []  # in order, and not overlapping

    def all_periods(self) -> set[Period]:
        return {
            period for plan in (self.plan, *(each.plan for each in self.substitutes)) for period in plan.all_periods()
        }

    @property
    def has_starts(self) -> bool:
        return any(each.is_single_start or each.repeat or each.absolute_repeat for each in self.all_periods())

    @property
    def is_always_open(self) -> bool:
        plan = self.plan
        whole_days = (
            any(each.end - each.begin == DAY for each in plan.days.weekdays.get(day, ())) for day in range(1, 8)
        )
        return all(whole_days) and not (
            self.substitutes or plan.months or plan.holidays.dates or plan.holidays.weekdays
        )

    def next_after(self, moment: float) -> float | None:
        """The next start that is tied to the clock: a single one, one of a fixed series, or the first of a `repeat`."""
        for spans in self._days_from(moment) if self.has_starts else ():
            if starts := [start for span in spans if (start := _start_after(span, moment)) is not None]:
                return min(starts)
        return None

    def repeat_after(self, ended: float) -> float | None:
        """The start that follows a run which ended then, within the same period."""
        starts = ((ended + span.period.repeat, span.end) for span in self._spans_at(ended) if span.period.repeat)
        return min((start for start, end in starts if start < end), default=None)

    def first_start(self, loaded: float) -> float | None:
        """The start that being loaded brings about."""
        if any(span.period.repeat for span in self._spans_at(loaded)):
            return loaded
        return opens if self.plan.once and (opens := self.opens(loaded)) < math.inf else None

    def opens(self, moment: float) -> float:
        """`moment` itself if a period is open then."""
        for spans in self._days_from(moment):
            if begins := [span.begin for span in spans if span.end > moment]:
                return max(min(begins), moment)
        return math.inf

    def ends_task(self, started: float, moment: float) -> bool:
        """Whether a task has outlived the period in which it started."""
        spans = self._spans_at(started)
        return bool(spans) and not any(span.period.let_run for span in spans) and not self._spans_at(moment)

    def _spans_at(self, moment: float) -> list[_Span]:
        today = datetime.fromtimestamp(moment, ZoneInfo(self.timezone)).date()
        return [span for span in self._spans(today) if span.begin <= moment < span.end]

    def _days_from(self, moment: float) -> Iterator[list[_Span]]:
        today = datetime.fromtimestamp(moment, ZoneInfo(self.timezone)).date()
        return (self._spans(today + timedelta(ahead)) for ahead in range(_DAYS_AHEAD))

    def _spans(self, day: date) -> list[_Span]:
        zone, midnight = ZoneInfo(self.timezone), datetime.combine(day, time())
        spans = []
        for since, until, plan in self._plans(zone):
            for period in plan.periods(day):
                begin = instant(midnight + timedelta(seconds=period.begin), zone)
                if period.is_single_start:
                    spans += [_Span(period, begin, begin, begin + _SINGLE_START_WINDOW)] * (since <= begin < until)
                    continue
                end = min(instant(midnight + timedelta(seconds=period.end), zone), until)
                if max(begin, since) < end:
                    spans.append(_Span(period, begin, max(begin, since), end))
        return spans

    def _plans(self, zone: ZoneInfo) -> Iterator[tuple[float, float, Plan]]:
        since = -math.inf
        for valid_from, valid_to, plan in self.substitutes:
            begin = instant(valid_from, zone) if valid_from else -math.inf
            yield since, begin, self.plan
            since = instant(valid_to, zone) if valid_to else math.inf
            yield begin, since, plan
        yield since, math.inf, self.plan


def _start_after(span: _Span, moment: float) -> float | None:
    if step := span.period.absolute_repeat:
        steps = max(math.floor((moment - span.origin) / step) + 1, math.ceil((span.begin - span.origin) / step))
        start = span.origin + steps * step
        start += step * (start <= moment)  # rounding
        return start if start < span.end else None
    return span.begin if (span.period.is_single_start or span.period.repeat) and span.begin > moment else None
