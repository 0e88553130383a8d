import re
from collections.abc import Callable, Mapping

from stepwell import values

_REFERENCE = re.compile(r"\\\$|\$\{([^}]{0,255}+)\}|\$(\w+)")


def text(value: object) -> str:
    return "" if value is None else values.as_text(value)


def substitute(template: str, value_of: Callable[[str], str | None]) -> str:
    """`$NAME` and `${NAME}`. A name for which there is None stays as it is written."""

    def expanded(found: re.Match[str]) -> str:
        value = value_of(name) if (name := found[1] or found[2]) else "$"
        return found[0] if value is None else value

    return _REFERENCE.sub(expanded, template)


class Scripted:
    """Scripts see the public members of these classes, and no others."""


class VariableSet(Scripted):
    """Text under names that ignore case."""

    def __init__(self, initial: Mapping[str, object] | None = None) -> None:
        self._entries: dict[str, tuple[str, str]] = {}  # by the name in lower case
        self._loaded = self._entries.copy()
        if initial:
            self._load(initial)

    def _load(self, variables: Mapping[str, object]) -> None:
        self._entries = {name.lower(): (name, text(value)) for name, value in variables.items()}
        self._loaded = self._entries.copy()

    def _as_dict(self) -> dict[str, str]:
        return dict(self._entries.values())

    def _changes(self) -> dict[str, str | None]:
        """Since `_load` or the last call. What no script has touched keeps its JSON type."""
        if self._entries == self._loaded:
            return {}
        before, self._loaded = dict(self._loaded.values()), self._entries.copy()
        changed = {name: value for name, value in self._entries.values() if before.pop(name, None) != value}
        return {**dict.fromkeys(before), **changed}

    def _get(self, name: str) -> str | None:
        entry = self._entries.get(name.lower())
        return entry[1] if entry else None

    def _update(self, variables: Mapping[str, object]) -> None:
        for name, value in variables.items():
            if value is None:
                self._entries.pop(name.lower(), None)
            else:
                self.set_var(name, value)

    def value(self, name: str) -> str | None:
        """The styles differ in what they make of None."""
        return self._get(text(name))

    def set_var(self, name: str, value: object) -> None:
        key = text(name).lower()
        self._entries[key] = self._entries[key][0] if key in self._entries else text(name), text(value)

    var = value
    set_value = set_var

    @property
    def count(self) -> int:
        return len(self._entries)

    @property
    def names(self) -> str:
        return ";".join(name for _, (name, _) in sorted(self._entries.items()))

    def merge(self, other: VariableSet) -> None:
        self._update(checked(other)._as_dict())

    def substitute(self, template: str) -> str:
        return substitute(text(template), lambda name: self._get(name) or "")

    @property
    def xml(self) -> str:
        from lxml import etree

        root = etree.Element("sos.spooler.variable_set", count=str(self.count))
        for _, (name, value) in sorted(self._entries.items()):
            etree.SubElement(root, "variable", name=name, value=value)
        return etree.tostring(root, encoding="unicode")

    @xml.setter
    def xml(self, document: str) -> None:
        from stepwell_plugins.jobscheduler.markup import Tag

        for each in Tag.parse(document, "xml").all("variable", "param"):
            self.set_var(each.need("name"), each.get("value"))


def checked(given: object) -> VariableSet:
    if not isinstance(given, VariableSet):
        raise TypeError("expected a Variable_set, as spooler.create_variable_set() makes one")
    return given
