"""From an argument's value to the type that a job has declared, in whatever language."""

import re
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from stepwell import values
from stepwell.values import Json

_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
_BITS = {"INTEGER": 32, "LONG": 64}
_SPELLED = {"BIGDECIMAL": "BigDecimal", "URI": "URI"}

Shape = Literal["FLAT", "LIST", "SET", "MAP"]


class Kind(Struct, array_like=True, frozen=True):
    """A type, by the names of JS7's ArgumentType and ArgumentFlatType."""

    shape: Shape = "FLAT"
    flat: str = "OBJECT"
    constants: tuple[str, ...] = ()  # of an enum

    def __str__(self) -> str:
        flat = f"one of {', '.join(self.constants)}" if self.constants else _SPELLED.get(self.flat, self.flat.title())
        return flat if self.shape == "FLAT" else f"{self.shape.title()} of {flat}"


def text_of(value: Json) -> str:
    """A list reads as JS7 would have flattened it."""
    return ";".join(map(text_of, value)) if isinstance(value, list) else "" if value is None else values.as_text(value)


def convert(value: Json, kind: Kind) -> Json:
    """Raise ValueError. Types that JSON lacks, such as a path, come out as text for the language to wrap."""
    if kind.shape == "FLAT":
        return _flat(value, kind)
    if (kind.shape == "MAP") != isinstance(value, dict):
        raise ValueError
    if isinstance(value, dict):
        return {name: _flat(item, kind) for name, item in value.items()}
    items = value if isinstance(value, list) else _split(text_of(value))
    return [item if isinstance(item, dict) else _flat(item, kind) for item in items]


def _split(text: str) -> list[str]:
    return kept.split(";") if (kept := text.rstrip(";")) else []


def _flat(value: Json, kind: Kind) -> Json:
    if kind.flat == "OBJECT" or value is None:
        return value
    text = text_of(value)
    match kind.flat:
        case "BOOLEAN" if text.lower() in ("true", "false"):
            return text.lower() == "true"
        case "INTEGER" | "LONG" if _WHOLE.fullmatch(text):
            if -(limit := 1 << _BITS[kind.flat] - 1) <= int(text) < limit:
                return int(text)
        case "DOUBLE" if _DECIMAL.fullmatch(text.strip()) and abs(float(text)) < float("inf"):
            return float(text)
        case "BIGDECIMAL" if _DECIMAL.fullmatch(text):
            return Decimal(text)
        case "ENUM":
            for constant in (text, *kind.constants):
                if constant in kind.constants and constant.lower() == text.lower():
                    return constant
        case "STRING" | "PATH" | "FILE" | "URI" | "CHARSET":
            return text
    raise ValueError
