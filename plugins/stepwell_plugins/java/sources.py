"""Gathers a Java source file and the neighbours that it may need."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stepwell import scripts
from stepwell.flow.model import ScriptRequest

_COMMENT_OR_TEXT = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"?|\'(?:\\.|[^\'\n])\'', re.DOTALL
)
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)\s*;")
_DOTTED_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")


class JavaFile(NamedTuple):
    name: str  # as the user would call it
    text: str
    package: tuple[str, ...]

    @property
    def class_name(self) -> str:
        return ".".join((*self.package, Path(self.name).stem))

    @property
    def place_on_source_path(self) -> str:
        return self.class_name.replace(".", "/") + ".java"


def gather(request: ScriptRequest) -> list[JavaFile]:
    """The requested file first. A neighbour is taken if its name is mentioned; javac compiles only those it needs."""
    found: dict[str, JavaFile] = {}
    pending = [os.path.normpath(request.target)]

    @cache
    def classes_in(folder: str) -> set[str] | None:
        path = request.folder / folder
        return {file.stem for file in path.glob("*.java")} if os.path.isdir(path) else None

    while pending:
        if (name := pending.pop()) in found:
            continue
        text = scripts.read_source(request, name).text
        code = _COMMENT_OR_TEXT.sub(" ", text)
        declared = _PACKAGE.search(code)
        found[name] = JavaFile(name, text, tuple(declared[1].split(".")) if declared else ())
        pending += _mentioned(request.folder, found[name], code, classes_in)
    return list(found.values())


def _mentioned(base: Path, file: JavaFile, code: str, classes_in: Callable[[str], set[str] | None]) -> list[str]:
    own = os.path.dirname(file.name)
    in_package_folder = file.package and Path(os.path.abspath(base / own)).parts[-len(file.package) :] == file.package
    root = os.path.join(own, *[".."] * len(file.package)) if in_package_folder else own
    names = [name.split(".") for name in set(_DOTTED_NAME.findall(code))]
    words = {word for name in names for word in name}

    def packages(name: list[str]) -> Iterator[str]:
        folder = root
        for word in name if name[1:] else ():
            if classes_in(folder := os.path.join(folder, word)) is None:
                return
            yield folder

    return sorted(
        os.path.normpath(os.path.join(folder, f"{stem}.java"))
        for folder in {own, *(folder for name in names for folder in packages(name))}
        for stem in words & (classes_in(folder) or set())
    )
