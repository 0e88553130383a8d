"""Finds the loader for a path. The one for `flow.yaml` registers here, like any other."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.extensions import Loader
from stepwell.hookspecs import hookimpl
from stepwell.plugins import Plugins

if TYPE_CHECKING:
    from stepwell.flow.model import Flow, Overrides, Project

_NAMES = ("flow.yaml", "flow.yml")


def load_project(path: Path, plugins: Plugins, overrides: Overrides | None = None) -> Project:
    from stepwell.flow.grants import noting_symlinks
    from stepwell.flow.model import Overrides

    if not path.exists():
        raise ConfigurationError(Problem(Place(str(path)), "no such file or folder"))
    for loader in plugins.loaders:
        if loader.accepts(path):
            with noting_symlinks() as symlinks:
                project = loader.load(path, plugins, overrides or Overrides())
            flows = (replace(flow, symlinks={**symlinks, **flow.symlinks}) for flow in project.flows)
            return replace(project, flows=tuple(flows))
    raise ConfigurationError(
        Problem(Place(str(path)), "no flow here: expected a flow.yaml, or a folder that holds some")
    )


def refuse_usurpers(path: Path, project: Project, plugins: Plugins, overrides: Overrides) -> None:
    """One file in a subfolder can decide which loader takes a path, and the true project may write there."""
    from stepwell.flow.neighbours import Neighbours

    if not path.is_dir() or flow_files(path):
        return
    finders = [loader for loader in plugins.loaders if loader.finds(path)]
    chosen = next((loader for loader in finders if loader.accepts(path)), None)
    rivals = (
        flow for loader in finders if loader is not chosen for flow in loader.load(path, plugins, overrides).flows
    )
    neighbours = Neighbours(rivals, overrides)
    if problems := [problem for flow in project.flows for problem in neighbours.planted(flow)]:
        raise ConfigurationError(*problems)


class NativeLoader(Loader):
    def accepts(self, path: Path) -> bool:
        return bool(_flows_at(path))

    def load(self, path: Path, plugins: Plugins, overrides: Overrides) -> Project:
        from stepwell.flow.grants import noting_symlinks
        from stepwell.flow.model import Overrides, Project
        from stepwell.flow.native import read_flow
        from stepwell.flow.neighbours import Neighbours

        read: list[Flow] = []
        flows: dict[str, Flow] = {}
        problems: list[Problem] = []
        doubtful: set[str] = set()
        for file in _flows_at(path):
            try:
                with noting_symlinks() as symlinks:  # for each flow, so that a planted one stops no other
                    flow = replace(read_flow(file, plugins), symlinks=symlinks)
            except ConfigurationError as error:
                problems += error.problems
                continue
            if misplaced := _using_the_folder_of_flows(flow, path):
                problems += misplaced
            else:
                read.append(flow)
        # A flow that loses its name below is out of sight later, and with it the folders that it has opened to others.
        has_twins = len({flow.name for flow in read}) < len(read)
        neighbours = Neighbours(read if has_twins else (), Overrides())
        for flow in read:
            if planted := list(neighbours.planted(flow)):
                problems += planted
            elif (first := flows.setdefault(flow.name, flow)) is not flow:
                problems.append(Problem(flow.place, f"{first.place.file} has the name '{flow.name}' already"))
                doubtful.add(flow.name)  # the first may be the intruder
        return Project(tuple(flow for flow in flows.values() if flow.name not in doubtful), tuple(problems))


def _using_the_folder_of_flows(flow: Flow, path: Path) -> list[Problem]:
    if not path.is_dir() or flow_files(path):
        return []
    cause = f"a job that arrives in {path.resolve()} could be loaded as a flow; choose a subfolder"
    users = (name for name, behaviour in flow.behaviours.items() if str(path.resolve()) in behaviour.folders)
    return [Problem(flow.elements[name].place, cause) for name in users]


def _flows_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix.lower() in (".yaml", ".yml") else []
    return flow_files(path) or [file for folder in sorted(path.glob("[!.]*/")) for file in flow_files(folder)]


def flow_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[Ff][Ll][Oo][Ww].*") if file.name.lower() in _NAMES)


@hookimpl
def stepwell_loaders() -> list[Loader]:
    return [NativeLoader()]
