import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stepwell.errors import Problem
from stepwell.extensions import Dialect, Runtime
from stepwell.hookspecs import hookimpl

if TYPE_CHECKING:
    from stepwell.flow.model import ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script, Synonym

# A cheap first look, so that other scripts never load the translator.
_HINT = re.compile(
    r"jobArrived|timerFired|flowSt(?:art|op)Triggered|httpRequestTriggered|webhookTriggered|\A[A-Za-z0-9+/=\n]{64,}\Z"
)


class PackageRuntime(Runtime):
    name = "switch-package"
    suffixes = (".sscript",)

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell_plugins.switch.packages import script_in_package

        return script_in_package(request, plugins)


class SwitchDialect(Dialect):
    runtime = "javascript"

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        if "declaration" not in script.options and not _HINT.search(script.sources[-1].text):
            return None
        from stepwell_plugins.switch.preparation import adapted

        return adapted(script, request)

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        if "declaration" not in script.options and not _HINT.search(script.sources[-1].text):
            return ()
        from stepwell_plugins.switch.preparation import inspected

        return inspected(script)


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [PackageRuntime()]


@hookimpl
def stepwell_dialects() -> list[Dialect]:
    return [SwitchDialect()]


@hookimpl
def stepwell_synonyms() -> Iterable[Synonym]:
    from stepwell_plugins.switch.synonyms import SYNONYMS

    return SYNONYMS
