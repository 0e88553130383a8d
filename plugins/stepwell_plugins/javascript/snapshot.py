"""Gathers a script with its libraries and modules. Nothing of them runs in the host, and a worker reads no file."""

import json
import os
from importlib.resources import files
from pathlib import Path

from stepwell import libraries, scripts
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.protocol import Script, Source
from stepwell_plugins.javascript import npm
from stepwell_plugins.javascript.modules import Links, Module

_CODE = (".js", ".cjs", ".mjs")
_NODE_MODULES = ("assert", "buffer", "child_process", "crypto", "fs", "http", "https", "net", "os", "path", "util")


class _Unresolved(Exception):
    """It is thrown in the script, which may have a way to do without."""


class Snapshot:
    def __init__(self, request: ScriptRequest, foreign_suffixes: tuple[str, ...]) -> None:
        self._request = request
        self._roots = [request.folder, request.path.parent, *libraries.folders(request)]
        self._named = [name for name in request.libraries if self._is_ours(name, foreign_suffixes)]
        self._packages: dict[str, Path] = {}  # those that are imported, by their entry
        self._names: dict[Path, str] = {}  # of the modules, by their real path
        self._unread: list[Path] = []

    def script(self, runtime: str, loader: str) -> Script:
        request = self._request
        main = scripts.read_source(request)
        module = Module(main)
        if module.exports:
            self._names[request.path.resolve()] = main.name
        links = self._links(module, request.path)
        first, last = [], [main]
        if module.exports:
            definition = module.definition(links, is_main=True)
            last = [definition._replace(text=f"{definition.text}__modules.start({json.dumps(main.name)});")]
        while self._unread:
            first.append(self._definition(self._unread.pop()))
        if module.exports or module.uses_require:
            own = files(__package__).joinpath("modules.js").read_text()
            offer = "" if module.exports else f"__modules.offer({json.dumps(links)});"
            first.insert(0, Source("", own + offer))  # with no name, errors point past it
        plain = [name for name in self._named if not self._is_module(name)]
        first += (
            npm.fetch(name, request.place) if npm.is_package(name) else scripts.read_source(request, name)
            for name in plain
        )
        code = scripts.real_paths(request, request.target, *(name for name in plain if not npm.is_package(name)))
        return Script(runtime, loader, request.target, (*first, *last), files=(*code, *map(str, self._names)))

    def _is_ours(self, name: str, foreign_suffixes: tuple[str, ...]) -> bool:
        path = self._request.folder / name
        if npm.is_package(name):
            return True
        if name.lower().endswith(foreign_suffixes) or os.path.isdir(path):
            return False
        if os.path.exists(path) or "/" in name or name.lower().endswith(_CODE):
            return True
        if libraries.installed_packages(name):
            return False
        cause = f"library '{name}' is no file, folder or installed Python package; one from npm reads {name}@1.2.3"
        raise ConfigurationError(Problem(self._request.place, cause))

    def _is_module(self, library: str) -> bool:
        """A library that nothing imports runs as a plain script, before the script."""
        path = (self._request.folder / library).resolve()
        return library in self._packages or path in self._names or path.suffix.lower() == ".json"

    def _definition(self, path: Path) -> Source:
        name = self._names[path]
        text = scripts.decode(scripts.read_bytes(self._request, str(path)), name)
        if path.suffix.lower() == ".json":
            try:
                json.loads(text)
            except (ValueError, RecursionError) as error:
                raise ScriptError(f"{name}:{getattr(error, 'lineno', 1)}: it is not JSON: {error}") from None
            text = f"module.exports = JSON.parse({json.dumps(text)});"
        module = Module(Source(name, text))
        return module.definition(self._links(module, path))

    def _links(self, module: Module, path: Path) -> Links:
        links = {}
        for specifier in module.specifiers:
            try:
                links[specifier] = {"module": self._admit(self._resolve(specifier, path.parent))}
            except _Unresolved as cause:
                links[specifier] = {"refusal": f"cannot load '{specifier}': {cause}"}
        return links

    def _resolve(self, specifier: str, folder: Path) -> Path:
        if specifier.startswith((".", "/")):
            if found := _file_at(folder / specifier):
                return found
            raise _Unresolved("there is no such file")
        parts = specifier.split("/")
        package, inner = "/".join(parts[: 1 + specifier.startswith("@")]), parts[1 + specifier.startswith("@") :]
        places = [*(each / "node_modules" / package for each in (folder, *folder.parents))]
        places += (each / package for each in libraries.folders(self._request))
        for entry in self._named:
            if npm.is_package(entry) and entry.rpartition("@")[0] == package:
                self._packages[entry] = npm.folder(entry, self._request.place).resolve()
                places = [self._packages[entry]]
        for place in places:
            if found := _exported(place, "/".join((".", *inner))) or _file_at(place.joinpath(*inner)):
                return found
        if package.startswith("node:") or package in _NODE_MODULES:
            raise _Unresolved("Node.js's modules do not exist here; step.readText and step.writeText reach files")
        raise _Unresolved(f"add `libraries: [{package}@VERSION]` to the element, or start a file's name with ./")

    def _admit(self, path: Path) -> str:
        """The host reads with more rights than the script has, so data must be named, and code must be the flow's."""
        request, real = self._request, path.resolve()
        if real in self._names:
            return self._names[real]
        name = libraries.shown(path, request)
        if entry := next((entry for entry, folder in self._packages.items() if real.is_relative_to(folder)), None):
            name = f"{entry}/{real.relative_to(self._packages[entry])}"
        elif str(real) not in scripts.real_paths(request, *self._named):
            is_code = real.suffix.lower() in (*_CODE, *[".json"] * ("node_modules" in real.parts))
            if not (is_code and libraries.is_within(real, self._roots)):
                line = f"libraries: [{json.dumps(name, ensure_ascii=False)}]"
                raise _Unresolved(f"the sandbox refused reading it; add `{line}` to the element, or pass --library")
        self._names[real] = name
        self._unread.append(real)
        return name


def _file_at(path: Path) -> Path | None:
    """Node.js's rules: the file, the file with an extension, or the folder's main file."""
    main = npm.manifest(path).get("main")
    for base in (path, *([path / main] if isinstance(main, str) else ())):
        candidates = (base, *(f"{base}{suffix}" for suffix in (*_CODE, ".json")))
        if found := next((each for each in candidates if os.path.isfile(each)), None):
            return Path(os.path.normpath(found))
    indexes = (path / str(main) / "index.js", path / "index.js")
    return next((Path(os.path.normpath(each)) for each in indexes if os.path.isfile(each)), None)


def _exported(package: Path, subpath: str) -> Path | None:
    """By the `exports` of its package.json. A build for browsers does without Node.js's modules."""
    target = npm.manifest(package).get("exports")
    has_subpaths = isinstance(target, dict) and any(key.startswith(".") for key in target)
    target = target.get(subpath) if isinstance(target, dict) and has_subpaths else target if subpath == "." else None
    while isinstance(target, dict | list) and target:
        conditions = ("browser", "require", "default", "import")
        target = target[0] if isinstance(target, list) else next(filter(None, map(target.get, conditions)), None)
    return _file_at(package / target) if isinstance(target, str) else None
