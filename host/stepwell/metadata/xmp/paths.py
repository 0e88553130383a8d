"""XMP location paths, such as `dc:creator/*[1]` and `dc:title[@xml:lang='de']`."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from stepwell.errors import did_you_mean
from stepwell.metadata.xmp.model import DEFAULT_LANGUAGE, LANGUAGE, MAX_DEPTH, Packet, Property, standard
from stepwell.metadata.xmp.schemas import ALIASES, ARRAY_KINDS, NAMESPACES, Kind

MAX_PADDING = 10_000
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NAME = r"[^\W\d][\w.-]*:[^\W\d][\w.-]*"
_STEP = re.compile(
    rf"""(?:^|/)(?P<mark>[@?]?)(?P<name>{_NAME})
    | (?:/\*)?\[(?: (?P<index>[1-9][0-9]{{0,8}}) | (?P<last>last\(\))
                  | (?P<by>[@?]?)(?P<key>{_NAME})\s*=\s*(?P<value>"[^"]*"|'[^']*') )\]""",
    re.VERBOSE,
)


class UnknownPrefix(ValueError):
    pass


class Step(NamedTuple):
    axis: Literal["fields", "qualifiers", "items"]
    name: str = ""
    position: int = 0  # from 0; -1 is the last
    test: tuple[Step, str] | None = None  # picks the item whose field or qualifier has this text

    def take(self, parent: Property) -> Property | None:
        if self.axis != "items":
            return (parent.fields if self.axis == "fields" else parent.qualifiers).get(self.name)
        if self.test is None:
            return parent.items[self.position] if parent.items and self.position < len(parent.items) else None
        key, wanted = self.test
        if key.name == LANGUAGE:
            return next((item for item in parent.items if item.language == wanted.lower()), None)
        return next((item for item in parent.items if (found := key.take(item)) and found.text == wanted), None)


class Location:
    """A place in a packet, where something may or may not be."""

    def __init__(self, packet: Packet, path: str, namespaces: Mapping[str, str]) -> None:
        self._packet = packet
        self._path = path
        self._spellings: dict[str, str] = {}
        self._steps = self._parse(path, namespaces)
        first = self._steps[0].name
        if first in ALIASES and first not in packet.root.fields:
            self._steps[:1] = self._parse(ALIASES[first], NAMESPACES)

    def find(self) -> Property | None:
        return self._follow(self._steps)

    def create(self, kind: Kind) -> Property | None:
        """The property of this kind that is here. It is added if its parent exists, or is a standard array."""
        if found := self.find():
            return found if found.kind == kind else None
        *before, last = self._steps
        if len(before) == 1 and last.axis == "items" and not last.test and before[0].name in ARRAY_KINDS:
            self._packet.root.fields.setdefault(before[0].name, Property(ARRAY_KINDS[before[0].name]))
        parent, added = self._follow(before), Property(kind)
        if parent is None or last.test:
            return None
        if last.axis == "qualifiers" and kind == "leaf":
            parent.qualifiers[last.name] = added
        elif last.axis == "fields" and parent.kind == "struct":
            parent.fields[last.name] = added
        elif last.axis == "items" and parent.is_array:
            if (gap := last.position - len(parent.items)) > MAX_PADDING:
                raise ValueError(f"'{self._path}' lies more than {MAX_PADDING:,} items past the end of the array")
            parent.items += [*(Property(kind) for _ in range(gap)), added]
            if parent.is_alt_text and len(parent.items) == 1:  # readers ignore an alternative with no language
                added.qualifiers[LANGUAGE] = Property(text=DEFAULT_LANGUAGE)
        else:
            return None
        for uri, prefix in self._spellings.items():
            self._packet.spellings.setdefault(uri, prefix)
            self._packet.prefixes.setdefault(prefix, uri)
        return added

    def set_text(self, text: str) -> bool:
        self._check(text)
        found, name = self.find(), self._steps[0].name
        if found and found.is_alt_text:
            found.set_localized(text, "", DEFAULT_LANGUAGE)
        elif not found and len(self._steps) == 1 and name in ARRAY_KINDS:
            self._packet.root.fields[name] = standard(name, [text])
        elif leaf := self.create("leaf"):
            leaf.text = text
        else:
            return False
        return True

    def set_localized(self, text: str, generic: str, specific: str) -> bool:
        self._check(text)
        self._check(specific)
        found = self.create("Alt")
        if not found or not found.is_alt_text:
            return False
        found.set_localized(text, generic, specific or DEFAULT_LANGUAGE)
        return True

    def remove(self) -> bool:
        *before, last = self._steps
        parent, found = self._follow(before), self.find()
        if not parent or not found or (not before and last.name in self._packet.native):
            return False
        if last.axis == "items":
            parent.items = [item for item in parent.items if item is not found]
        else:
            del (parent.fields if last.axis == "fields" else parent.qualifiers)[last.name]
        return True

    def _follow(self, steps: list[Step]) -> Property | None:
        found: Property | None = self._packet.root
        for step in steps:
            found = found and step.take(found)
        return found

    def _check(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"the value for '{self._path}' must be text, not {type(text).__name__}")
        if found := NOT_XML.search(text):
            raise ValueError(f"cannot set '{self._path}': XMP cannot hold the character U+{ord(found[0]):04X}")

    def _parse(self, path: str, namespaces: Mapping[str, str]) -> list[Step]:
        steps: list[Step] = []
        position = 0
        while (match := _STEP.match(path, position)) and len(steps) < MAX_DEPTH:
            position = match.end()
            if match["name"]:
                steps.append(self._named(match["mark"], match["name"], namespaces))
            elif match["key"]:
                key = self._named(match["by"], match["key"], namespaces)
                steps.append(Step("items", test=(key, match["value"][1:-1])))
            else:
                steps.append(Step("items", position=int(match["index"] or 0) - 1))
        if position < len(path) or not steps or steps[0].axis != "fields":
            raise ValueError(f"'{path}' is not an XMP path; they look like xmp:Label or dc:creator/*[1]")
        return steps

    def _named(self, mark: str, name: str, namespaces: Mapping[str, str]) -> Step:
        prefix, _, local = name.partition(":")
        uri = NAMESPACES["xml"] if prefix == "xml" else namespaces.get(prefix)
        if uri is None:
            advice = did_you_mean(prefix, namespaces, list_all=False) or "; put it into a map"
            raise UnknownPrefix(f"the prefix '{prefix}' in '{self._path}' has no namespace{advice}")
        if uri not in NAMESPACES.values():
            self._spellings[uri] = prefix
        return Step("qualifiers" if mark else "fields", f"{{{uri}}}{local}")
