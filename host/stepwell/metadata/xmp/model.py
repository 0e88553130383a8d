from dataclasses import dataclass, field

from stepwell.metadata.xmp.schemas import ARRAY_KINDS, NAMESPACES, Kind, qualified

LANGUAGE = qualified("xml:lang")
DEFAULT_LANGUAGE = "x-default"
MAX_DEPTH = 50


@dataclass(slots=True)
class Property:
    """A simple value, a structure with fields, or an array with items. Names have their namespace in braces."""

    kind: Kind = "leaf"
    text: str = ""
    fields: dict[str, Property] = field(default_factory=dict)
    items: list[Property] = field(default_factory=list)
    qualifiers: dict[str, Property] = field(default_factory=dict)
    is_uri: bool = False

    @property
    def is_array(self) -> bool:
        return self.kind not in ("leaf", "struct")

    @property
    def is_alt_text(self) -> bool:
        return self.kind == "Alt" and all(item.kind == "leaf" for item in self.items)

    @property
    def language(self) -> str:
        return self.qualifiers[LANGUAGE].text.lower() if LANGUAGE in self.qualifiers else ""

    def as_text(self) -> str | None:
        return self.text if self.kind == "leaf" else self.localized("", DEFAULT_LANGUAGE)

    def localized(self, generic: str, specific: str) -> str | None:
        if not self.is_alt_text:
            return None
        choices = self._in(specific) or self._in_family(generic) or self._in(DEFAULT_LANGUAGE) or self.items
        return choices[0].text if choices else None

    def set_localized(self, text: str, generic: str, specific: str) -> None:
        family = self._in_family(generic)
        chosen = self._in(specific) or (family if len(family) == 1 else [])
        defaults = self._in(DEFAULT_LANGUAGE)
        if defaults and chosen:
            # Items that only repeat the default would otherwise keep the old text.
            twins = self.items if chosen[0] is defaults[0] else defaults
            chosen += [item for item in twins if item.text == chosen[0].text]
        elif not chosen:
            chosen = defaults if len(self.items) == 1 and not family else []
            self.items.append(in_language(text, specific))
        if len(self.items) == 1 and not self._in(DEFAULT_LANGUAGE):
            self.items.insert(0, in_language(text, DEFAULT_LANGUAGE))
        for item in chosen:
            item.text = text

    def _in(self, language: str) -> list[Property]:
        return [item for item in self.items if item.language == language.lower()]

    def _in_family(self, generic: str) -> list[Property]:
        return [item for item in self.items if generic and item.language.partition("-")[0] == generic.lower()]


def in_language(text: str, language: str) -> Property:
    return Property(text=text, qualifiers={LANGUAGE: Property(text=language)})


def standard(name: str, texts: list[str]) -> Property:
    """A property in the form that the specification gives it."""
    kind = ARRAY_KINDS.get(name, "leaf")
    if kind == "leaf":
        return Property(text=texts[0])
    if kind == "Alt":
        return Property(kind, items=[in_language(texts[0], DEFAULT_LANGUAGE)])
    return Property(kind, items=[Property(text=text) for text in texts])


@dataclass(slots=True)
class Packet:
    root: Property = field(default_factory=lambda: Property("struct"))
    about: str = ""
    prefixes: dict[str, str] = field(default_factory=NAMESPACES.copy)
    spellings: dict[str, str] = field(default_factory=dict)  # the prefix to write for a namespace
    native: dict[str, Property] = field(default_factory=dict)  # what the file holds outside XMP, and we never change
    borrowed: set[str] = field(default_factory=set)  # which of those the file's XMP did not have
