"""A script's declaration: its settings, and its properties with their defaults."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from stepwell.errors import ScriptError

if TYPE_CHECKING:
    from lxml.etree import _Element

Mode = Literal["serialized", "concurrent", "persistent"]
_MODES: dict[str, Mode] = {
    "serialized": "serialized",
    "concurrent": "concurrent",
    "persistent": "persistent",
    "multiplepersistent": "persistent",
}
_CONNECTION_TYPES = ("move", "trafficlight", "filter", "folderfilter")


class Property(Struct, frozen=True):
    default: list[str]
    type: str = "string"
    validation: str = "None"
    editors: list[str] = []  # those that it offers
    editor: str = "inline"  # of the default
    depends_on: str = ""
    condition: str = ""
    depends_value: str = ""


class Declaration(Struct, frozen=True):
    name: str
    mode: Mode = "serialized"
    group: str = ""
    connection_type: str | None = None
    properties: dict[str, Property] | None = None  # None: there is no declaration, so any property may be given
    connection_properties: dict[str, Property] | None = None
    is_for_node: bool = False


def parse_xml(content: bytes | str, name: str) -> _Element:
    from stepwell.reading import Unreadable, xml

    try:
        root: _Element = xml.parse(content, remove_comments=True, remove_pis=True)
    except Unreadable as error:
        raise ScriptError(error.at(name)) from None
    return root


def looks_like_declaration(content: bytes) -> bool:
    return b"<ElementFields" in content.replace(b"\0", b"")  # in UTF-16 too


def read_declaration(content: bytes, name: str, script_name: str) -> Declaration:
    root = parse_xml(content, name)

    def setting(tag: str) -> str:
        return (root.findtext(f"ElementFields/{tag}[@Editor='hide']") or "").strip()

    def choice(tag: str, choices: tuple[str, ...]) -> str | None:
        value = setting(tag).replace(" ", "").lower()
        if value and value not in choices:
            line = root.findall(f"ElementFields/{tag}")[0].sourceline
            raise ScriptError(f"{name}:{line}: the {tag} '{setting(tag)}' is not supported")
        return value or None

    def properties(group: str) -> dict[str, Property]:
        fields = (field for field in root.iterfind(f"{group}/*") if field.get("Editor") != "hide")
        return {field.tag: _property(field, name) for field in fields if not field.get("AvailableFor")}

    return Declaration(
        setting("Name") or script_name,
        _MODES[choice("ExecutionMode", tuple(_MODES)) or "serialized"],
        setting("ExecutionGroup"),
        choice("ConnectionType", _CONNECTION_TYPES),
        properties("ElementFields"),
        properties("ConnectionFields"),
        bool(setting("FunctionsNodeJSScript") and not setting("ScriptFunctions")),
    )


def _property(field: _Element, name: str) -> Property:
    default = field.get("Default", field.text or "")
    values = [default]
    if default.lstrip().startswith("<ValueDescription"):
        listed = parse_xml(default, f"{name}:{field.sourceline}: the default of {field.tag}")
        values = [value.text or "" for value in listed.iter("Value")]
    editors = field.get("Editor", "inline").split(";")
    return Property(
        values,
        field.get("Type", "string"),
        field.get("Validation", "None"),
        editors,
        field.get("Subtype") or editors[0],
        field.get("Dependency", ""),
        field.get("DependencyCondition", ""),
        field.get("Dependencyvalue", ""),
    )
