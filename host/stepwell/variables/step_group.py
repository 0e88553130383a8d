"""`[Step...]`: the flow, the element and the clock."""

import os

from stepwell.variables.definitions import Arguments, Definition, Kind, Scope
from stepwell.variables.formatting import whole_number

_DEFAULT_WIDTH, _MAX_WIDTH = 5, 15


def _count(scope: Scope, arguments: Arguments) -> str:
    width = whole_number(arguments, "Width")
    width = _DEFAULT_WIDTH if width is None else max(1, min(width, _MAX_WIDTH))
    key = f"counter:{arguments['Id']}" if arguments.get("Id") else f"counter of element:{scope.step.element}"
    return f"{scope.step.count(key) % 10**width:0{width}}"


DEFINITIONS = {
    "Step.Counter": Definition(Kind.TEXT, _count, optional=("Id", "Width")),
    "Step.Date": Definition(Kind.DATE, lambda scope, _: scope.now),
    "Step.ElementName": Definition(Kind.TEXT, lambda scope, _: scope.step.element),
    "Step.FlowName": Definition(Kind.TEXT, lambda scope, _: scope.step.flow),
    "Step.Language": Definition(Kind.TEXT, lambda *_: "enUS"),
    "Step.LanguageEnvironment": Definition(Kind.TEXT, lambda *_: "English"),
    "Step.OutgoingName": Definition(Kind.LIST, lambda scope, _: sorted(scope.step.routes, key=str.casefold)),
    "Step.ServerName": Definition(Kind.TEXT, lambda *_: os.uname().nodename),
}
