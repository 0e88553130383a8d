# ruff: noqa: N802, N815
"""The arguments that a JavaScript or Python job declares and reads."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from stepwell.values import Json
from stepwell_plugins.java.packages import JavaClasses
from stepwell_plugins.js7 import arguments
from stepwell_plugins.js7.arguments import Argument, Declaration
from stepwell_plugins.js7.conversion import Kind, convert
from stepwell_plugins.js7.jobs.script_values import spelled
from stepwell_plugins.js7.processing import displayed

# By the simple name of a type in Python, JavaScript or Java.
_KINDS = {
    **dict.fromkeys(("str", "String"), Kind("FLAT", "STRING")),
    **dict.fromkeys(("bool", "Boolean"), Kind("FLAT", "BOOLEAN")),
    **dict.fromkeys(("int", "Number", "Long"), Kind("FLAT", "LONG")),
    **dict.fromkeys(("float", "Double"), Kind("FLAT", "DOUBLE")),
    **dict.fromkeys(("list", "tuple", "Array", "List", "ArrayList"), Kind("LIST")),
    **dict.fromkeys(("set", "Set", "HashSet"), Kind("SET")),
    **dict.fromkeys(("dict", "Map", "Object", "HashMap"), Kind("MAP")),
    **dict.fromkeys(("Path", "PosixPath", "UnixPath"), Kind("FLAT", "PATH")),
    **{name: Kind("FLAT", name.upper()) for name in ("Integer", "BigDecimal", "File", "URI", "Charset")},
}
_JAVA_FACTORIES: dict[str, Callable[[Callable[[str], Any], str], Any]] = {
    "FILE": lambda java, text: java("java.io.File")(text),
    "PATH": lambda java, text: java("java.io.File")(text).toPath(),
    "URI": lambda java, text: java("java.net.URI")(text),
    "CHARSET": lambda java, text: java("java.nio.charset.Charset").forName(text),
    "BIGDECIMAL": lambda java, text: java("java.math.BigDecimal")(text),
}


@dataclass
class JobArgument:
    """`js7.JobArgument`: a declaration as a script writes it."""

    name: str
    required: bool = False
    defaultValue: Any = None
    displayMode: str | None = "UNMASKED"
    type: Any = None  # a class, or the name of one of JavaScript's


class Declared:
    def __init__(self, written: JobArgument) -> None:
        default = written.defaultValue
        self._type = type(default) if written.type is None else written.type
        name = self._type if isinstance(self._type, str) else self._type.__name__.rpartition(".")[2]
        kind = _KINDS.get(name, Kind())
        if kind.shape != "FLAT":
            default = None  # JS7 discards these defaults
        elif isinstance(default, str | int | float):
            try:
                default = convert(default, kind)
            except ValueError:
                raise ValueError(
                    f"the default of {arguments.unconvertible(written.name, default, kind, False)}"
                ) from None
        self.default = default
        self.mode = written.displayMode or "UNMASKED"
        text = None if default is None else spelled(default)
        self.declaration = Declaration(written.name, kind, bool(written.required), self.mode == "MASKED", text)

    @classmethod
    def of(cls, declaration: Declaration) -> Declared:
        declared = cls(JobArgument(declaration.name, False, declaration.default, "MASKED" * declaration.masked))
        declared.declaration = declaration
        return declared

    def wrap(self, value: Json, java: JavaClasses, map_path: Callable[[str], str]) -> Any:
        """Give a converted value the class that JSON lacks."""
        flat = self.declaration.kind.flat
        if flat not in _JAVA_FACTORIES or hasattr(value, "toString") or isinstance(value, PurePath):
            return value
        text = map_path(value) if flat in ("PATH", "FILE") else str(value)
        if isinstance(self._type, type) and issubclass(self._type, PurePath):
            return Path(text)
        try:
            return _JAVA_FACTORIES[flat](java.type, text)
        except Exception:
            name, kind, masked = self.declaration.name, self.declaration.kind, self.declaration.masked
            raise ValueError(arguments.unconvertible(name, value, kind, masked)) from None


class ValueSource:
    def __init__(self, source_type: str, detail: str | None) -> None:
        self.type = source_type
        self._detail = detail

    def getSource(self) -> str | None:
        return self._detail

    def __getattr__(self, name: str) -> Callable[[], bool]:
        """isTypeOrder, isTypeJobNode and the like."""
        if not name.startswith("isType"):
            raise AttributeError(name)
        return lambda: name[6:].upper() == self.type.replace("_", "")

    def __str__(self) -> str:
        return self.type


class DetailValue:
    def __init__(self, value: Any, source: str | None) -> None:
        self._value = value
        self._source = source

    def getValue(self) -> Any:
        return self._value

    def getSource(self) -> str | None:
        return self._source


class BoundArgument:
    """An argument with its value, as the step hands it out."""

    def __init__(self, found: Argument, value: Any, declared: Declared | None) -> None:
        self._found = found
        self._value = value
        self._declared = declared

    def getName(self) -> str:
        return self._found.name

    def getValue(self) -> Any:
        return self.getDefaultValue() if self._value is None else self._value

    def setValue(self, value: Any) -> None:
        self._value = value

    def getDefaultValue(self) -> Any:
        return self._declared and self._declared.default

    def isRequired(self) -> bool:
        return bool(self._declared and self._declared.declaration.required)

    def isDirty(self) -> bool:
        return bool(self.getValue() != self.getDefaultValue())

    def isEmpty(self) -> bool:
        return self.getValue() in (None, "", [], {})

    def isTrue(self) -> bool:
        return self.getValue() is True

    def getType(self) -> str:
        return "DECLARED" if self._declared else "UNDECLARED"

    def getValueSource(self) -> ValueSource:
        return ValueSource(self._found.source, self._found.detail)

    def getDisplayMode(self) -> str:
        return self._declared.mode if self._declared else "UNKNOWN"

    def getDisplayValue(self) -> str | None:
        covers = {"MASKED": arguments.MASK, "UNKNOWN": "<hidden>"}
        value = self.getValue()
        return None if value is None else covers.get(self.getDisplayMode()) or displayed(spelled(value))

    def toString(self) -> str:
        return f"{self.getName()}[value={self.getDisplayValue()} source={self._found.source}]"

    __str__ = __repr__ = toString
