"""Turns a value into text: by its data type first, then through the arguments that any text takes."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from stepwell import values
from stepwell.metadata.conversions import to_date, to_number, with_decimals
from stepwell.variables.definitions import Arguments, Kind
from stepwell.variables.syntax import VariableError

type Edit = Callable[[str], str]

_OF_KIND = {
    Kind.LIST: ("Index", "Separator", "Prefix", "Suffix"),
    Kind.RATIONAL: ("Precision",),
    Kind.DATE: ("Format",),
}
_SPACES: dict[str, Edit] = {"trim": str.strip, "norm": lambda text: " ".join(text.split())}
_CASES: dict[str, Edit] = {"lower": str.lower, "upper": str.upper}
_SEGMENT = re.compile(r"([1-9][0-9]{0,8})?(-)?([1-9][0-9]{0,8})?")
_DATE_PART = re.compile(r"'[^']*'|d{1,4}|M{1,4}|yyyy|yy|hh?|HH?|mm?|ss?|zzz|z|AP|ap")
_DEFAULT_DATE = "yyyy-MM-ddThh:mm:ss.zzz"


def arguments_of(kind: Kind) -> tuple[str, ...]:
    return (*_OF_KIND.get(kind, ()), *_EDITS)


def formatter(kind: Kind, arguments: Arguments) -> Callable[[Any], str]:
    """Raises VariableError now if an argument's value is wrong."""
    edits = [make(arguments[name]) for name, make in _EDITS.items() if arguments.get(name)]

    def edited(text: str) -> str:
        for edit in edits:
            text = edit(text)
        return text

    if kind is Kind.LIST:
        join = _joiner(arguments)
        return lambda items: join([edited(item) for item in items or ()])
    spell = _speller(kind, arguments)
    return lambda value: "" if value is None else edited(spell(value))


def whole_number(arguments: Arguments, name: str) -> int | None:
    if not (text := arguments.get(name, "").strip()):
        return None
    if not re.fullmatch(r"-?[0-9]{1,18}", text):
        raise VariableError(f"{name} must be a whole number, not '{text}'")
    return int(text)


def _speller(kind: Kind, arguments: Arguments) -> Callable[[Any], str]:
    if kind is Kind.DATE:
        return lambda value: _date(value, arguments.get("Format") or _DEFAULT_DATE)
    if (decimals := whole_number(arguments, "Precision")) is not None:
        return lambda value: _rounded(values.as_text(value), decimals)
    return lambda value: str(value) if isinstance(value, bool) else values.as_text(value)


def _rounded(text: str, decimals: int) -> str:
    number = to_number(text)
    return "" if number is None else text if abs(number) == float("inf") else with_decimals(number, decimals)


def _joiner(arguments: Arguments) -> Callable[[list[str]], str]:
    if (index := whole_number(arguments, "Index")) is not None:
        return lambda items: items[index - 1] if 0 < index <= len(items) else ""
    if "Separator" not in arguments and ("Prefix" in arguments or "Suffix" in arguments):
        prefix, suffix = arguments.get("Prefix", ""), arguments.get("Suffix", "")
        return lambda items: "\n".join(prefix + item + suffix for item in items)
    return arguments.get("Separator", ";").join


def _date(value: datetime | str, pattern: str) -> str:
    """In local time, because the default pattern has no offset and must read back as the same moment."""
    moment = to_date(value) if isinstance(value, str) else value
    if moment is None:
        return ""
    moment = moment.astimezone()
    has_half_days = any(part in ("AP", "ap") for part in _DATE_PART.findall(pattern))
    hour = (moment.hour % 12 or 12) if has_half_days else moment.hour
    numbers = {"d": moment.day, "M": moment.month, "h": hour, "H": moment.hour, "m": moment.minute, "s": moment.second}
    half = "AM" if moment.hour < 12 else "PM"
    names = {"ddd": "%a", "dddd": "%A", "MMM": "%b", "MMMM": "%B", "yy": "%y"}
    parts = {
        **{letter * width: f"{number:0{width}}" for letter, number in numbers.items() for width in (1, 2)},
        **{part: moment.strftime(code) for part, code in names.items()},
        "yyyy": f"{moment.year:04}",
        "AP": half,
        "ap": half.lower(),
        "''": "'",
        "z": str(moment.microsecond // 1000),
        "zzz": f"{moment.microsecond // 1000:03}",
    }
    return _DATE_PART.sub(lambda part: parts.get(part[0], part[0][1:-1]), pattern)


def _choice(name: str, choices: dict[str, Edit]) -> Callable[[str], Edit]:
    def choose(word: str) -> Edit:
        if word.lower() not in choices:
            raise VariableError(f"{name} must be {' or '.join(choices)}, not '{word}'")
        return choices[word.lower()]

    return choose


def _segment(span: str) -> Edit:
    if not (parts := _SEGMENT.fullmatch(span.replace(" ", ""))) or not (parts[1] or parts[3]):
        raise VariableError(f"Segment must look like 3-8, 3-, -8 or 3, not '{span}'")
    first = int(parts[1] or 1)
    last = (int(parts[3]) if parts[3] else None) if parts[2] else first
    return lambda text: text[first - 1 : last]


def _search(pattern: str) -> Edit:
    try:
        expression = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise VariableError(f"Search is not a regular expression: {error}") from None
    return lambda text: found[0] if (found := expression.search(text)) else ""


# In the order in which they apply.
_EDITS: dict[str, Callable[[str], Edit]] = {
    "Space": _choice("Space", _SPACES),
    "Case": _choice("Case", _CASES),
    "After": lambda marker: lambda text: text.partition(marker)[2],
    "Before": lambda marker: lambda text: text.partition(marker)[0],
    "Segment": _segment,
    "Search": _search,
}
