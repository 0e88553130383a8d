import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stepwell.extensions import Runtime
from stepwell.hookspecs import hookimpl

if TYPE_CHECKING:
    from stepwell.flow.model import ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script

_CLASS_NAME = re.compile(r"([\w$]+\.)*[A-Z][\w$]*")  # with a capital, which sets it apart from a file's extension


class JavaRuntime(Runtime):
    name = "java"
    suffixes = (".java",)
    starter = Path(__file__).with_name("starter") / "Count.java"

    def describe(self) -> str:
        from stepwell_plugins.java import jdk

        found = jdk.find()
        version = re.findall(r'JAVA_VERSION="(.+)"', found.release)[0]
        return f"JDK {version} in {found.home}"

    def editor_files(self, plugins: Plugins) -> dict[str, bytes]:
        from stepwell_plugins.java import building, jdk

        return {"lib/stepwell.jar": Path(building.api_jar(jdk.find(), plugins)).read_bytes()}

    def accepts(self, request: ScriptRequest) -> bool:
        is_class = _CLASS_NAME.fullmatch(request.target) or (request.classpath and "/" not in request.target)
        return super().accepts(request) or bool(is_class)

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell_plugins.java.building import build

        return build(request, plugins)

    def settle_in(self, script: Script) -> Script:
        from stepwell_plugins.java.building import with_own_jdk

        return with_own_jdk(script) if "java_options" in script.options else script


@hookimpl(trylast=True)  # another plugin may have its own stand-in for a class
def stepwell_runtimes() -> list[Runtime]:
    return [JavaRuntime()]


@click.command("classpath")
def print_classpath() -> None:
    """Print the path of the jar to compile Java code against.

    As in: javac -cp "$(stepwell classpath)" MyJob.java
    """
    from stepwell.cli import plugins
    from stepwell_plugins.java import building, jdk

    click.echo(building.api_jar(jdk.find(), plugins()))


@hookimpl
def stepwell_commands() -> list[click.Command]:
    return [print_classpath]
