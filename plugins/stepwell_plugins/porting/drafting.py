"""Guesses, from the text of scripts and settings, the grants and path maps that they will need."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from stepwell.errors import Place
from stepwell.flow.model import Want
from stepwell.names import mapped_path
from stepwell.protocol import Source
from stepwell_sandbox.policy import Grants, lies_in

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\[\w.-]+\\")
_PATH_IN_CODE = re.compile(
    r"""(?:^|(?<=[\s'"=>(]))((?:[A-Za-z]:[\\/]|/(?:tmp|var|srv|opt|home|mnt|media|data|etc|root|usr/local)\b)"""
    r"""[^\s'"`;|&<>()$*%]*)"""
)
_WRITES = re.compile(
    r""">\s*["']?[/A-Za-z]|\b(?:rm|mv|cp|mkdir|touch|tee|gzip|rsync)\s|Writer|OutputStream|write|delete|mkdir|rename"""
    r"""|["'][wa]b?["']"""
)
_NETWORK = re.compile(r"(?:^|[\s;|(`])(?:curl|wget|ssh|scp|sftp|ftp)\s|\bjava\.net\.|\bjdbc:")
_COMMENT = re.compile(r"\s*(?:#|//|\*|/\*)")
_PLACEHOLDER = "/srv/CHANGE-ME"


def is_windows_path(text: str) -> bool:
    return bool(_WINDOWS_PATH.match(text))


def wants_in_code(source: Source) -> Iterator[Want]:
    for number, line in enumerate(source.text.split("\n"), source.first_line):
        if _COMMENT.match(line) or len(line) > 1000:  # minified libraries are full of what looks like paths
            continue
        place = Place(source.name, number)
        if _NETWORK.search(line):
            yield Want(place, "net")
        for found in _PATH_IN_CODE.finditer(line):
            path = found[1].replace("\\\\", "\\")
            if path.startswith("/") and not line[: found.start()].strip(" \t\"'"):
                yield Want(place, "exec", path)
            else:
                yield Want(place, "write" if _WRITES.search(line) else "read", path)


def wants_in_settings(settings: Mapping[str, object], place: Place) -> Iterator[Want]:
    for value in settings.values():
        if isinstance(value, str) and (is_windows_path(value) or _PATH_IN_CODE.fullmatch(value)):
            yield Want(place, "read", value)


@dataclass
class Draft:
    """What is wanted and not yet given, each with the first place that wants it."""

    grants: dict[str, dict[str, Place]] = field(default_factory=dict)
    maps: dict[str, Place] = field(default_factory=dict)

    def add(self, wants: Iterable[Want], given: Grants, path_map: Mapping[str, str]) -> None:
        covered = {"read": (*given.read, *given.write, *given.exec), "write": given.write, "exec": given.exec}
        for place, kind, target in wants:
            if kind == "net":
                if not given.net:
                    self.grants.setdefault(kind, {}).setdefault("", place)
                continue
            path = self._on_this_machine(target, path_map, place)
            if kind != "exec" and not os.path.isdir(path) and os.path.dirname(path) != "/":
                path = os.path.dirname(path) if os.path.splitext(path)[1] or os.path.exists(path) else path
            if not lies_in(os.path.realpath(path), covered[kind]):
                self.grants.setdefault(kind, {}).setdefault(path, place)

    def _on_this_machine(self, path: str, path_map: Mapping[str, str], place: Place) -> str:
        if is_windows_path(mapped := mapped_path(path, path_map)):
            windows = PureWindowsPath(path)
            top = PureWindowsPath(*(windows.parent if windows.suffix else windows).parts[:2])
            self.maps.setdefault(str(top).lower(), place)
            mapped = mapped_path(path, {str(top): _stand_in(str(top))})
        return os.path.normpath(mapped)

    def _needed(self, kind: str) -> dict[str, Place]:
        paths = self.grants.get(kind, {})
        writable = list(self.grants.get("write", ())) if kind == "read" else []
        return {
            path: place
            for path, place in sorted(paths.items())
            if not lies_in(path, writable) and not lies_in(path, (other for other in paths if other != path))
        }

    def as_json(self) -> dict[str, object]:
        allow = {kind: kind == "net" or list(paths) for kind in self.grants if (paths := self._needed(kind))}
        return {"allow": allow, "map_path": {prefix: _stand_in(prefix) for prefix in self.maps}}

    def as_yaml(self) -> Iterator[str]:
        yield "allow:" if self.grants else "allow: {}"
        for kind in ("read", "write", "exec"):
            if paths := self._needed(kind):
                yield f"  {kind}:"
                yield from (f"    - {_quoted(path)}  # {place}" for path, place in paths.items())
        yield from (f"  net: true  # {place}" for place in self._needed("net").values())
        if self.maps:
            yield "map_path:"
            yield from (f"  {_quoted(start)}: {_quoted(_stand_in(start))}  # {at}" for start, at in self.maps.items())


def _stand_in(prefix: str) -> str:
    return "/".join((_PLACEHOLDER, *re.findall(r"[^\\/:]+", prefix.lower())))


def _quoted(text: str) -> str:
    return f"'{text}'" if text.isprintable() and "'" not in text else json.dumps(text)
