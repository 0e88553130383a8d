from msgspec.structs import replace

from stepwell import scripts
from stepwell.extensions import Runtime
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script
from stepwell_sandbox.policy import Grants
from stepwell_sandbox.system import PROGRAM_FOLDERS

SYSTEM_PROGRAMS = Grants(exec=PROGRAM_FOLDERS)  # they inherit the script's walls


class ShellRuntime(Runtime):
    name = "shell"
    suffixes = (".sh",)

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        return Script(
            self.name,
            "stepwell_plugins.shell.program:ShellProgram",
            request.target,
            (scripts.read_source(request),),
            needs=SYSTEM_PROGRAMS,
            files=scripts.real_paths(request, request.target),
        )

    def settle_in(self, script: Script) -> Script:
        return replace(script, needs=script.needs | SYSTEM_PROGRAMS) if script.runtime == self.name else script
