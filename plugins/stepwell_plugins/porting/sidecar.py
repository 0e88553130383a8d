"""`stepwell.yaml`: what another system's folder needs in order to run here, and has no place to say."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stepwell.errors import ConfigurationError, Place, Problem, did_you_mean
from stepwell.flow.document import Document
from stepwell.flow.grants import resolve
from stepwell.flow.model import Overrides, ScriptRequest, ScriptWork
from stepwell.flow.settings import SandboxSettings, Text, TimeZone
from stepwell.names import mapped_path
from stepwell.reading import MAX_PROBLEMS
from stepwell_sandbox.policy import Grants

NAME = "stepwell.yaml"


class JobSettings(SandboxSettings):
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
    def read(cls, folder: Path) -> Sidecar:
        """The file need not exist. Raise ConfigurationError with every mistake in it."""
        found = sorted(file for file in folder.glob("[Ss]*") if file.name.lower() in (NAME, "stepwell.yml"))
        if not found:
            return cls(folder.absolute(), FolderSettings())
        if found[1:]:
            raise ConfigurationError(Problem(Place(str(found[1])), f"there is {found[0].name} too; keep one of them"))
        document = Document(found[0])
        settings = document.validate(FolderSettings, {} if document.data is None else document.data, ())
        if settings is None or document.problems:
            raise ConfigurationError(*document.problems)
        return cls(folder.absolute(), settings, document)

    @property
    def files(self) -> tuple[Path, ...]:
        """For `Flow.files`, even while it is missing: a script that could create it could grant itself anything."""
        return (self.folder / (os.path.basename(self.document.name) if self.document else NAME),)

    @cached_property
    def _by_job(self) -> dict[str, list[JobSettings]]:
        found = defaultdict(list)
        for name, each in self.settings.jobs.items():
            found[_job_key(name)].append(each)
        return found

    def _layers(self, job: str) -> list[JobSettings]:
        return [self.settings, *self._by_job.get(_job_key(job), ())]

    def unstated_grants(self, job: str, place: Place, overrides: Overrides) -> Iterator[Problem]:
        """For a job in shell or Java, which can swallow a refusal: what keeps it from running. `allow: {}` counts."""
        is_stated = overrides.grants != Grants() or any("allow" in each.model_fields_set for each in self._layers(job))
        if overrides.confined and not is_stated:
            yield Problem(
                place,
                f"job '{job}' could miss a refusal of the sandbox and succeed, so state its grants under `allow:` "
                f"in {self.files[0]} (`allow: {{}}` for none); `stepwell check` drafts them",
            )

    def mapped(self, path: str, overrides: Overrides) -> str:
        """Through the folder's path map, and that of the command line."""
        own = {start: resolve(self.folder, target) for start, target in self.settings.map_path.items()}
        return mapped_path(path, own | dict(overrides.path_map))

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
        return work

    def unknown_jobs(self, known: Iterable[str]) -> list[Problem]:
        """Settings under a misspelt name would silently apply to nothing."""
        if not (document := self.document):
            return []
        names = {_job_key(name): name for name in known}
        unknown = [name for name in self.settings.jobs if _job_key(name) not in names][:MAX_PROBLEMS]
        advice = {name: did_you_mean(name, names.values(), False) for name in unknown}
        return [
            Problem(document.place(("jobs", name)), f"there is no job '{name}'{advice[name]}", True) for name in unknown
        ]


def _job_key(name: str) -> str:
    return name.strip("/").lower()
