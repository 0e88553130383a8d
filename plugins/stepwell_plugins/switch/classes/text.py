"""Legacy conversions: any value to text, and text to and from bytes by the name of a codec."""

# ruff: noqa: N802

import base64
import codecs
import math
from collections.abc import Callable
from datetime import datetime

from stepwell.errors import did_you_mean

_ENCODINGS = {
    "Apple Roman": "mac-roman",
    "latin1": "latin-1",
    "UTF-8": "utf-8",
    "UTF-8BOM": "utf-8",
    "UTF-16": "utf-16-le",
    "UTF-16BE": "utf-16-be",
    "UTF-16LE": "utf-16-le",
    **{f"ISO 8859-{n}": f"iso8859-{n}" for n in (*range(1, 11), *range(13, 17))},
    **{f"Windows-{n}": f"cp{n}" for n in range(1250, 1259)},
}
_Transform = Callable[[bytes], bytes]
_TO_HEX: _Transform = lambda data: data.hex().upper().encode()  # noqa: E731
_FROM_HEX: _Transform = lambda data: bytes.fromhex(data.decode("latin-1"))  # noqa: E731
_TRANSFORMS: dict[str, tuple[_Transform, _Transform]] = {  # towards bytes, and towards text
    "Hex": (_TO_HEX, _FROM_HEX),
    "toHex": (_TO_HEX, _TO_HEX),
    "fromHex": (_FROM_HEX, _FROM_HEX),
    "Base64": (base64.b64encode, base64.b64decode),
    "toBase64": (base64.b64encode, base64.b64encode),
    "fromBase64": (base64.b64decode, base64.b64decode),
}
CODECS = (*_ENCODINGS, *_TRANSFORMS)
_MARKS = {codecs.BOM_UTF8: "UTF-8BOM", codecs.BOM_UTF16_LE: "UTF-16LE", codecs.BOM_UTF16_BE: "UTF-16BE"}
_QUESTION_MARK = "switch-question-mark"
codecs.register_error(_QUESTION_MARK, lambda error: ("?", error.end))


def text(value: object) -> str:
    """As `"" + value` reads in a script, but empty for null."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else str(value).replace("inf", "Infinity")
        case float():
            return repr(float(f"{value:.16g}")).removesuffix(".0")
        case list():
            return ",".join(map(text, value))
        case datetime():
            return value.strftime("%Y-%m-%dT%H:%M:%S")
    return str(value)


def number(value: object, role: str) -> float:
    """Properties are text, and scripts pass them on as they are."""
    try:
        return float(value if isinstance(value, int | float) else text(value))
    except ValueError:
        raise ValueError(f"{role} must be a number, not '{text(value)}'") from None


def _folded(name: str) -> str:
    return name.lower().replace(" ", "").replace("-", "")


_BY_FOLDED_NAME = {_folded(name): name for name in CODECS}


class Codec:
    def __init__(self, name: str | None) -> None:
        if _folded(name := name or "UTF-8") not in _BY_FOLDED_NAME:
            raise ValueError(f"there is no codec '{name}'{did_you_mean(name, CODECS)}")
        self.name = _BY_FOLDED_NAME[_folded(name)]
        self.is_marked = self.name.startswith(("UTF-16", "UTF-8BOM"))

    def after_mark(self, start: bytes) -> tuple[Codec, int]:
        """The codec that a byte order mark calls for, and the mark's length."""
        for mark, name in _MARKS.items():
            if start.startswith(mark) and self.name in _ENCODINGS and (name != "UTF-8BOM" or "UTF-8" in self.name):
                return Codec(name), len(mark)
        return self, 0

    def encode(self, content: str, at_start: bool = True) -> bytes:
        if self.name in _TRANSFORMS:
            return _TRANSFORMS[self.name][0](content.encode("latin-1", "replace"))
        return ("\ufeff" * (at_start and self.is_marked) + content).encode(_ENCODINGS[self.name], "replace")

    def decode(self, data: bytes, on_damage: Callable[[], None] = lambda: None) -> str:
        if self.name in _TRANSFORMS:
            return _TRANSFORMS[self.name][1](data).decode("latin-1")
        try:
            return data.decode(_ENCODINGS[self.name])
        except UnicodeDecodeError:
            on_damage()
            return data.decode(_ENCODINGS[self.name], _QUESTION_MARK)


class ByteArray:
    def __init__(self, content: object = None, codec: str | None = None) -> None:
        self._data: bytes = content if isinstance(content, bytes) else as_bytes(content, codec)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> int:
        return self._data[index]

    def __str__(self) -> str:
        return self.toString()

    def toString(self, codec: str | None = None) -> str:
        chosen, skipped = Codec(codec).after_mark(self._data)
        return chosen.decode(self._data[skipped:])


def as_bytes(content: object, codec: str | None = None) -> bytes:
    return content._data if isinstance(content, ByteArray) else Codec(codec).encode(text(content))
