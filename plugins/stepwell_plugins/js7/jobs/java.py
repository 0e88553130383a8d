"""What the Java classes of the Job API ask of Python."""

from typing import Any

import msgspec

from stepwell.values import Json
from stepwell_plugins.js7 import arguments, conversion
from stepwell_plugins.js7.arguments import Declaration, Resolution
from stepwell_plugins.js7.jobs import file_variables
from stepwell_plugins.js7.processing import Processing


class JavaProcessing(Processing):
    """The companion of a Java OrderProcessStep."""

    def declare(self, declarations: list[Any], given: dict[str, Json], only: str | None) -> Resolution:
        declared = [msgspec.convert(each, Declaration) for each in declarations]
        return self.resolver(declared, given, only).resolve() if only else self.resolve(declared, given)

    def verdict(self, mock_level: str, missing: list[str], errors: list[str]) -> tuple[str | None, bool]:
        return self.judge(Resolution([arguments.Argument("mock_level", mock_level)], [], missing, errors))

    def file_variables(self, given: dict[str, Json]) -> dict[str, Json]:
        return file_variables.read(self, given)


def convert(declaration: list[Any], value: Json) -> Json:
    declared = msgspec.convert(declaration, Declaration)
    try:
        return conversion.convert(value, declared.kind)
    except ValueError:
        raise ValueError(unconvertible(declaration, value)) from None


def unconvertible(declaration: list[Any], value: Json) -> str:
    declared = msgspec.convert(declaration, Declaration)
    return arguments.unconvertible(declared.name, value, declared.kind, declared.masked)
