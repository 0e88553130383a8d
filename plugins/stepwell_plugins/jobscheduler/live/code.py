"""`<script>` and `<monitor>`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stepwell.errors import ConfigurationError
from stepwell.flow.model import Overrides, ScriptRequest
from stepwell.protocol import Source
from stepwell_plugins.jobscheduler import builtin
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.folder import Folder
from stepwell_plugins.jobscheduler.markup import Tag, number
from stepwell_plugins.jobscheduler.preparing import PartRequest
from stepwell_plugins.jobscheduler.spec import Style
from stepwell_plugins.porting import shellcheck
from stepwell_plugins.porting.sidecar import FolderSettings, Sidecar

_STYLES: dict[str, Style] = {
    **dict.fromkeys(("javascript", "spidermonkey"), "spidermonkey"),
    **{f"java:{engine}": "beans" for engine in ("javascript", "ecmascript", "rhino", "nashorn", "js")},
    **{f"javax.script:{engine}": "methods" for engine in ("javascript", "ecmascript", "rhino", "nashorn", "js")},
}
_ORDERING = number(-(2**31))


class Monitor(NamedTuple):
    ordering: int
    part: PartRequest


class Scripts:
    """Of one job."""

    def __init__(self, folder: Folder, job: Entry, java_options: str | None = None) -> None:
        self._folder = folder
        self._job = job
        self._java_options = [java_options] if java_options else []

    def monitors(self, job: Tag) -> tuple[PartRequest, ...]:
        found: dict[object, Monitor] = {}
        for tag in job.all("monitor", "monitor.use"):
            if tag.name == "monitor.use":
                if not (used := self._folder.follow(tag, "monitor", "monitor", self._job.folder, self.named_monitor)):
                    continue
                entry, named = used
                ordering, part = self.monitor(named, entry)
                found[entry] = Monitor(ordering if (given := tag.read("ordering", _ORDERING)) is None else given, part)
                continue
            name, monitor = tag.get("name") or "scheduler", self.monitor(tag, self._job)
            if (namesake := found.get(name)) and namesake.part.pieces and monitor.part.pieces:
                self._folder.warn(tag, f"two monitors are called '{name}', so they are joined into one script")
                monitor = monitor._replace(
                    part=replace(monitor.part, pieces=namesake.part.pieces + monitor.part.pieces)
                )
            elif namesake:
                tag.fail(f"two monitors are called '{name}'; give each a name of its own")
            found[name] = monitor
        return tuple(monitor.part for monitor in sorted(found.values(), key=lambda monitor: monitor.ordering))

    def named_monitor(self, entry: Entry) -> tuple[Entry, Tag]:
        self.monitor(tag := self._folder.read(entry), entry)
        return entry, tag

    def monitor(self, tag: Tag, owner: Entry) -> Monitor:
        part = self.part(tag, owner)
        if part.request.runtime == "shell":
            tag.fail("a monitor cannot be a shell script")
        return Monitor(1 if (ordering := tag.read("ordering", _ORDERING)) is None else ordering, part)

    def part(self, holder: Tag, owner: Entry) -> PartRequest:
        tag = holder.one("script") or holder.fail(f"<{holder.name}> needs a <script>")
        language, class_name = (tag.get("language") or "").strip().lower(), (tag.get("java_class") or "").strip()
        fields: dict[str, object] = {"classpath": self._classpath(tag), "options": {"java_options": self._java_options}}
        if language == "java" or (class_name and not language):
            return self._class(tag, class_name or tag.need("java_class"), fields)
        if language != "shell" and language not in _STYLES:
            what = f"the language '{language}'" if language else "a script with no language, which would be Perl,"
            tag.fail(f"{what} is not supported; there are shell, java and JavaScript")
        pieces = self._pieces(tag, owner)
        runtime = "shell" if language == "shell" else "javascript"
        if runtime == "shell" and (problems := [each for piece in pieces for each in shellcheck.problems(piece)]):
            raise ConfigurationError(*problems)
        request = self._folder.sidecar.request(
            self._job.path, str(owner.file), tag.place, runtime=runtime, source=pieces[0], **fields
        )
        return PartRequest(request, pieces, _STYLES.get(language, "beans"))

    def _class(self, tag: Tag, name: str, fields: dict[str, object]) -> PartRequest:
        sidecar = self._folder.sidecar
        request = sidecar.request(self._job.path, name, tag.place, runtime="java", **fields)
        if sidecar.replaces(self._job.path, name):
            return PartRequest(request)
        built_in = builtin.stand_in_for(name)
        if not (built_in or request.classpath) and name.startswith(("sos.", "com.sos.")):
            tag.fail(
                f"the vendor's class {name} is not built in; name a script for it under `replace:` in stepwell.yaml"
            )
        return PartRequest(request, built_in=built_in)

    def _classpath(self, tag: Tag) -> list[str]:
        found = []
        for entry in re.findall(r"(?:\b[A-Za-z]:(?=[\\/]))?[^;:]+", self._folder.expanded(tag, "java_class_path")):
            if os.path.exists((path := self._folder.located(entry.strip())).removesuffix("*.jar").removesuffix("*")):
                found.append(path)
            else:
                self._folder.warn(tag, f"java_class_path names {entry}, which does not exist here")
        return found

    def _is_a_library(self, include: Tag, owner: Entry) -> bool:
        """A date.js that is missing here, and that `libraries:` supplies."""
        file = self._folder.included_file(include, owner.folder)
        libraries = self._folder.sidecar.request(self._job.path, "", include.place).libraries
        self._folder.tracker.note(file, None)
        return file.name.lower() == "date.js" and not file.exists() and any("date" in name for name in libraries)

    def _pieces(self, tag: Tag, owner: Entry) -> tuple[Source, ...]:
        file = tag.place.file
        pieces = [Source(file, tag.element.text or "", tag.element.sourceline)]
        for child in tag.element:
            if isinstance(child.tag, str) and not self._is_a_library(Tag(child, file), owner):  # nor a comment
                pieces.append(Source(*self._folder.included_text(Tag(child, file), owner.folder)))
            pieces.append(Source(file, child.tail or "", child.sourceline))
        return tuple(piece for piece in pieces if piece.text.strip()) or (pieces[0],)


def monitor_file(request: ScriptRequest) -> PartRequest:
    """`N.monitor.xml` on its own, with its folder as the root."""
    file = Path(os.path.relpath(request.path))
    settings = FolderSettings(classpath=list(request.classpath), libraries=list(request.libraries))
    folder, entry = (
        Folder(file.parent, Sidecar(request.folder, settings), Overrides()),
        Entry("monitor", file.name, file),
    )
    return Scripts(folder, entry).monitor(folder.read(entry), entry).part
