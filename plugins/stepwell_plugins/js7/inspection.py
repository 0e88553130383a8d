"""For `check`: the vendor's classes that a job names, and that neither we nor its class path have."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwell.errors import Place, Problem
from stepwell.flow.model import ScriptRequest
from stepwell.protocol import Script, Source
from stepwell_plugins.java import classpath
from stepwell_plugins.java.classfile import outline_of

_OURS = Path(__file__).parent / "java"
_VENDORS_CLASS = re.compile(r"(?:com/sos|js7)/[\w/$]+", re.ASCII)
_IN_SCRIPT = re.compile(r"^(?![ \t]*(?://|#)).*?\b(com\.sos(?:\.[a-z0-9_]+)+\.[A-Z]\w*)", re.MULTILINE)


def of_class(script: Script, request: ScriptRequest) -> Iterator[Problem]:
    entries = [Path(each) for each in script.options.get("classpath", ())]
    code = classpath.read_class(script.options.get("class", ""), entries) or b""
    named = {text.replace("/", ".") for text in outline_of(code).texts if _VENDORS_CLASS.fullmatch(text)}
    for name in sorted(named):
        if _is_missing(name, entries):
            yield _problem(request.place, name)


def of_script(source: Source, request: ScriptRequest) -> Iterator[Problem]:
    for found in _IN_SCRIPT.finditer(source.text):
        if _is_missing(found[1], classpath.expand(request)):
            yield _problem(Place(source.name, source.first_line + source.text.count("\n", 0, found.start())), found[1])


def _is_missing(name: str, entries: list[Path]) -> bool:
    source = _OURS / (name.partition("$")[0].replace(".", "/") + ".java")
    return not source.exists() and classpath.read_class(name, entries) is None


def _problem(place: Place, name: str) -> Problem:
    return Problem(place, f"the job uses {name}, which is not built in; add the jar that holds it under `classpath:`")
