"""From a JavaScript snapshot to that of a Switch script. This runs in the host, and runs nothing of the script."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stepwell.errors import Place, Problem, ScriptError
from stepwell.flow.model import DEFAULT_TIMER_INTERVAL, ScriptRequest
from stepwell.protocol import LinkType, Script, Source
from stepwell_plugins.switch.declaration import Declaration
from stepwell_plugins.switch.language import review
from stepwell_plugins.switch.language.parser import parse
from stepwell_plugins.switch.language.tokens import LegacySyntaxError
from stepwell_plugins.switch.language.translator import translate_script
from stepwell_plugins.switch.packages import NODE_REFUSAL, declaration_beside, is_encrypted

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""", re.DOTALL)
_ENTRY = r"(?:jobArrived|timerFired|webhookTriggered)"
_LEGACY = re.compile(rf"\bfunction\s+{_ENTRY}\s*\(|(?<![.\w]){_ENTRY}\s*=\s*function\b")
_NODE = re.compile(
    rf"\basync\s+function\s+{_ENTRY}\b|\b{_ENTRY}\s*=\s*async\b|\bexports\.{_ENTRY}\b"
    r"|\bfunction\s+jobArrived\s*\([^,()]*,[^,()]*,\s*\w|\bfunction\s+timerFired\s*\([^,()]*,\s*flowElement\b"
    r"|\bfunction\s+(?:flowSt(?:art|op)Triggered|httpRequestTriggered(?:Sync|Async))\b"
)
_PERSISTENT = re.compile(r"(?<![.\w])persistent\s*[.\[=]|\bfunction\s+(?:initialize|finalize)Processing\b")
_MAY_SHARE_DATA = re.compile(r"ScriptData|GlobalData|\beval\s*\(")
_CONNECTION_TYPES: dict[str | None, tuple[LinkType, ...]] = {
    None: (),
    "move": ("move",),
    "trafficlight": ("data", "log", "data_with_log"),
    "filter": ("filter", "folder_filter"),
    "folderfilter": ("folder_filter",),
}


def adapted(script: Script, request: ScriptRequest) -> Script | None:
    main = script.sources[-1]
    code = _code_of(main)
    if is_encrypted(main.text):
        raise ScriptError(
            f"{main.name}: the program is encrypted. Copy the source out of SwitchScripter, "
            "or get it from its author, and save it in place of this file"
        )
    if found := _NODE.search(code):
        raise ScriptError(f"{main.name}:{main.first_line + code.count(chr(10), 0, found.start())}: {NODE_REFUSAL}")
    if not _is_legacy(script):
        return None
    declaration: Declaration | None
    if "declaration" in script.options:
        declaration, files = msgspec.convert(script.options["declaration"], Declaration), script.files[:0]
    else:
        declaration, files = declaration_beside(request)
    if declaration is None:
        declaration = Declaration(Path(script.name).stem, "persistent" if _PERSISTENT.search(code) else "serialized")
    locks = [] if declaration.mode == "concurrent" else [f"execution group {declaration.group or declaration.name}"]
    if any("ScriptData" in source.text for source in script.sources):
        locks.append("ScriptData")  # scripts hand jobs over there, in files that they write by several calls
    return msgspec.structs.replace(
        script,
        loader="stepwell_plugins.switch.program:SwitchProgram",
        sources=tuple(map(_translated, script.sources)),
        options={"declaration": msgspec.to_builtins(declaration), "default_interval": DEFAULT_TIMER_INTERVAL},
        files=(*script.files, *files),
        rerun=True,
        waits=True,
        connection_types=_CONNECTION_TYPES[declaration.connection_type],
        uses_data_folder=any(_MAY_SHARE_DATA.search(source.text) for source in script.sources),
        locks=tuple(locks),
    )


def inspected(script: Script) -> Iterator[Problem]:
    """Warnings only: what cannot run at all is refused when the script is loaded."""
    for source in script.sources if _is_legacy(script) else ():
        try:
            findings = review.doubts(parse(source.text))
        except LegacySyntaxError:
            continue
        for line, cause in findings:
            yield Problem(Place(source.name, source.first_line + line - 1), cause, warning=True)


def _is_legacy(script: Script) -> bool:
    return "declaration" in script.options or bool(_LEGACY.search(_code_of(script.sources[-1])))


def _code_of(source: Source) -> str:
    return _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n") or " ", source.text)


def _translated(source: Source) -> Source:
    try:
        tree = parse(source.text)
        findings = review.refusals(tree)
        text = translate_script(tree)
    except LegacySyntaxError as error:
        findings = [(error.line, error.cause)]
    if findings:
        raise ScriptError("\n".join(f"{source.name}:{source.first_line + line - 1}: {why}" for line, why in findings))
    return source._replace(text=text)
