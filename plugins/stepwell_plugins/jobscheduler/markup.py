"""The vendor's XML, with the file and line of every element."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

from lxml import etree

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.reading import Unreadable, xml

_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


class Tag:
    def __init__(self, element: Any, file: str) -> None:
        self.element = element
        self.place = Place(file, element.sourceline)
        self.name: str = element.tag if element.prefix else element.tag.rpartition("}")[2]

    @classmethod
    def parse(cls, content: bytes | str, file: str) -> Tag:
        """Bytes are read as their declaration says. Raise ConfigurationError."""
        try:
            root = xml.parse(content, remove_pis=True)
            xml.check_attributes(root)
            return cls(root, file)
        except Unreadable as error:
            raise ConfigurationError(Problem(Place(file, error.line), error.cause)) from None

    def __iter__(self) -> Iterator[Tag]:
        return (Tag(child, self.place.file) for child in self.element.iterchildren(etree.Element))

    def all(self, *names: str) -> list[Tag]:
        return [child for child in self if child.name in names]

    def one(self, name: str) -> Tag | None:
        if len(found := self.all(name)) > 1:
            found[1].fail(f"<{self.name}> may have one <{name}> only")
        return found[0] if found else None

    @property
    def text(self) -> str:
        return "".join(self.element.itertext()).strip()

    @property
    def xml(self) -> str:
        return etree.tostring(self.element, encoding="unicode", with_tail=False)

    def get(self, attribute: str) -> str | None:
        """An empty attribute is none, as the vendor's editor writes them."""
        return self.element.get(attribute) or None

    def need(self, attribute: str) -> str:
        return self.get(attribute) or self.fail(f"<{self.name}> needs the attribute '{attribute}'")

    def read[Value](self, attribute: str, convert: Callable[[str], Value]) -> Value | None:
        return None if self.get(attribute) is None else self.require(attribute, convert)

    def require[Value](self, attribute: str, convert: Callable[[str], Value]) -> Value:
        text = self.need(attribute)
        try:
            return convert(text)
        except ValueError as error:
            self.fail(f'{attribute}="{text[:100]}": {error}')

    def flag(self, attribute: str, default: bool = False) -> bool:
        value = self.read(attribute, boolean)
        return default if value is None else value

    def fail(self, cause: str) -> NoReturn:
        raise ConfigurationError(Problem(self.place, cause))


def boolean(text: str) -> bool:
    if text.strip().lower() not in _BOOLEANS:
        raise ValueError("expected yes or no")
    return _BOOLEANS[text.strip().lower()]


def number(lowest: int = 0, highest: int = 2**31 - 1) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch(r"-?\d{1,20}", text.strip()) or not lowest <= int(text) <= highest:
            raise ValueError(f"expected a whole number from {lowest}" + f" to {highest}" * (highest < 2**31 - 1))
        return int(text)

    return convert


def one_of(*choices: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if text.strip().lower() not in choices:
            raise ValueError(f"expected one of: {', '.join(choices)}")
        return text.strip().lower()

    return convert


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except LookupError, ValueError, OSError:
        raise ValueError("expected a time zone like Europe/Berlin") from None
