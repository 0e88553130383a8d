"""Takes the snapshots of jobs and monitors, for live folders and for native flows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile
from operator import or_
from typing import Any

import msgspec

from stepwell import scripts
from stepwell.errors import ConfigurationError, Problem
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script, Source
from stepwell_plugins.jobscheduler import lint
from stepwell_plugins.jobscheduler.spec import (
    CLOSING_HOOKS,
    JOB_HOOKS,
    MONITOR_HOOKS,
    Chain,
    JobSpec,
    Joined,
    NodeSpec,
    Part,
    Spec,
    Style,
)
from stepwell_plugins.jobscheduler.syntax import is_date_js, syntax_of, without_assignments_to_calls

RUNTIME = "jobscheduler"
_RUNNING = "stepwell_plugins.jobscheduler.running"
_CALLS_GETTERS = re.compile(r"\bspooler(?:_task|_job)?\s*\.\s*(?:order|params|job|id|name|variables|order_queue)\s*\(")


@dataclass(frozen=True)
class PartRequest:
    """A `<script>`."""

    request: ScriptRequest  # with a runtime for inline text, and none for a class
    pieces: tuple[Source, ...] = ()
    style: Style = "beans"
    built_in: str | None = None


@dataclass(frozen=True)
class JobRequest:
    job: JobSpec
    body: PartRequest
    monitors: tuple[PartRequest, ...] = ()
    node: NodeSpec | None = None
    chain: Chain | None = None


def prepare_job(request: ScriptRequest, plugins: Plugins) -> Script:
    wanted: JobRequest = request.options["job"]
    body, *monitors = parts = [prepare_part(each, plugins) for each in (wanted.body, *wanted.monitors)]
    catalog = msgspec.msgpack.encode(msgspec.structs.replace(request.options["catalog"], chain=wanted.chain))
    options = {"spec": Spec(wanted.job, body, monitors, wanted.node), "catalog": catalog}
    return _around(parts, f"{_RUNNING}.program:JobProgram", request.target, options)


def prepare_monitor(wanted: PartRequest, plugins: Plugins) -> Script:
    return ported(prepare_part(wanted, plugins), set(MONITOR_HOOKS))


def prepare_part(wanted: PartRequest, plugins: Plugins) -> Part:
    request = wanted.request
    if wanted.built_in:
        return Part(wanted.built_in, Script(RUNTIME, wanted.built_in, str(request.place)))
    if wanted.pieces:
        script = scripts.runtime_for(request, plugins).prepare(request, plugins)
        libraries = script.sources[:-1]
        script = msgspec.structs.replace(script, sources=(*libraries, *wanted.pieces))
        if script.runtime == "shell":
            return Part(f"{_RUNNING}.shell:ShellCode", script)
        return _javascript_part(script, len(libraries), wanted.style, request, plugins)
    script = scripts.prepare(request, plugins)
    if "part" in script.options:
        part: Part = script.options["part"]
        return part
    return Part(f"{_RUNNING}.replacement:Replacement", script)


def adapt_javascript(script: Script, request: ScriptRequest, plugins: Plugins) -> Script | None:
    text = script.sources[-1].text
    rewritten = without_assignments_to_calls(text)
    defined = syntax_of(rewritten).defined
    if not defined.intersection(JOB_HOOKS + MONITOR_HOOKS):
        return None
    style: Style = "methods" if _CALLS_GETTERS.search(text) else "beans" if rewritten == text else "spidermonkey"
    return ported(_javascript_part(script, len(script.sources) - 1, style, request, plugins), defined)


def adapt_java(script: Script, hooks: Sequence[str]) -> Script:
    return ported(Part(f"{_RUNNING}.java:JavaCode", script, keeps_state=True), set(hooks))


def ported(part: Part, hooks: set[str]) -> Script:
    roles = {"is_job": not hooks.isdisjoint(JOB_HOOKS), "is_monitor": not hooks.isdisjoint(MONITOR_HOOKS)}
    return _around([part], f"{_RUNNING}.native:PortedProgram", part.script.name, {"part": part, **roles})


def likely_bugs(script: Script, request: ScriptRequest) -> Iterator[Problem]:
    spec: Spec | None = script.options.get("spec")
    chain: Chain | None = request.options["job"].chain if spec else None
    states = [node.state for node in chain.nodes] if chain else None
    for part in (spec.body, *spec.monitors) if spec else (script.options["part"],):
        if part.loader.endswith("JavaScriptCode"):
            yield from lint.likely_bugs(part, states, bool(part.libraries))


def problems_of_unused(wanted: PartRequest) -> Iterator[Problem]:
    """What can be seen without loading it."""
    if wanted.request.runtime == "javascript":
        pieces = tuple(each._replace(text=without_assignments_to_calls(each.text)) for each in wanted.pieces)
        part = Part("", Script(RUNTIME, "", wanted.request.target, pieces), wanted.style)
        yield from (*lint.syntax_errors(part), *lint.unsupported(part))
        yield from lint.likely_bugs(part, None, has_libraries=bool(wanted.request.libraries))


def _javascript_part(script: Script, libraries: int, style: Style, request: ScriptRequest, plugins: Plugins) -> Part:
    sources = [each._replace(text=without_assignments_to_calls(each.text)) for each in script.sources]
    script = msgspec.structs.replace(script, sources=tuple(sources))
    lasting = len(list(takewhile(is_date_js, (each.text for each in sources[:-1]))))
    libraries = max(libraries, lasting)
    texts = (*(each.text for each in sources[lasting:libraries]), Joined(script.sources[libraries:]).text)
    parsed = [syntax_of(text) for text in texts]
    if users := [each for each in parsed if each.uses_java]:
        from stepwell_plugins.java.building import lend_jvm

        names = sorted({name for each in users for name in each.names if name[0].isupper()})
        script = msgspec.structs.replace(script, options={**script.options, "capitalised_names": names})
        script = lend_jvm(script, replace(request, source=None), plugins)
    part = Part(f"{_RUNNING}.javascript:JavaScriptCode", script, style, libraries)
    part.keeps_state = any(each.has_globals or each.defined & CLOSING_HOOKS for each in parsed)
    part.lasting = lasting if not users and all(each.can_run_again for each in parsed) else None
    if problems := list(lint.unsupported(part)):
        raise ConfigurationError(*problems)
    return part


def _around(parts: Sequence[Part], loader: str, name: str, options: dict[str, Any]) -> Script:
    """One script that needs all that its parts need. They share the worker's one JVM."""
    inner = [part.script for part in parts]
    for key in ("java_options", "jvm_classpath"):
        options[key] = list(dict.fromkeys(item for script in inner for item in script.options.get(key, ())))
    return Script(
        RUNTIME,
        loader,
        name,
        tuple(source for part in parts for source in part.script.sources[part.libraries :]),
        options,
        reduce(or_, (script.needs for script in inner)),
        tuple(file for script in inner for file in script.files),
        sharing="".join(sorted({script.sharing for script in inner})),
    )
