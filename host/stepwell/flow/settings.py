"""The keys of `flow.yaml`."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from stepwell import values
from stepwell.errors import did_you_mean
from stepwell.flow import units
from stepwell.flow.grants import grants_from, resolve
from stepwell.flow.model import DEFAULT_TIMER_INTERVAL, ScriptWork, Secret
from stepwell_sandbox.policy import Grants, Limits
from stepwell_sandbox.system import PROGRAM_FOLDERS

_LEAST_MEMORY = 64 << 20


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _timeout(value: object) -> float | None:
    if value is None or str(value).lower() == "none":
        return None
    if not (seconds := units.seconds(value)):
        raise ValueError("no step can end in 0 seconds; write `none` for no limit")
    return seconds


def _memory(value: object) -> int:
    if (size := units.size(value)) < _LEAST_MEMORY:
        raise ValueError(f"a worker needs at least {_LEAST_MEMORY >> 20}MiB")
    return size


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except LookupError, ValueError, OSError:
        advice = did_you_mean(name, available_timezones(), list_all=False) or "; write it like Europe/Berlin"
        raise ValueError(f"unknown time zone '{name}'{advice}") from None
    return name


def pool_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("a pool's name has 1 to 64 of: a-z, A-Z, 0-9, '-' and '_'")
    return name


def _json_object(value: dict[str, Any]) -> dict[str, Any]:
    try:
        plain: dict[str, Any] = values.plain(value)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return plain


def _path_map(value: object) -> object:
    """A mapping, or `FROM=TO` as on the command line."""
    if isinstance(value, dict):
        return value
    pairs = [str(each).partition("=") for each in (value if isinstance(value, list) else [value])]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("expected FROM: TO, or FROM=TO")
    return {start: target for start, _, target in pairs}


def _text(value: str) -> str:
    if not value or "\0" in value:
        raise ValueError("expected some text")
    return values.text(value, "it")


Text = Annotated[str, AfterValidator(_text)]
type OneOrMore[Item] = Annotated[list[Item], BeforeValidator(_listed)]
Duration = Annotated[float, BeforeValidator(units.seconds)]
JsonObject = Annotated[dict[str, Any], AfterValidator(_json_object)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Allow(Settings):
    read: OneOrMore[Text] = []
    write: OneOrMore[Text] = []
    exec: Annotated[
        OneOrMore[Text], BeforeValidator(lambda value: list(PROGRAM_FOLDERS * value) if type(value) is bool else value)
    ] = []
    net: bool = False
    env: OneOrMore[Text] = []

    def grants(self, folder: Path) -> Grants:
        return grants_from(folder, self.read, self.write, self.exec, self.net, self.env)


class SecretSource(Settings):
    env: Text | None = None
    file: Text | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("a secret comes from `env:` or from `file:`")
        return self


class RetrySettings(Settings):
    times: int = Field(ge=0, lt=2**31)
    delay: Duration = 0.0


class Routing(Settings):
    to: Annotated[
        dict[Text, OneOrMore[Text]], BeforeValidator(lambda to: to if isinstance(to, dict) else {"success": to})
    ] = {}


class SandboxSettings(Settings):
    """What a script's worker gets."""

    allow: Allow = Field(default_factory=Allow)
    secrets: dict[Text, SecretSource] = {}
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Annotated[str, Field(pattern=r"^[^\x00]*$")]] = {}
    workdir: Text | None = None
    map_path: Annotated[dict[Text, Text], BeforeValidator(_path_map)] = {}
    timeout: Annotated[float | None, BeforeValidator(_timeout)] = None
    memory: Annotated[int | None, BeforeValidator(_memory)] = None
    disk: Annotated[int | None, BeforeValidator(units.size)] = None
    rerun: bool | None = None
    pool: Annotated[str, AfterValidator(pool_name)] | None = None
    classpath: OneOrMore[Text] = []
    libraries: OneOrMore[Text] = []
    java_options: Annotated[
        list[Text], BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
    ] = []

    def apply(self, work: ScriptWork, folder: Path) -> ScriptWork:
        """Add what is given here to the work. Paths are relative to `folder`."""
        secrets = {
            name: Secret(source.env, Path(resolve(folder, source.file)) if source.file else None)
            for name, source in self.secrets.items()
        }
        return replace(
            work,
            grants=work.grants | self.allow.grants(folder),
            limits=Limits(self.memory or work.limits.memory, self.disk or work.limits.disk),
            secrets={**work.secrets, **secrets},
            env={**work.env, **self.env},
            workdir=resolve(folder, self.workdir) if self.workdir else work.workdir,
            path_map={**work.path_map, **{start: resolve(folder, target) for start, target in self.map_path.items()}},
            timeout=self.timeout if "timeout" in self.model_fields_set else work.timeout,
            rerun=work.rerun if self.rerun is None else self.rerun,
            pool=self.pool or work.pool,
        )


class ConnectionSettings(Settings):
    to: Text
    name: Text | None = None
    carries: Literal["data", "log", "data_with_log"] | None = None
    levels: OneOrMore[Literal["success", "warning", "error"]] | None = None
    dataset: Text = "Log"
    include: OneOrMore[Text] = []
    exclude: OneOrMore[Text] = []
    otherwise: bool = False
    folders: OneOrMore[Text] = []
    exclude_folders: OneOrMore[Text] = []
    args: JsonObject = {}

    @model_validator(mode="after")
    def _is_of_one_type(self) -> Self:
        if self.has_lights and self.has_filter:
            raise ValueError("a connection has either a filter, or `carries` and `levels`")
        return self

    @property
    def has_lights(self) -> bool:
        return bool(self.carries or self.levels)

    @property
    def has_folder_filter(self) -> bool:
        return bool(self.folders or self.exclude_folders)

    @property
    def has_filter(self) -> bool:
        return bool(self.include or self.exclude or self.otherwise or self.has_folder_filter)


class ScriptSettings(SandboxSettings):
    script: Text | None = None
    class_name: Text | None = Field(None, alias="class")
    connections: list[ConnectionSettings] = []
    arrive_again: bool | None = None
    before: OneOrMore[Text] = []
    args: JsonObject = {}
    retry: Annotated[RetrySettings, BeforeValidator(lambda n: {"times": n} if type(n) is int else n)] | None = None
    lock: OneOrMore[Text] = []
    parallel: int | None = Field(None, ge=1, le=256)
    every: Annotated[Duration, Field(gt=0)] = DEFAULT_TIMER_INTERVAL


class FlowSettings(Settings):
    name: Text | None = None
    timezone: TimeZone | None = None
    on_failure: Text | None = None
    users: OneOrMore[Text] | None = None
    elements: dict[Text, Any] = Field(min_length=1)
