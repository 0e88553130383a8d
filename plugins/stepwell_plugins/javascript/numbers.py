"""A whole number too long for a JavaScript number crosses as a BigInt, so that no digit of an id is lost."""

import re
from typing import Any

from stepwell import values

_TAG = "\0bigint"  # the one key of an object that stands for such a number
_LARGEST_EXACT = 2**53
_has_long_number = re.compile(rb"\d{16}").search


def encode_reply(result: Any) -> bytes:
    """A second item tells the binding to look for tags."""
    reply = values.encode([result])
    is_exact = type(result) is str or len(reply) < 16 or not _has_long_number(reply)
    return reply if is_exact else values.encode([_tagged(result), True])


def decode(arguments: bytes) -> Any:
    decoded = values.decode(arguments)
    return _untagged(decoded) if b"\\u0000bigint" in arguments else decoded


def _tagged(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tagged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    return {_TAG: str(value)} if isinstance(value, int) and abs(value) > _LARGEST_EXACT else value


def _untagged(value: Any) -> Any:
    if isinstance(value, dict):
        return int(value[_TAG]) if _TAG in value else {key: _untagged(item) for key, item in value.items()}
    return [_untagged(item) for item in value] if isinstance(value, list) else value
