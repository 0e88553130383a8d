"""Reads a workflow's job: what it runs, and with what."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stepwell.errors import Problem, ScriptError
from stepwell.flow.model import ScriptRequest, ScriptWork
from stepwell.protocol import Source
from stepwell_plugins.js7 import FILE_VARIABLES_JOB
from stepwell_plugins.js7.definition import JobDefinition, Site
from stepwell_plugins.js7.expressions.evaluation import Scope
from stepwell_plugins.js7.workflow.document import Node
from stepwell_plugins.js7.workflow.inventory import Inventory, expressions, is_constant, short
from stepwell_plugins.porting import shellcheck
from stepwell_plugins.porting.sidecar import Sidecar

_SHELL = ("ShellScriptExecutable", "ScriptExecutable")
_SCRIPT_RUNTIMES = {
    "JavaScript_Graal": "javascript",
    "Python_Graal": "python",
    "com.sos.js7.scriptengine.jobs.JavaScriptJob": "javascript",
    "com.sos.scriptengine.jobs.JavaScriptJob": "javascript",
    "com.sos.js7.scriptengine.jobs.PythonJob": "python",
}
_MOST_RANGES = 1000
_DESCRIPTIVE = ("title", "documentationName", "criticality", "jobTemplate", "hash", "withSubagentClusterIdExpr")
_WITHOUT_EFFECT = (
    *("notification", "warnIfLonger", "warnIfShorter", "warnOnErrWritten", "isNotRestartable"),
    *(
        "subagentClusterId",
        "subagentClusterIdExpr",
        "subagentSelectionId",
        "subagentSelectionIdExpr",
        "subagentBundleIdExpr",
    ),
)


def definition_of(name: str, job: Node, instruction: Node, inherited: list[str]) -> JobDefinition:
    """`inherited` are the workflow's job resources."""
    executable = job.child("executable")
    has_meaning = executable.child("returnCodeMeaning")
    codes, codes_fail = _codes(has_meaning or job.child("returnCodeMeaning"))
    own_resources = job.each("jobResourceNames|jobResourcePaths", str)
    definition = JobDefinition(
        name,
        job.take("agentName|agentId|agentPath", str, ""),
        expressions(instruction.child("defaultArguments")),
        expressions(job.child("defaultArguments")),
        expressions(executable.child("arguments")),
        expressions(executable.child("jobArguments")),
        expressions(executable.child("env")),
        list(dict.fromkeys(map(short, (*own_resources, *inherited)))),
        codes,
        codes_fail,
        job.take("failOnErrWritten", bool, False),
        executable.take("v1Compatible", bool, False),
        job.positive("parallelism|taskLimit|processLimit", int) or 1,
        job.positive("timeout", float) if job.get("timeout") != 0 else None,
        job.take("graceTimeout|sigkillDelay", float),
    )
    job.finish(f"job '{name}'", (*_DESCRIPTIVE, "returnCodeMeaning"), _WITHOUT_EFFECT)
    return definition


def _codes(meaning: Node) -> tuple[list[tuple[int, int]], bool]:
    """The ranges of exit statuses that are listed, and whether they are the failing ones."""
    success, failure, warning = (_ranges(meaning, meaning.key(key)) for key in ("success", "failure", "warning"))
    meaning.finish("returnCodeMeaning")
    if failure is None or success:
        return [*(success or [(0, 0)]), *(warning or ())], False
    for low, high in warning or ():
        parts = ((start, min(end, low - 1), max(start, high + 1), end) for start, end in failure)
        failure = [pair for each in parts for pair in (each[:2], each[2:]) if pair[0] <= pair[1]]
    return failure, True


def _ranges(meaning: Node, key: str) -> list[tuple[int, int]] | None:
    value = meaning.get(key)
    if value is None or value == "":
        return None
    ranges = []
    parts = [] if value == "none" else value if isinstance(value, list) else str(value).split(",")
    if len(parts) > _MOST_RANGES:
        meaning.complain(key, f"{key}: there may be {_MOST_RANGES:,} return codes and ranges at most")
    for part in parts[:_MOST_RANGES]:
        if found := re.fullmatch(r"\s*(-?\d{1,9})\s*+(?:(?:\.\.|-)\s*(-?\d{1,9})\s*)?", str(part)):
            ranges.append((int(found[1]), int(found[2] or found[1])))
        else:
            meaning.complain(key, f"{key}: '{part}' is neither a return code nor a range like 1..9")
    return ranges


def work_of(job: Node, site: Site, instance: str, inventory: Inventory, sidecar: Sidecar) -> ScriptWork:
    """Instructions with the same `instance` share the object of a Java job."""
    definition = site.job
    assert definition
    request = _request(definition.name, job, inventory, sidecar)
    request = replace(request, options={**request.options, **site.as_options(), "instance": instance})
    work = ScriptWork(request, arguments=_constants(definition), timeout=definition.timeout)
    return sidecar.apply(definition.name, work)


def can_swallow_refusals(request: ScriptRequest) -> bool:
    is_ours = request.target == FILE_VARIABLES_JOB or request.runtime in ("javascript", "python")
    return not is_ours and request.path.suffix.lower() not in (".py", ".js")


def _constants(definition: JobDefinition) -> dict[str, Any]:
    """For `check`, and for a script of our own kind that replaces the job's class."""
    constants = {}
    given = definition.job_arguments | definition.arguments | definition.default_arguments | definition.node_arguments
    for name, each in (definition.env | given).items():
        with suppress(ScriptError):
            if is_constant(each):
                constants[name] = each.value(Scope({}))
    return constants


def _request(name: str, job: Node, inventory: Inventory, sidecar: Sidecar) -> ScriptRequest:
    executable = job.need("executable", Node, job.child("executable"))
    kind = executable.need("TYPE", str, "") if executable else ""
    internal, class_name = executable.take("internalType", str, "Java"), executable.take("className", str, "")
    runtime = "shell" if kind in _SHELL else _SCRIPT_RUNTIMES.get(internal) or _SCRIPT_RUNTIMES.get(class_name)
    place = executable.place("className" if class_name else "script")
    if kind not in (*_SHELL, "InternalExecutable", "") or not (runtime or internal in ("Java", "JITL")):
        key = "internalType" if kind == "InternalExecutable" else "TYPE"
        executable.complain(key, f"job '{name}': {executable[key]} is not supported; use a shell script or a class")
        return ScriptRequest(name, sidecar.folder, place)
    if runtime:
        source = Source(f"{os.path.basename(job.file)}#{name}", inventory.script(executable))
        request = sidecar.request(name, source.name, place, runtime=runtime, source=source)
        for each in shellcheck.problems(source) if runtime == "shell" else ():
            job.problems.append(Problem(place, f"job '{name}', line {each.place.line}: {each.cause}", each.warning))
    else:
        request = sidecar.request(name, executable.need("className", str, "") if kind else "", place)
        if request.target == class_name != FILE_VARIABLES_JOB:
            request = replace(request, runtime="java")
    executable.finish(f"job '{name}'", ("script",))
    return request
