"""What a class file says about other classes, read without a JVM. Names have slashes, as in `java/io/File`."""

import struct
from typing import NamedTuple

_TEXT = 1
# The size of every other kind of constant, by its tag. One of 8 bytes takes two places in the pool.
_SIZES = {
    15: 3,
    **dict.fromkeys((7, 8, 16, 19, 20), 2),
    **dict.fromkeys((3, 4, 9, 10, 11, 12, 17, 18), 4),
    **dict.fromkeys((5, 6), 8),
}


class Outline(NamedTuple):
    supertypes: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()  # among them, the name of each class that it uses


def outline_of(content: bytes) -> Outline:
    """Empty for a damaged file: the JVM will say what is wrong with it."""
    try:
        return _read(content)
    except struct.error, LookupError:
        return Outline()


def _read(content: bytes) -> Outline:
    def short(at: int) -> int:
        value: int = struct.unpack_from(">H", content, at)[0]
        return value

    offsets, texts, index, at = {}, {}, 1, 10
    while index < short(8):
        tag, offsets[index] = content[at], at + 1
        size = 2 + short(at + 1) if tag == _TEXT else _SIZES[tag]
        if tag == _TEXT:
            texts[index] = content[at + 3 : at + 1 + size].decode(errors="replace")
        at += 1 + size
        index += 2 if _SIZES.get(tag) == 8 else 1
    classes = [short(at + 4), *(short(at + 8 + 2 * each) for each in range(short(at + 6)))]
    return Outline(tuple(texts[short(offsets[each])] for each in classes if each), tuple(texts.values()))
