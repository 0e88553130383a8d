"""Script packages (`.sscript`), and the declaration that lies beside a bare program."""

import os
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from stepwell import scripts
from stepwell.errors import ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script, Source
from stepwell.reading.archives import DAMAGE, read_member
from stepwell_plugins.switch import archives
from stepwell_plugins.switch.declaration import Declaration, looks_like_declaration, parse_xml, read_declaration

NODE_REFUSAL = "this is a Node.js script for Switch, and only legacy scripts are supported"

_CIPHERTEXT = re.compile(r"(?:[A-Za-z0-9+/]{16,}+={0,2}\s*+)+[A-Za-z0-9+/]*+={0,2}\s*")
_OTHER_LANGUAGES = {".vbs": "VBScript", ".scpt": "AppleScript", ".applescript": "AppleScript"}
_MOST_MEMBERS = 10_000


def is_encrypted(text: str) -> bool:
    return bool(_CIPHERTEXT.fullmatch(text))


def script_in_package(request: ScriptRequest, plugins: Plugins) -> Script:
    name = request.target
    members = _members(request, name)
    declaration = _declaration_in(members, name)
    member = _program_in(members, name)
    if declaration.is_for_node:
        raise ScriptError(f"{name}: {NODE_REFUSAL}")
    source = Source(f"{name}/{member}", scripts.decode(members[member], f"{name}/{member}"))
    files = [name]
    if is_encrypted(source.text):
        if not (beside := _beside(request, ".js")):
            raise ScriptError(
                f"{name}: its program is encrypted. Copy the source out of SwitchScripter, or get it from its author, "
                f"and save it as {Path(name).with_suffix('.js')}; the package then supplies the declaration"
            )
        source = scripts.read_source(request, beside)
        files.append(beside)
    inner = replace(request, runtime="javascript", source=source)
    script = scripts.runtime_for(inner, plugins).prepare(inner, plugins)
    options = {**script.options, "declaration": msgspec.to_builtins(declaration)}
    return msgspec.structs.replace(script, options=options, files=(*script.files, *scripts.real_paths(request, *files)))


def declaration_beside(request: ScriptRequest) -> tuple[Declaration | None, tuple[str, ...]]:
    """From NAME.xml, or else from NAME.sscript; and the path of that file."""
    if name := _beside(request, ".xml"):
        if not (content := scripts.read_bytes(request, name)).strip():
            raise ScriptError(f"{name}: the script's declaration is empty")
        if looks_like_declaration(content):
            return read_declaration(content, name, request.path.stem), scripts.real_paths(request, name)
    if (name := _beside(request, ".sscript")) and scripts.read_bytes(request, name):  # packages hold an empty one
        return _declaration_in(_members(request, name), name), scripts.real_paths(request, name)
    return None, ()


def _beside(request: ScriptRequest, suffix: str) -> str | None:
    wanted = request.path.stem.lower() + suffix
    found = sorted(name for name in os.listdir(request.path.parent) if name.lower() == wanted)
    return str(Path(request.target).with_name(found[-1])) if found else None


def _members(request: ScriptRequest, name: str) -> dict[str, bytes]:
    """The programs and XML files, by name."""
    content = scripts.read_bytes(request, name)
    if not content:
        raise ScriptError(f"{name}: the file is empty; if it comes out of an unpacked package, name the .js beside it")
    try:
        with archives.open_content(content) as archive:
            suffixes = (".js", ".ts", ".xml", *_OTHER_LANGUAGES)
            wanted = [each for each in archives.members(archive) if each.filename.lower().endswith(suffixes)]
            if any("node_modules/" in each.filename for each in wanted):
                raise ScriptError(f"{name}: {NODE_REFUSAL}")
            if len(wanted) > _MOST_MEMBERS or sum(each.file_size for each in wanted) > scripts.MAX_SOURCE_BYTES:
                raise ScriptError(f"{name}: a package may unpack to {scripts.MAX_SOURCE_BYTES >> 20} MiB at most")
            return {each.filename: read_member(archive, each.filename) for each in wanted}
    except (*DAMAGE, OSError) as error:
        raise ScriptError(f"{name}: this is not a script package, which is a ZIP archive: {error}") from None


def _declaration_in(members: dict[str, bytes], name: str) -> Declaration:
    """Found by its content, because the manifest is mostly encrypted."""
    for member, content in members.items():
        if member.lower().endswith(".xml") and looks_like_declaration(content):
            return read_declaration(content, f"{name}/{member}", Path(name).stem)
    raise ScriptError(f"{name}: the package has no declaration, which is an XML file with ElementFields")


def _program_in(members: dict[str, bytes], name: str) -> str:
    programs = [member for member in members if member.lower().endswith(".js")]
    manifest = next((content for member, content in members.items() if member.lower() == "manifest.xml"), b"")
    listed = {}
    if b"<Manifest" in manifest.replace(b"\0", b""):  # in UTF-16 too
        entries = parse_xml(manifest, f"{name}/manifest.xml").iter("ScriptProgramFile")
        listed = {entry.get("ScriptLanguage"): (entry.text or "").strip() for entry in entries}
    if listed.get("JavaScript") in programs:
        return listed["JavaScript"]
    if ("NodeJSScript" in listed and "JavaScript" not in listed) or any(
        each.lower().endswith(".ts") for each in members
    ):
        raise ScriptError(f"{name}: {NODE_REFUSAL}")
    if len(programs) == 1:
        return programs[0]
    if programs:
        raise ScriptError(f"{name}: the package has several programs ({', '.join(programs)}); unpack it and name one")
    languages = {_OTHER_LANGUAGES.get(Path(member).suffix.lower()) for member in members} - {None}
    cause = f"{languages.pop()} is not supported" if languages else "the package has no program"
    raise ScriptError(f"{name}: {cause}; only legacy JavaScript runs")
