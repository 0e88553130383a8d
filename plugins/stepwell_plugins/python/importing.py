"""A script's `import`: its own modules from the snapshot, the allowed standard ones, and the named packages."""

import importlib.util
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from stepwell.protocol import Script, Source
from stepwell.worker import Environment
from stepwell_plugins.python.allowed import NETWORK_MODULES, STANDARD

_FROM_SYS = ("exit", "exc_info", "float_info", "maxsize", "platform", "stderr", "stdout", "version", "version_info")
_module_numbers = itertools.count(1)


class Importer:
    def __init__(self, script: Script, environment: Environment, execute: Callable[[Source, ModuleType], None]) -> None:
        import stepwell

        self._environment = environment
        self._execute = execute
        self._sources = {source.name: source for source in script.sources}
        self._local: Mapping[str, tuple[str | None, bool]] = script.options.get("local", {})
        self._installed = script.options.get("installed", {})
        self._loaded: dict[str, ModuleType] = {}
        self._subsets = {
            "sys": _subset(sys, _FROM_SYS),
            "stepwell": _subset(stepwell, [name for name in stepwell.__all__ if name != "hookimpl"]),
        }
        if self._installed:
            sys.meta_path.append(self)

    def new_module(self, name: str = "") -> ModuleType:
        """Two scripts in one worker may each have a `helpers`, so the interpreter knows neither by that name."""
        module = self._loaded[name] = ModuleType(f"script{next(_module_numbers)}.{name}".rstrip("."))
        sys.modules[module.__name__] = module  # dataclasses look their module up
        return module

    def close(self) -> None:
        for module in self._loaded.values():
            sys.modules.pop(module.__name__, None)
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if isinstance(fromlist, list):  # only C code passes a list, as when strptime loads its helper
            return __import__(name, fromlist=fromlist)
        if level:
            if not globals.get("__package__"):
                raise ImportError("a script is no package; import a module beside it by its name, with no dot")
            name = importlib.util.resolve_name("." * level + name, globals["__package__"])
        top = name.partition(".")[0]
        if top in self._local:
            module = self._load(name)
            for member in fromlist or ():
                if f"{name}.{member}" in self._local and not hasattr(module, member):
                    self._load(f"{name}.{member}")
            return module if fromlist else self._load(top)
        if name in self._subsets:
            return self._subsets[name]
        if advice := self._refusal(name, top):
            raise ImportError(advice)
        return __import__(name, fromlist=fromlist)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """For a package that is installed in place: the worker cannot list the folder that holds it."""
        if name not in self._installed:
            return None
        file, folders = self._installed[name]
        if file:
            return importlib.util.spec_from_file_location(name, file, submodule_search_locations=folders or None)
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = folders
        return spec

    def _refusal(self, name: str, top: str) -> str | None:
        setup = self._environment.setup
        if top in NETWORK_MODULES and not (setup.withheld or setup.grants).net:
            return self._environment.workspace.refusals.network()
        if top in self._subsets:
            return f"scripts cannot import '{name}'; the API's classes come from 'stepwell'"
        if top in STANDARD or top in self._installed:
            return None
        if importlib.util.find_spec(top):
            return f"the sandbox refused importing '{name}'; add `libraries: [{top}]` to the element, or pass --library"
        return (
            f"there is no module '{top}'; put {top}.py beside the script, "
            "or name its file, its folder or the installed package under `libraries:`"
        )

    def _load(self, name: str) -> ModuleType:
        parent, _, last = name.rpartition(".")
        package = self._load(parent) if parent else None
        if name in self._loaded:
            return self._loaded[name]
        if name not in self._local:
            raise ModuleNotFoundError(f"there is no module '{name}'")
        file, is_package = self._local[name]
        module = self.new_module(name)
        module.__package__ = name if is_package else parent
        try:
            if file:
                self._execute(self._sources[file], module)
        except BaseException:
            del self._loaded[name]
            raise
        if package:
            setattr(package, last, module)
        return module


def _subset(whole: ModuleType, names: Sequence[str]) -> ModuleType:
    module = ModuleType(whole.__name__)
    vars(module).update({name: getattr(whole, name) for name in names})
    return module
