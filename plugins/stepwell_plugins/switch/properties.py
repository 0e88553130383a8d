"""Properties: the declaration's defaults, with the element's or the connection's `args` over them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from stepwell.errors import did_you_mean
from stepwell.values import Json
from stepwell_plugins.switch.classes.text import text
from stepwell_plugins.switch.declaration import Property
from stepwell_plugins.switch.synonyms import SYNONYMS

_VARIABLE = re.compile(r"\[[A-Za-z]+\.[A-Za-z]\w*[:\]]")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


class Setting(NamedTuple):
    values: list[str]
    editor: str

    @property
    def has_variables(self) -> bool:
        return self.editor.endswith("withvar")

    @property
    def is_expression(self) -> bool:
        return self.editor == "scriptexp"

    @property
    def is_static(self) -> bool:
        return not (self.has_variables or self.is_expression)


class Properties:
    """Raises ValueError for what is given wrongly."""

    def __init__(self, declared: Mapping[str, Property] | None, given: Mapping[str, Json]) -> None:
        self._declared = declared
        self.settings = {tag: Setting(each.default, _editor_of(each)) for tag, each in (declared or {}).items()}
        for tag, value in given.items():
            if declared is not None and tag not in declared:
                raise ValueError(f"the script declares no property '{tag}'{did_you_mean(tag, declared)}")
            self.settings[tag] = _setting(tag, value, declared[tag] if declared else None)

    def with_validation(self, kind: str) -> Iterator[tuple[str, Setting]]:
        """Those that are in use. With no declaration, the script may check any."""
        for tag, setting in self.settings.items():
            validation = "Custom" if self._declared is None else self._declared[tag].validation
            if kind.lower() in validation.lower() and self._is_in_use(tag, set()):
                yield tag, setting

    def _is_in_use(self, tag: str, seen: set[str]) -> bool:
        declared = (self._declared or {}).get(tag)
        if not declared or tag in seen or declared.depends_on not in self.settings:
            return True
        master = self.settings[declared.depends_on]
        value, wanted = "\n".join(master.values), declared.depends_value.split(";")
        holds = {
            "Equals": value in wanted,
            "Not-equals": value not in wanted,
            "Not-empty": bool(value),
            "Contains": any(each in value for each in wanted),
            "Does not contain": not any(each in value for each in wanted),
        }.get(declared.condition, True)
        return holds and self._is_in_use(declared.depends_on, seen | {tag})


def _editor_of(declared: Property) -> str:
    is_plain = declared.editor.endswith("withvar") and not any(map(_VARIABLE.search, declared.default))
    return "inline" if is_plain else declared.editor


def _setting(tag: str, value: Json, declared: Property | None) -> Setting:
    match value:
        case {"script": str(program)} if len(value) == 1:
            return Setting([program], "scriptexp")
        case {"text": str(literal)} if len(value) == 1:
            return Setting([literal], "inline")
        case dict():
            raise ValueError(f"property '{tag}' takes text, a list, {{text: ...}} or {{script: ...}}")
    values = [_spelled(each) for each in (value if isinstance(value, list) else [value])]
    editors = [each for each in (declared.editors if declared else ["sltextwithvar"]) if each.endswith("withvar")]
    if editors and any(map(_VARIABLE.search, values)):
        from stepwell import variables

        for each in values:
            variables.check(each, SYNONYMS)
        return Setting(values, editors[0])
    if declared and "Standard" in declared.validation:
        values = [_checked(tag, each, declared) for each in values]
    return Setting(values, "stringlist" if isinstance(value, list) else "inline")


def _spelled(value: Json) -> str:
    return ("No", "Yes")[value] if isinstance(value, bool) else text(value)


def _checked(tag: str, value: str, declared: Property) -> str:
    kind, _, listed = declared.type.partition(":")
    choices = {each.lower(): each for each in {"bool": "Yes;No", "enum": listed}.get(kind, "").split(";") if each}
    if kind == "bool":
        choices |= {"true": "Yes", "false": "No"}
    if not value or value in declared.default or value.lower() in declared.editors or value in choices.values():
        return value
    if choices and value.lower() not in choices:
        raise ValueError(f"property '{tag}' cannot be '{value}'{did_you_mean(value, choices.values())}")
    if kind == "number" and not _NUMBER.fullmatch(value):
        raise ValueError(f"property '{tag}' must be a number, not '{value}'")
    return choices.get(value.lower(), value)
