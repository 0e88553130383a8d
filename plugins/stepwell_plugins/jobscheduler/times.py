"""Durations and local times, as the vendor writes and means them. All raise ValueError."""

import re
from bisect import bisect_left
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from stepwell.protocol import MAX_DELAY

_CLOCK = re.compile(r"(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d+)?))?")
DAY = 86400


def duration(text: str) -> float:
    """Seconds, HH:MM or HH:MM:SS."""
    if found := _CLOCK.fullmatch(text.strip()):
        seconds = float(found[1]) * 3600 + int(found[2]) * 60 + float(found[3] or 0)
    elif re.fullmatch(r"\d+(\.\d*)?", text.strip()):
        seconds = float(text)
    else:
        raise ValueError("expected seconds, HH:MM or HH:MM:SS")
    if seconds > MAX_DELAY:
        raise ValueError("that is more than 100 years")
    return seconds


def time_of_day(text: str) -> float:
    if not _CLOCK.fullmatch(text.strip()) or (seconds := duration(text)) > DAY:
        raise ValueError("expected a time from 00:00 to 24:00")
    return seconds


def date_time(text: str) -> datetime:
    text, ends_day = re.subn(r"(?<=[ T])24:00(:00)?$", "00:00", text.strip())
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("expected yyyy-mm-dd or yyyy-mm-dd HH:MM[:SS]") from None
    if not 1900 < moment.year < 9999:
        return moment.replace(year=min(max(moment.year, 1904), 9996))  # "for ever" is often written as the year 9999
    return moment + timedelta(days=ends_day)


def instant(local: datetime, zone: ZoneInfo) -> float:
    """A time that daylight saving skips is the moment of the jump. One that it repeats is the first of the two."""
    if local.tzinfo:
        return local.timestamp()
    first, second = (local.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first <= second:
        return first
    gap = range(int(second), int(first) + 1)
    return gap[bisect_left(gap, True, key=lambda each: datetime.fromtimestamp(each, zone).replace(tzinfo=None) > local)]


def start_time(text: str, now: datetime) -> float:
    """`now`, `now+DURATION`, or a date and time in the zone of `now`."""
    if relative := re.fullmatch(r"\s*now\s*(?:\+(.*))?", text, re.IGNORECASE):
        return now.timestamp() + duration(relative[1] or "0")
    assert isinstance(now.tzinfo, ZoneInfo)
    return instant(date_time(text), now.tzinfo)


def local_date_time(text: str) -> datetime:
    if (moment := date_time(text)).tzinfo:
        raise ValueError("expected a local time; name the zone with time_zone")
    return moment
