"""FileOrderVariablesJob: returns the `name=value` lines of an order's file as variables."""

import os

from stepwell.api import backstage
from stepwell.api.step import Step
from stepwell.errors import ScriptError, did_you_mean
from stepwell.protocol import Entry, Script
from stepwell.values import Json
from stepwell.worker import Environment, Program
from stepwell_plugins.js7.arguments import COMMON, CREDENTIAL_STORE, Declaration
from stepwell_plugins.js7.conversion import text_of
from stepwell_plugins.js7.order import FILE, RETURN_CODE
from stepwell_plugins.js7.processing import Processing
from stepwell_plugins.shell import pairs

_SOURCE_FILE = "js7_source_file"
_OWN = (*COMMON, *CREDENTIAL_STORE, Declaration(_SOURCE_FILE), Declaration(FILE))
_RESERVED = {RETURN_CODE, *(each.name for each in _OWN)}


class FileVariablesProgram(Program):
    entries: tuple[Entry, ...] = ("run",)

    def __init__(self, script: Script, environment: Environment) -> None:
        self._script = script
        self._environment = environment

    def call(self, entry: Entry, step: Step) -> None:
        processing = Processing(self._script, self._environment, step)
        failure, runs = processing.judge(processing.resolve(_OWN, {}))
        variables = {}
        try:
            variables = read(processing, {}) if runs else {}
        except ScriptError as error:
            failure = str(error)
        processing.conclude(variables, None, failure, threw=False)


def read(processing: Processing, given: dict[str, Json]) -> dict[str, Json]:
    """All that the job returns, or a ScriptError."""
    resolver = processing.resolver(_OWN, given)
    path = _path(processing, {each.name: text_of(each.value) for each in resolver.resolve().declared})
    expected = {
        name: value
        for source in ("JOB_ARGUMENT", "JOB", "JOB_NODE")
        for name, (value, _) in processing.details(source).items()
    }
    expected = {name: value for name, value in (expected | given).items() if name not in _RESERVED}
    try:
        found = pairs.read(path, processing.step)
        for line, name, _ in found:
            if name not in expected:
                advice = did_you_mean(name, expected) or "; give it an argument for each variable"
                raise ValueError(f"line {line} sets '{name[:100]}', which is no argument of the job{advice}")
        defaults = {
            name: resolver.expand(value, (name,)) for name, value in expected.items() if value not in (None, "")
        }
    except OSError as error:
        raise ScriptError(f"cannot read {path}: {error.strerror or error}") from None
    except ValueError as error:
        has_file = path == processing.order.job.path
        raise ScriptError(f"{processing.order.job.name if has_file else os.path.basename(path)}: {error}") from None
    if not found:
        return {}
    mask = processing.environment.mask
    shown = {name: value for name, value in defaults.items() if mask(text_of(value)) == text_of(value)}
    return shown | {name: value for _, name, value in found}


def _path(processing: Processing, own: dict[str, str]) -> str:
    job = processing.order.job
    if backstage.record_of(job).payload:
        return job.path
    if path := (own[FILE] if job.path else "") or own[_SOURCE_FILE] or own[FILE]:
        return path
    raise ScriptError(f"there is no file to read: the order is not from a watched folder, and has no {_SOURCE_FILE}")
