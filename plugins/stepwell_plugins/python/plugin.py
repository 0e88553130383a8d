import io
import tokenize

from stepwell import scripts
from stepwell.errors import ScriptError
from stepwell.extensions import Runtime
from stepwell.flow.model import ScriptRequest
from stepwell.hookspecs import hookimpl
from stepwell.plugins import Plugins
from stepwell.protocol import Script, Source


class PythonRuntime(Runtime):
    name = "python"
    suffixes = (".py",)

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        files = (*(name for name in request.libraries if name.lower().endswith(".py")), request.target)
        sources = tuple(_read(request, name) for name in files)
        loader = "stepwell_plugins.python.program:PythonProgram"
        return Script(self.name, loader, request.target, sources, files=scripts.real_paths(request, *files))


def _read(request: ScriptRequest, name: str) -> Source:
    if request.source and name == request.target:
        return request.source
    content = scripts.read_bytes(request, name)
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    except SyntaxError as error:
        raise ScriptError(f"{name}:1: {error.msg}; save the file as UTF-8") from None
    return Source(name, scripts.decode(content, name, encoding))


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [PythonRuntime()]
