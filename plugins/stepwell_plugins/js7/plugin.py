import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepwell.errors import Problem
from stepwell.extensions import Dialect, Loader, Runtime
from stepwell.hookspecs import hookimpl
from stepwell_plugins.js7 import FILE_VARIABLES_JOB
from stepwell_plugins.porting.vendor import VendorLoader

if TYPE_CHECKING:
    from stepwell.flow.model import Overrides, Project, ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script


_SCRIPT_JOB = re.compile(r"^[ \t]*class\s+JS7Job\b|;\s*class\s+JS7Job\b", re.MULTILINE)
_USES_JAVA = re.compile(r"\bJava\.type\b|\b(javax?|com|org)\.[a-z]\w*[.(]|\b(import|from) +(javax?|com|org)\b")


def _site(request: ScriptRequest) -> dict[str, Any]:
    """What a workflow says about the job, if it is in one."""
    return {name: request.options[name] for name in ("js7", "instance") if name in request.options}


def _at_site(script: Script, request: ScriptRequest, loader: str) -> Script:
    from msgspec.structs import replace

    return replace(script, loader=loader, options=script.options | _site(request))


class BuiltIn(Runtime):
    """A workflow's own instructions, and the job that needs no JVM."""

    name = "js7"

    def accepts(self, request: ScriptRequest) -> bool:
        return request.target == FILE_VARIABLES_JOB

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell.protocol import Script

        program = (
            "jobs.file_variables:FileVariablesProgram" if self.accepts(request) else "workflow.control:Instruction"
        )
        name = request.target.removeprefix(FILE_VARIABLES_JOB.rpartition(".")[0] + ".")
        return Script(self.name, f"{__package__}.{program}", name, options=_site(request), rerun=True)


class JavaJobs(Dialect):
    """Only the JVM can tell whether a class is a JS7 job, so `StepwellDialect.java` does."""

    runtime = "java"
    library = Path(__file__).parent / "java"

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        return _at_site(script, request, script.loader) if _site(request) else None

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        from stepwell_plugins.js7 import inspection

        return inspection.of_class(script, request)


class ScriptJobs(Dialect):
    def __init__(self, runtime: str, program: str, plugins: Plugins) -> None:
        self.runtime = runtime
        self._program = program
        self._plugins = plugins

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        if not script.sources or not (
            _SCRIPT_JOB.search(script.sources[-1].text) or (request.source and _site(request))
        ):
            return None
        script = _at_site(script, request, f"{__package__}.{self._program}")
        if any(_USES_JAVA.search(source.text) for source in script.sources):
            from stepwell_plugins.java import building, jdk

            if jdk.is_installed():  # or else the mention may be harmless, and a use says what to install
                return building.lend_jvm(script, request, self._plugins)
        return script

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        from stepwell_plugins.js7 import inspection

        is_ours = script.sources and _SCRIPT_JOB.search(script.sources[-1].text)
        return inspection.of_script(script.sources[-1], request) if is_ours else ()


class ShellJobs(Dialect):
    runtime = "shell"

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        if not ((request.source and _site(request)) or "JS7_RETURN_VALUES" in script.sources[-1].text):
            return None
        return _at_site(script, request, f"{__package__}.jobs.shell:ShellJob")


class WorkflowLoader(VendorLoader):
    def finds(self, path: Path) -> bool:
        from stepwell_plugins.js7.workflow.files import workflow_files

        return any(workflow_files(path))

    def load(self, path: Path, plugins: Plugins, overrides: Overrides) -> Project:
        from stepwell_plugins.js7.workflow.loading import load

        return load(path, overrides)


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [BuiltIn()]


@hookimpl
def stepwell_dialects(plugins: Plugins) -> list[Dialect]:
    javascript = ScriptJobs("javascript", "jobs.javascript:JavaScriptJob", plugins)
    return [JavaJobs(), javascript, ScriptJobs("python", "jobs.python:PythonJob", plugins), ShellJobs()]


@hookimpl
def stepwell_loaders() -> list[Loader]:
    return [WorkflowLoader()]
