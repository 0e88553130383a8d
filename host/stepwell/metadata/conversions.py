"""Reads metadata's text as a number, a boolean or a date. Each returns None for text of another form."""

import math
import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal

_DECIMAL = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|INF|Infinity)", re.ASCII)
_RATIONAL = re.compile(r"([+-]?\d+)/([+-]?\d+)", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d+", re.ASCII)
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?", re.ASCII)
_BOOLEANS = {"true": True, "t": True, "false": False, "f": False}
MAX_DECIMALS = 15


def to_number(text: str | None) -> float | None:
    text = (text or "").strip()
    if _DECIMAL.fullmatch(text):
        return float(text)
    if (parts := _RATIONAL.fullmatch(text)) and Decimal(parts[2]):
        return float(Context(prec=40, traps=[]).divide(Decimal(parts[1]), Decimal(parts[2])))
    return None


def to_boolean(text: str | None) -> bool | None:
    text = (text or "").strip()
    return bool(Decimal(text)) if _WHOLE.fullmatch(text) else _BOOLEANS.get(text.lower())


def to_date(text: str | None) -> datetime | None:
    """ISO 8601. A time with no offset is local."""
    text = (text or "").strip()
    if _YEAR_OR_MONTH.fullmatch(text):
        text = f"{text}-01-01"[:10]
    try:
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.astimezone()
    except ValueError, OverflowError:
        return None


def with_decimals(number: float, decimals: int) -> str:
    """Halves round away from zero, as on an invoice: 2.675 gives 2.68."""
    if not math.isfinite(number):
        raise ValueError(f"{number} cannot be written with decimals")
    unit = Decimal(1).scaleb(-max(0, min(decimals, MAX_DECIMALS)))
    return f"{Decimal(repr(number)).quantize(unit, ROUND_HALF_UP, Context(prec=400)):zf}"
