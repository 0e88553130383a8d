"""`stepwell.yaml`: what another system's folder needs in order to run here, and has no place to say."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from stepwell.errors import ConfigurationError, Place, Problem, did_you_mean
from stepwell.flow.document import Document
from stepwell.flow.grants import resolve
from stepwell.flow.model import ScriptRequest, ScriptWork
from stepwell.flow.settings import SandboxSettings, Text, TimeZone

NAME = "stepwell.yaml"


def _path_map(value: object) -> object:
    """A mapping, or `FROM=TO` as on the command line."""
    if isinstance(value, dict):
        return value
    pairs = [str(each).partition("=") for each in (value if isinstance(value, list) else [value])]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("expected FROM: TO, or FROM=TO")
    return {start: target for start, _, target in pairs}


class JobSettings(SandboxSettings):
    map_path: Annotated[dict[Text, Text], BeforeValidator(_path_map)] = {}
    replace: dict[Text, Text] = {}


class FolderSettings(JobSettings):
    timezone: TimeZone | None = None
    jobs: dict[Text, JobSettings] = {}


@dataclass(frozen=True)
class Sidecar:
    """A job's settings add to the folder's; where only one can hold, the job's does."""

    folder: Path
    settings: FolderSettings
    document: Document | None = None

    @classmethod
    def read(cls, folder: Path) -> "Sidecar":
        """The file need not exist. Raise ConfigurationError with every mistake in it."""
        if not (folder / NAME).exists():
            return cls(folder.absolute(), FolderSettings())
        document = Document(folder / NAME)
        settings = document.validate(FolderSettings, {} if document.data is None else document.data, ())
        if settings is None or document.problems:
            raise ConfigurationError(*document.problems)
        return cls(folder.absolute(), settings, document)

    @property
    def files(self) -> tuple[Path, ...]:
        """For `Flow.files`, even while it is missing: a script that could create it could grant itself anything."""
        return (self.folder / NAME,)

    def _layers(self, job: str) -> list[JobSettings]:
        own = (each for name, each in self.settings.jobs.items() if _same_job(name, job))
        return [self.settings, *own]

    def states_grants(self, job: str) -> bool:
        """`allow: {}` counts."""
        return any("allow" in each.model_fields_set for each in self._layers(job))

    def path_map(self, job: str = "") -> dict[str, str]:
        pairs = (pair for each in self._layers(job) for pair in each.map_path.items())
        return {start: resolve(self.folder, target) for start, target in pairs}

    def environment(self, job: str = "") -> dict[str, str]:
        return {name: value for each in self._layers(job) for name, value in each.env.items()}

    def request(self, job: str, target: str, place: Place, **fields: Any) -> ScriptRequest:
        """Name a script or class of a job, with its class path and libraries, or what `replace:` puts in its place."""
        layers = self._layers(job)
        if stand_in := next((each.replace[target] for each in reversed(layers) if target in each.replace), None):
            target, fields = stand_in, {}
        classpath = (*fields.pop("classpath", ()), *(entry for each in layers for entry in each.classpath))
        libraries = (*(entry for each in layers for entry in each.libraries), *fields.pop("libraries", ()))
        options = dict(fields.pop("options", {}))
        options["java_options"] = [
            *options.get("java_options", ()),
            *(one for each in layers for one in each.java_options),
        ]
        return ScriptRequest(target, self.folder, place, libraries, classpath, options=options, **fields)

    def replaces(self, job: str, class_name: str) -> bool:
        return any(class_name in each.replace for each in self._layers(job))

    def apply(self, job: str, work: ScriptWork) -> ScriptWork:
        """Add the grants, limits, secrets, environment, working folder and path map."""
        for each in self._layers(job):
            work = each.apply(work, self.folder)
        return replace(work, path_map={**work.path_map, **self.path_map(job)})

    def unknown_jobs(self, known: Iterable[str]) -> list[Problem]:
        """Settings under a misspelt name would silently apply to nothing."""
        jobs: Mapping[str, JobSettings] = self.settings.jobs
        names = list(known)
        return [
            Problem(
                self.document.place(("jobs", name)), f"there is no job '{name}'{did_you_mean(name, names, False)}", True
            )
            for name in jobs
            if self.document and not any(_same_job(name, each) for each in names)
        ]


def _same_job(first: str, second: str) -> bool:
    return first.strip("/").lower() == second.strip("/").lower()
