"""Gathers a script with the modules that it imports. This runs in the host, so nothing is imported."""

import ast
import os
import re
import tokenize
from codecs import BOM_UTF8, lookup
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from itertools import accumulate
from pathlib import Path

from stepwell import libraries, scripts
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.protocol import Script, Source
from stepwell_plugins.python.allowed import STANDARD
from stepwell_sandbox.policy import Grants, lies_in
from stepwell_sandbox.system import python_folders

_NOT_TEXT = bytes((0, *range(128, 256)))  # left out of the search for a declared encoding
_ENDLESS_NAME = re.compile(r"\b(?:import|from)[ \t]++(?:\w++\.){1000}")
_NO_CHARACTER_SETS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")


class Snapshot:
    def __init__(self, request: ScriptRequest) -> None:
        self._request = request
        self._roots = [request.path.parent, *libraries.folders(request)]
        self._named: dict[str, Path] = {}  # files, and folders that are packages
        self._installed: dict[str, tuple[str | None, list[str]]] = {}  # the file to load, and a package's folders
        self._found: dict[str, Path] = {}  # by dotted name; a folder for a package
        self._sources: dict[str, Source] = {}
        for name in request.libraries:
            self._note_library(name)

    def script(self, runtime: str, loader: str) -> Script:
        request = self._request
        main = _read(request, request.target)
        wanted = [*self._named, *_imports(main, "")]
        while wanted:
            for name in accumulate(wanted.pop().split("."), "{}.{}".format):
                if name not in self._found and (source := self._take(name)):
                    wanted += _imports(source, name if self._found[name].is_dir() else name.rpartition(".")[0])
                if name not in self._found:
                    break
        sources = (*self._sources.values(), main)
        options = {
            "folder": os.path.abspath(request.folder),
            "local": {
                name: (self._sources[name].name if name in self._sources else None, path.is_dir())
                for name, path in self._found.items()
            },
            "installed": self._installed,
        }
        places = (
            os.path.realpath(path)
            for file, folders in self._installed.values()
            for path in folders or [file or ""]
            if path
        )
        usual = [os.path.realpath(folder) for folder in python_folders()]
        needs = Grants(read=tuple(path for path in places if not lies_in(path, usual)))
        files = scripts.real_paths(request, *(source.name for source in sources))
        return Script(runtime, loader, request.target, sources, options, needs, files)

    def _note_library(self, name: str) -> None:
        path = self._request.folder / name
        if name.lower().endswith(".py"):
            self._named[path.stem] = path
        elif os.path.isfile(path / "__init__.py"):
            self._named[os.path.basename(os.path.abspath(path))] = path
        elif not os.path.exists(path) and "@" not in name:
            self._note_package(name)

    def _note_package(self, name: str) -> None:
        if not (modules := libraries.installed_packages(name)):
            cause = f"library '{name}' is no file, folder or installed Python package"
            advice = "" if "/" in name or "." in name else f"; install it beside Stepwell with `pip install {name}`"
            raise ConfigurationError(Problem(self._request.place, cause + advice))
        for spec in filter(None, map(find_spec, modules)):
            file = spec.origin if spec.has_location else None
            self._installed[spec.name] = file, list(spec.submodule_search_locations or ())

    def _take(self, name: str) -> Source | None:
        if not (path := self._locate(name)):
            return None
        self._found[name] = path
        file = path / "__init__.py" if os.path.isdir(path) else path
        if self._named.get(name) == file or (file.is_file() and libraries.is_within(file, self._roots)):
            self._sources[name] = _read(self._request, libraries.shown(file, self._request))
        return self._sources.get(name)

    def _locate(self, name: str) -> Path | None:
        """A step called `email.py` must not take the place of the standard module for its neighbours."""
        parent, _, last = name.rpartition(".")
        if name in self._named:
            return self._named[name]
        if name in STANDARD or name in self._installed or (parent and parent not in self._found):
            return None
        places = [self._found[parent]] if parent else self._roots
        candidates = (
            *(file for place in places for file in (place / last / "__init__.py", place / f"{last}.py")),
            *(place / last for place in places),
        )
        for path in candidates:
            exists = os.path.isfile(path) if path.suffix else os.path.isdir(path)
            if exists and libraries.is_within(path, self._roots):
                return path.parent if path.name == "__init__.py" else path
        return None


def _imports(source: Source, package: str) -> Iterator[str]:
    """All that may name a module. What is wrong with the source is for the worker to say."""
    if "import" not in source.text:
        return
    if long := _ENDLESS_NAME.search(source.text):  # Python's parser takes the square of its length in memory
        line = source.first_line + source.text.count("\n", 0, long.start())
        raise ScriptError(f"{source.name}:{line}: a dotted name may have 1,000 parts at most")
    try:
        tree = ast.parse(source.text, source.name)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _read(request: ScriptRequest, name: str) -> Source:
    if request.source and name == request.target:
        return request.source
    content = scripts.read_bytes(request, name)
    head = (line.translate(None, _NOT_TEXT) for line in content.splitlines(keepends=True)[:2])
    try:
        declared, _ = tokenize.detect_encoding(lambda: next(head, b""))
        is_usual = declared == "utf-8" or content.startswith(BOM_UTF8)  # an editor that adds one keeps the comment
        if not is_usual and lookup(declared).name in _NO_CHARACTER_SETS:
            raise LookupError
        return Source(name, scripts.decode(content, name, None if is_usual else declared))
    except SyntaxError, LookupError, UnicodeError:
        raise ScriptError(f"{name}:1: the encoding that it declares is not supported; save it as UTF-8") from None
