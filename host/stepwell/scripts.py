"""From the name of a script to the snapshot that a worker runs."""

import os
from pathlib import Path

import platformdirs

from stepwell import reading
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.extensions import Runtime
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script, Source

MAX_SOURCE_BYTES = reading.MAX_FILE_BYTES


def runtime_for(request: ScriptRequest, plugins: Plugins) -> Runtime:
    for runtime in plugins.runtimes:
        if runtime.name == request.runtime if request.runtime else runtime.accepts(request):
            return runtime
    suffixes = ", ".join(sorted(suffix for runtime in plugins.runtimes for suffix in runtime.suffixes))
    cause = f"no plugin runs '{request.target}'; scripts end in {suffixes}, and a Java class needs a class path"
    raise ConfigurationError(Problem(request.place, cause))


def prepare(request: ScriptRequest, plugins: Plugins) -> Script:
    try:
        script = runtime_for(request, plugins).prepare(request, plugins)
        for dialect in plugins.dialects:
            if dialect.runtime == script.runtime and (adapted := dialect.adapt(script, request)):
                return adapted
    except OSError as error:  # even asking whether a file exists can fail, as for a name that is too long
        cause = f"cannot load {request.target}: {error}"
        raise ConfigurationError(Problem(request.place, cause)) from None
    return script


def read_bytes(request: ScriptRequest, name: str | None = None) -> bytes:
    """The requested script, or a file named along with it."""
    name = name or request.target
    if request.source and name == request.target:
        return request.source.text.encode()
    try:
        return reading.read_bytes(request.folder / name)
    except OSError as error:
        raise ConfigurationError(Problem(request.place, f"cannot read {name}: {error.strerror}")) from None


def read_source(request: ScriptRequest, name: str | None = None) -> Source:
    name = name or request.target
    if request.source and name == request.target:
        return request.source
    return Source(name, decode(read_bytes(request, name), name))


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    try:
        return reading.with_plain_line_ends(reading.decode(content, encoding))
    except reading.Unreadable as error:
        raise ScriptError(error.at(name)) from None


def real_paths(request: ScriptRequest, *names: str) -> tuple[str, ...]:
    return tuple(os.path.realpath(request.folder / name) for name in names)


def cache_folder() -> Path:
    """For what can be made again: compiled classes and fetched libraries."""
    return platformdirs.user_cache_path("stepwell").resolve()
