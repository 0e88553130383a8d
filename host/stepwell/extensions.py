"""The objects that plugins hand over."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepwell.errors import ConfigurationError, Problem, did_you_mean

if TYPE_CHECKING:
    import click
    from pydantic import BaseModel

    from stepwell.engine.pools import Pools
    from stepwell.flow.model import Behaviour, Flow, Overrides, Project, ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script


class Runtime:
    """The host's half of a language. The worker's half is the loader that the `Script` names."""

    name: str
    suffixes: tuple[str, ...] = ()
    loader: str  # "module:Class" of its Program, unless `prepare` is overridden
    preloads: tuple[str, ...] = ()  # slow imports, done once outside the walls; they must start and change nothing
    starter: Path | None = None  # the script that `stepwell new` begins with

    def describe(self) -> str:
        """For `doctor`: what runs the scripts here. Raise StepwellError with the way out if nothing can."""
        return ""

    def editor_files(self, plugins: Plugins) -> dict[str, bytes]:
        """What an editor needs in a flow's folder to know the API, by file name."""
        return {}

    def accepts(self, request: ScriptRequest) -> bool:
        return request.path.suffix.lower() in self.suffixes

    def check(self, request: ScriptRequest) -> None:
        """Raise ConfigurationError for what is plainly wrong, without reading anything."""
        if not request.source and request.path.suffix.lower() in self.suffixes and not os.path.isfile(request.path):
            neighbours = request.path.parent.glob("*.*") if os.path.isdir(request.path.parent) else ()
            others = (path.name for path in neighbours if path.suffix.lower() in self.suffixes)
            advice = did_you_mean(request.path.name, others, list_all=False)
            raise ConfigurationError(Problem(request.place, f"there is no file '{request.target}'{advice}"))

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        """Take a snapshot of the script without running it. Raise ScriptError if it cannot be made to run.

        By default, that is the text of the libraries with one of the suffixes, and of the script.
        """
        from stepwell import scripts
        from stepwell.protocol import Script

        names = (*(name for name in request.libraries if name.lower().endswith(self.suffixes)), request.target)
        sources = tuple(scripts.read_source(request, name) for name in names)
        return Script(self.name, self.loader, request.target, sources, files=scripts.real_paths(request, *names))

    def settle_in(self, script: Script) -> Script:
        """For a snapshot from another machine, of any runtime: add what it needs of this runtime here.

        Its `needs` hold only the files that came with it. Raise StepwellError if it cannot run here.
        """
        return script


class Dialect:
    runtime: str
    library: Path | None = None  # code in the runtime's own language, which the runtime builds in

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        """If the script is in this dialect, return what to run in its place."""
        return None

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        """For `check`: likely bugs in a script as its runtime read it. Nothing, if it is not in this dialect."""
        return ()


class Loader(ABC):
    @abstractmethod
    def accepts(self, path: Path) -> bool: ...

    def finds(self, path: Path) -> bool:
        """Whether there are files of its kind, even if it leaves the path to another loader."""
        return self.accepts(path)

    @abstractmethod
    def load(self, path: Path, plugins: Plugins, overrides: Overrides) -> Project:
        """Report mistakes as the project's problems, all of them."""


class Forecaster(ABC):
    @abstractmethod
    def calendar(
        self, flow: Flow, element: str, year: int, overrides: Overrides, plugins: Plugins
    ) -> Mapping[str, Any]:
        """The days on which an element's monitors let a job run, as `calendar --json` has them.

        Called in a thread of a running host. Raise StepwellError if they cannot be asked.
        """


class Executor(ABC):
    """A way to run the elements that have a `pool:` on other machines."""

    @abstractmethod
    def options(self) -> list[click.Option]:
        """Those that it adds to `run`."""

    @abstractmethod
    def pools(self, given: Mapping[str, Any]) -> Pools | None:
        """From the values of its options; None if they do not ask for it. Touch nothing yet."""


class ElementKind(ABC):
    key: str  # the key that makes an element in `flow.yaml` one of this kind
    settings: type[BaseModel]  # its keys, that one included
    is_source = False  # it makes jobs, so it needs a `to`
    is_end = False  # it ends jobs, so it takes no `to`

    @abstractmethod
    def build(self, settings: Any, folder: Path, timezone: str) -> Behaviour:
        """Touch nothing yet. `folder` is the flow's."""
