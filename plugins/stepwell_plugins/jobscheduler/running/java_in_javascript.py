"""`java.*`, `Packages`, `Java.type` and `JavaImporter`, as Rhino and Nashorn have them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stepwell.protocol import Script
from stepwell.worker import Environment
from stepwell_plugins.java.packages import JavaClasses, JavaPackage
from stepwell_plugins.javascript.context import Context, own_code

_TAKE_PATHS = {
    *(f"java.io.{name}" for name in ("File", "FileReader", "FileWriter", "FileInputStream", "FileOutputStream")),
    *("java.io.RandomAccessFile", "java.nio.file.Paths", "java.nio.file.Path"),
}


class _MappingPaths:
    """A class whose constructor and static methods take a path first, which goes through the path map."""

    def __init__(self, kind: Any, mapped: Callable[[str], str]) -> None:
        self._kind = kind
        self._mapped = mapped
        self.__javaclass__ = kind.__javaclass__

    def __call__(self, *arguments: Any) -> Any:
        return self._kind(*self._with_mapped_path(*arguments))

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._kind, name)
        return (lambda *arguments: member(*self._with_mapped_path(*arguments))) if name in ("get", "of") else member

    def _with_mapped_path(self, first: Any, *others: Any) -> tuple[Any, ...]:
        return self._mapped(first) if isinstance(first, str) else first, *others


class _Classes(JavaClasses):
    def type(self, name: str) -> Any:
        workspace, kind = self._environment.workspace, super().type(name)
        return (
            _MappingPaths(kind, workspace.mapped) if name in _TAKE_PATHS and self._environment.setup.path_map else kind
        )


class _Importer:
    def __init__(self, *imported: Any) -> None:
        self._packages = [each for each in imported if isinstance(each, JavaPackage)]
        classes = (each for each in imported if not isinstance(each, JavaPackage))
        vars(self).update({each.__javaclass__.replace("$", "/").rpartition("/")[2]: each for each in classes})

    def __getattr__(self, name: str) -> Any:
        for package in self._packages if name[0].isupper() else ():
            with suppress(LookupError):
                return vars(self).setdefault(name, getattr(package, name))
        raise AttributeError(name)


class JavaAccess:
    def __init__(self, script: Script, environment: Environment) -> None:
        self.classes = _Classes(script, environment)
        self._names = script.options["capitalised_names"]

    def install(self, context: Context) -> None:
        context.expose({"Packages": JavaPackage(self.classes), "JavaImporter": _Importer})
        context.install(own_code(__package__, "java.js"), self.classes.type, self._names)
