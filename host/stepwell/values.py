"""Variables hold JSON's values, which look the same in every language."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from stepwell.protocol import MAX_VALUE_DEPTH, MAX_VARIABLES_BYTES

type Json = Any

_SPELT_WHOLE_BELOW = 1e21  # by JavaScript
_ALWAYS_PLAIN = frozenset((type(None), int, bool))
_CONTAINERS = dict, list, tuple
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode
decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def plain(value: object, depth: int = 0) -> Json:
    """Return a copy made of JSON's types alone. Whole numbers become integers, as JavaScript has it anyway."""
    if type(value) in _ALWAYS_PLAIN or (type(value) is str and value.isascii()):
        return value
    if depth < MAX_VALUE_DEPTH and isinstance(value, _CONTAINERS):
        return _plain_container(value, depth + 1)
    if isinstance(value, str):
        if not value.isascii():
            value.encode()  # refuses half a surrogate pair
        return value if type(value) is str else str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"JSON has no number {value}")
        return int(value) if value.is_integer() and abs(value) < _SPELT_WHOLE_BELOW else float(value)
    if depth >= MAX_VALUE_DEPTH:
        raise ValueError(f"the value is nested more than {MAX_VALUE_DEPTH} deep")
    if isinstance(value, Mapping):
        return _plain_container(value, depth + 1)
    raise TypeError(f"a {type(value).__name__} is not a JSON value; convert it to text, a number, a list or a map")


def _plain_container(value: Mapping[Any, Any] | list[Any] | tuple[Any, ...], depth: int) -> Json:
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _ALWAYS_PLAIN else plain(item, depth) for item in value]
    return {text(key, "a key"): plain(item, depth) for key, item in value.items()}


def copy(value: Json) -> Json:
    """Of a value that is plain already."""
    return decode(encode(value)) if isinstance(value, _CONTAINERS) else plain(value)


def text(value: object, role: str) -> str:
    if type(value) is str and value.isascii():
        return value
    if not isinstance(value, str):
        raise TypeError(f"{role} must be text, not {type(value).__name__}")
    checked: str = plain(value)
    return checked


def as_text(value: object) -> str:
    """Spell a value as JSON does, so that `true` reads the same from every language."""
    try:
        spelled = value if isinstance(value, str) else encode(plain(value)).decode()
    except TypeError, ValueError:
        spelled = str(value)
    return spelled if spelled.isascii() else spelled.encode(errors="replace").decode()


def pack(value: object) -> bytes:
    """Encode a plain value for the store."""
    packed = encode(value)
    if len(packed) > MAX_VARIABLES_BYTES:
        raise ValueError(f"the variables exceed the limit of {MAX_VARIABLES_BYTES >> 20} MiB; send a file instead")
    return packed


def parse(source: str | bytes) -> Json:
    """Read JSON from outside. Raises ValueError."""
    try:
        return plain(decode(source), depth=-1)  # the outer object is the variables, not a value
    except RecursionError:
        raise ValueError(f"the value is nested more than {MAX_VALUE_DEPTH} deep") from None


def check_object(packed: bytes) -> None:
    """Make sure that a worker's JSON will read back, at little cost in the usual case. Raises ValueError."""
    if packed == b"{}":
        return
    if packed.count(b"[") + packed.count(b"{") > MAX_VALUE_DEPTH and _is_deeper(packed, MAX_VALUE_DEPTH + 1):
        raise ValueError(f"the value is nested more than {MAX_VALUE_DEPTH} deep")
    decode_object(packed)


def _is_deeper(packed: bytes, most: int) -> bool:
    """Without a Python call for each value, because the host waits. Each round takes the innermost brackets away."""
    unescaped = packed.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_ONE_KIND_OF_BRACKET, _ALL_BUT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(most):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)
