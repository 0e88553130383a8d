"""Writes the API's TypeScript declarations from the description of the Python classes."""

import inspect
import json
from collections.abc import Iterator
from datetime import datetime
from types import NoneType
from typing import Any

from stepwell.api.description import CLASSES, Member, Shape, camel_case, members

_TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    datetime: "Date",
    NoneType: "void",
    Any: "any",
}
_START = """// Written by `stepwell editor`.

/** Writes to the job's log. */
declare const console: Record<"debug" | "log" | "info" | "warn" | "error", (...values: any[]) => void>;
/** Loads a module that lies beside the script or is named under `libraries:`. */
declare function require(specifier: string): any;
"""
# Each script has its own globals, and none has a browser's or Node.js's.
_SETTINGS = {
    "compilerOptions": {
        "checkJs": True,
        "lib": ["es2022"],
        "module": "commonjs",
        "moduleDetection": "force",
        "target": "es2022",
        "types": [],
    }
}


def files() -> dict[str, bytes]:
    declarations = _START + "".join(map(_interface, CLASSES))
    return {"stepwell.d.ts": declarations.encode(), "jsconfig.json": json.dumps(_SETTINGS, indent=2).encode() + b"\n"}


def _interface(owner: type) -> str:
    own = [member for member in members() if member.owner is owner]
    settable = {member.python_name for member in own if member.kind == "setter"}
    lines = "".join(f"  {line}\n" for member in own for line in _lines(member, member.python_name in settable))
    return f"\n{_comment(inspect.getdoc(owner) or '')}\ninterface {owner.__name__} {{\n{lines}}}\n"


def signature(member: Member) -> str:
    parameters = ", ".join(
        f"{'fallback' if each.name == 'default' else camel_case(each.name)}{'?' * each.optional}: {_type(each.shape)}"
        for each in member.parameters
    )
    return f"{member.name}({parameters}): {_type(member.result)}"


def _lines(member: Member, settable: bool) -> Iterator[str]:
    yield _comment(member.doc)
    yield f"{signature(member)};"
    if member.kind == "getter":
        yield _comment(member.doc)
        yield f"{'' if settable else 'readonly '}{camel_case(member.python_name)}: {_type(member.result)};"


def _comment(doc: str) -> str:
    return "/** " + " ".join(doc.replace("*/", "*\\/").split()) + " */"


def _type(shape: Shape) -> str:
    if shape.item:
        name = f"{'Array<' if shape.base is list else 'Record<string, '}{_type(shape.item)}>"
    else:
        name = _TYPES.get(shape.base) or shape.base.__name__
    return f"{name} | null" if shape.nullable else name
