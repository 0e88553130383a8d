"""The files of a live folder, and the ways in which they refer to each other."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from lxml import etree

from stepwell.errors import ConfigurationError, Place, Problem, ScriptError, did_you_mean
from stepwell.flow.grants import resolve
from stepwell.flow.model import Overrides, Want
from stepwell.flow.zones import machine_time_zone
from stepwell.reading import MAX_FILE_BYTES, read_bytes, too_large
from stepwell.scripts import decode
from stepwell_plugins.jobscheduler import schema
from stepwell_plugins.jobscheduler.live.entries import KINDS, Entry, entries_in
from stepwell_plugins.jobscheduler.live.inputs import Inputs, Tracker
from stepwell_plugins.jobscheduler.markup import Tag, time_zone
from stepwell_plugins.jobscheduler.spooler.variables import substitute
from stepwell_plugins.porting.sidecar import Sidecar

_DEEPEST_INCLUDE = 10
_MOST_INCLUDES = 1000
_LONGEST_XPATH = 500
_NESTED_CONDITION = re.compile(r"\[[^]]*\[")
_MOST_SUGGESTIONS = 20  # each compares a name with all the others
_DATE_JS = (
    ". Put the file there (it is lib/date.js in `npm pack datejs@0.0.2`), "
    "or add `libraries: [datejs@0.0.2]` to stepwell.yaml"
)


class Folder:
    def __init__(self, root: Path, sidecar: Sidecar, overrides: Overrides) -> None:
        self.root = root
        self.sidecar = sidecar
        self.overrides = overrides
        self.problems: dict[Problem, None] = {}
        self.wants: list[Want] = []
        self.tracker = Tracker()
        self.lacks: dict[Problem, None] = {}
        self._included = 0  # bytes, for what is being made
        self._made: dict[tuple[Entry, str], tuple[Any, Inputs]] = {}

    @cached_property
    def _entries(self) -> dict[str, dict[str, Entry]]:
        found: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        for entry in (*entries_in(self.root), *self._inline):
            self.tracker.files[os.path.abspath(entry.file)] = None
            if (first := found[entry.kind].setdefault(_key(entry.kind, entry.path), entry)) is not entry:
                self.report(Problem(Place(str(entry.file)), f"{first.file} has this name already, but for the case"))
        return found

    @cached_property
    def _inline(self) -> dict[Entry, Tag]:
        """The objects that scheduler.xml defines."""
        kinds = ("job", "job_chain", "lock", "schedule")
        tags = (tag for kind in kinds for tag in self.configured(f"{kind}s", kind))
        return {Entry(tag.name, absolute(tag.need("name"), ""), Path(tag.place.file)): tag for tag in tags}

    def all(self, kind: str) -> list[Entry]:
        return list(self._entries[kind].values())

    def find(self, kind: str, reference: str, folder: str) -> Entry | None:
        return self._entries[kind].get(_key(kind, absolute(reference, folder)))

    def follow[Value](
        self, tag: Tag, attribute: str, kind: str, folder: str, make: Callable[[Entry], Value]
    ) -> Value | None:
        """What an attribute refers to, or None if that is missing. Raise ConfigurationError if it has errors."""
        if not (entry := self.wait_for(tag, attribute, kind, folder)):
            return None
        if (made := self.make(entry, make)) is None:
            what = f"{kind.replace('_', ' ')} '{tag.need(attribute)}'"
            tag.fail(f"{what} cannot be used, because of errors in {entry.file}")
        return made

    def wait_for(self, tag: Tag, attribute: str, kind: str, folder: str) -> Entry | None:
        """If the file is missing, what is being made lacks it."""
        if entry := self.find(kind, reference := tag.need(attribute), folder):
            return entry
        path = absolute(reference, folder)
        known = self.all(kind) if len(self.lacks) < _MOST_SUGGESTIONS else ()
        advice = did_you_mean(path, (each.path for each in known), list_all=False)
        cause = f"there is no {kind.replace('_', ' ')} '{reference}': {path}.{kind}.xml is missing"
        problem = Problem(tag.place, f"{cause}, and what needs it waits until it is there{advice}")
        self.lacks[problem] = self.tracker.current.lacks[problem] = None
        return None

    def make[Value](self, entry: Entry, make: Callable[[Entry], Value]) -> Value | None:
        """Once for each file. Its errors are reported, and stop nothing else. Its inputs become the caller's."""
        if (key := (entry, make.__qualname__)) not in self._made:
            with self.tracker.apart() as inputs:
                self._made[key], included, self._included = (None, inputs), self._included, 0
                try:
                    self._made[key] = make(entry), inputs
                except ConfigurationError as error:
                    self.report(*error.problems)
                self._included = included
        made: Value | None = self._made[key][0]
        self.tracker.current.include(self._made[key][1])
        return made

    @contextmanager
    def needs(self) -> Iterator[list[Problem]]:
        """Gives, once the block has ended, what it has lacked. The caller sees to that, so it goes no further."""
        lacks: list[Problem] = []
        with self.tracker.apart() as inputs:
            yield lacks
        lacks += inputs.lacks
        self.tracker.current.files |= inputs.files

    def report(self, *problems: Problem) -> None:
        self.problems |= dict.fromkeys(problems)

    def warn(self, tag: Tag, cause: str) -> None:
        self.report(Problem(tag.place, cause, warning=True))

    def parse(self, entry: Entry) -> Tag:
        if entry in self._inline:
            return self._inline[entry]
        return Tag.parse(self._content(entry.file, Place(str(entry.file))), str(entry.file))

    def references(self, entry: Entry, attribute: str) -> list[str]:
        """In the root or its children, as far as even a broken file shows them. The caller does not depend on it."""
        with self.tracker.apart():
            if tag := self.make(entry, self.parse):
                return [value for each in (tag, *tag) if (value := each.get(attribute))]
        try:
            return re.findall(
                rf"""\b{attribute}\s*=\s*["']([^"'<>]+)""", read_bytes(entry.file).decode(errors="replace")
            )
        except OSError:
            return []

    def read(self, entry: Entry) -> Tag:
        tag = self.parse(entry)
        if tag.name != (expected := "settings" if entry.kind == "config" else entry.kind):
            tag.fail(f"expected <{expected}>, not <{tag.name}>")
        if entry.kind != "config":
            self.validate(tag)
        return tag

    def validate(self, tag: Tag) -> None:
        problems = list(schema.problems(tag))
        self.report(*(each for each in problems if each.warning))
        if errors := [each for each in problems if not each.warning]:
            raise ConfigurationError(*errors)

    def _content(self, file: Path, place: Place) -> bytes:
        self.tracker.note(file, None)
        try:
            content = read_bytes(file)
        except OSError as error:
            advice = _DATE_JS * (file.name.lower() == "date.js")
            raise ConfigurationError(Problem(place, f"cannot read {file}: {error.strerror}{advice}")) from None
        self.tracker.note(file, content)
        return content

    def _included_content(self, file: Path, include: Tag) -> bytes:
        content = self._content(file, include.place)
        self._included += len(content)
        if self._included > MAX_FILE_BYTES:
            include.fail(f"with its includes written out, {too_large(MAX_FILE_BYTES)}")
        return content

    @cached_property
    def configuration(self) -> Tag | None:
        """The `<config>` of the scheduler.xml that lies beside the live folder."""
        if not (file := Path(os.path.normpath(self.root / "../scheduler.xml"))).is_file():
            self.tracker.note(file, None)
            return None
        return next(iter(Tag.parse(self._content(file, Place(str(file))), str(file)).all("config")), None)

    def configured(self, *names: str) -> list[Tag]:
        tags = [self.configuration] if self.configuration else []
        for name in names:
            tags = [child for tag in tags for child in tag.all(name)]
        return tags

    @cached_property
    def timezone(self) -> str:
        configured = self.configuration and self.configuration.read("time_zone", time_zone)
        return self.sidecar.settings.timezone or configured or machine_time_zone()

    def expanded(self, tag: Tag, attribute: str, keep_unknown: bool = False) -> str:
        """With the environment's variables filled in."""

        def value_of(name: str) -> str | None:
            value = self.sidecar.settings.env.get(name, os.environ.get(name))
            if value is None and not keep_unknown:
                self.warn(tag, f"${name} is not in the environment, so it is empty; set it under `env:`, or write \\$")
                return ""
            return value

        return substitute(tag.get(attribute) or "", value_of)

    def mapped(self, path: str) -> str:
        return self.sidecar.mapped(path, self.overrides)

    def located(self, path: str) -> str:
        """Through the path map. A relative path starts at `workdir`, or else at the live folder."""
        return resolve(Path(resolve(self.root, self.sidecar.settings.workdir or ".")), self.mapped(path))

    def included_file(self, include: Tag, folder: str) -> Path:
        if bool(include.get("live_file")) == bool(include.get("file")):
            include.fail("<include> needs either live_file or file")
        if include.get("live_file"):
            return self.root / absolute(self.expanded(include, "live_file"), folder)
        return Path(self.located(self.expanded(include, "file")))

    def included_text(self, include: Tag, folder: str) -> tuple[str, str]:
        """Its name, and its text: UTF-8, or what the file that includes it declares."""
        file = self.included_file(include, folder)
        content = self._included_content(file, include)
        causes = []
        is_wide = b"\0" in content[:4]  # it would pass for ISO-8859-1, as anything does
        for encoding in (None, None if is_wide else include.element.getroottree().docinfo.encoding):
            try:
                return str(file), decode(content, str(file), encoding)
            except (ScriptError, LookupError) as error:
                causes.append(str(error))
        raise ConfigurationError(Problem(include.place, causes[0]))

    def children(self, tag: Tag, folder: str) -> list[Tag]:
        """Of a `params` or a `holidays`, with the includes written out."""
        found, pending, includes = [], [(child, 0) for child in reversed(list(tag))], 0
        while pending:
            child, depth = pending.pop()
            if child.name != "include":
                found.append(child)
            elif depth >= _DEEPEST_INCLUDE or (includes := includes + 1) > _MOST_INCLUDES:
                child.fail("the includes go round in a circle, or are too many")
            else:
                pending += ((each, depth + 1) for each in reversed(self._selected(child, tag.name, folder)))
        return found

    def _selected(self, include: Tag, group: str, folder: str) -> list[Tag]:
        file = self.included_file(include, folder)
        root = Tag.parse(self._included_content(file, include), str(file))
        if not (node := include.get("node")):
            return list(root) if root.name == group else root.fail(f"expected <{group}>, not <{root.name}>")
        if len(node) > _LONGEST_XPATH or _NESTED_CONDITION.search(node):  # each level multiplies the time
            include.fail(f'node="{node[:100]}" is too long, or has a condition within a condition')
        try:
            selected = root.element.xpath(node)
        except etree.XPathError as error:
            include.fail(f'node="{node}": {error}')
        if not isinstance(selected, list) or not all(map(etree.iselement, selected)):
            include.fail(f'node="{node}" must select elements')
        tags = (Tag(each, str(file)) for each in selected)
        return [child for each in tags for child in (each if each.name == group else [each])]

    def parameters(self, holder: Tag, folder: str, keep_unknown: bool = False) -> dict[str, tuple[str, Tag]]:
        """Each value with its `<param>`."""
        found = {}
        for each in (child for group in holder.all("params") for child in self.children(group, folder)):
            if each.name != "param":
                each.fail(f"<{each.name}> is not supported here")
            found[each.need("name")] = self.expanded(each, "value", keep_unknown), each
        return found


def absolute(reference: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join("/", folder, reference.replace("\\", "/"))).lstrip("/")


def _key(kind: str, path: str) -> str:
    return path if kind in ("lock", "schedule") else path.lower()
