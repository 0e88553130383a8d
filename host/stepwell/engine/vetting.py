"""Refuses the grants and paths by which a script could undo its sandbox."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from stepwell import scripts
from stepwell.errors import Place, Problem
from stepwell.flow.grants import follow
from stepwell.flow.model import Element, Flow, Overrides, ScriptWork
from stepwell.flow.neighbours import Neighbours
from stepwell.store.folder import StateFolder
from stepwell_sandbox import system
from stepwell_sandbox.policy import lies_in

if TYPE_CHECKING:
    from stepwell.engine.staffing import Roster


def vet(
    flow: Flow, rosters: Sequence[Roster], overrides: Overrides, state: StateFolder, neighbours: Neighbours
) -> Iterator[Problem]:
    own_code = [file for roster in rosters for script in roster.scripts for file in script.files]
    code = [str(scripts.cache_folder())]
    code += neighbours.files_in(path for roster in rosters for path in roster.grants.write)
    code += own_code
    for roster in rosters:
        place = flow.elements[roster.elements[0].name].place
        yield from (Problem(place, cause) for cause in bad_grants(roster, state.path, code))
    yield from among_neighbours(flow, own_code, overrides, neighbours)
    causes = (planted(symlink, neighbours.writable) for symlink in follow(state.as_given)[1])
    yield from (Problem(flow.place, cause) for cause in causes if cause)


def among_neighbours(
    flow: Flow, code: Iterable[str], overrides: Overrides, neighbours: Neighbours
) -> Iterator[Problem]:
    """What is wrong only with the host's other flows beside it. `code` is the files of its scripts."""
    yield from neighbours.planted(flow, code)
    yield from neighbours.entangled(flow)
    for place, symlink in _symlinks_of(flow, overrides) if neighbours.writable else ():
        if cause := planted(symlink, neighbours.writable):
            yield Problem(place, cause)


def bad_grants(roster: Roster, state: str, code: list[str]) -> Iterator[str]:
    """Landlock cannot take a folder out of a grant, so a grant must not cover what has to stay out of reach."""
    grants, needs = roster.grants, roster.needs
    is_here = not roster.work.pool  # the paths of a pool's element are those of its workers' machines
    for kind, paths in (("read", grants.read), ("write", grants.write), ("exec", grants.exec)):
        for path in paths:
            if is_here and not os.path.exists(path) and path not in roster.flow.references:
                yield f"the {kind} grant names {path}, which does not exist"
            elif lies_in(state, [path]) or lies_in(path, [state]):
                yield (
                    f"the {kind} grant on {path} would open the state folder {state}, and with it all jobs; "
                    "grant a narrower folder, or move the state with --state"
                )
            elif kind == "write" and (covered := _covered_code(path, [*code, *needs.read])):
                yield (
                    f"the write grant on {path} would let scripts change {covered}, which they run from; "
                    "grant a folder that holds no flow and no code"
                )
    if is_here and (workdir := roster.work.workdir) and not os.path.isdir(workdir):
        yield f"the working folder {workdir} does not exist"
    readable = (*needs.read, *map(os.path.realpath, system.readable(grants | needs)))
    if inside := next((path for path in readable if lies_in(state, [path])), None):
        yield f"the state folder lies in {inside}, which workers must be able to read; move it with --state"


def _covered_code(grant: str, code: list[str]) -> str | None:
    return next((path for path in code if lies_in(path, [grant]) or lies_in(grant, [path])), None)


def planted(symlink: str, writable: Iterable[str]) -> str | None:
    """A script that may write where a link lies could point it, and so a grant, a folder or a secret, anywhere."""
    if lies_in(symlink, writable):
        return f"a path leads through the link {symlink}, which scripts may change; give the real path"
    return None


def _symlinks_of(flow: Flow, overrides: Overrides) -> Iterator[tuple[Place, str]]:
    for symlink, real in {**overrides.symlinks, **flow.symlinks}.items():
        users = (element.place for element in flow.elements.values() if real in _paths_of(element))
        yield next(users, flow.place), symlink
    yield from ((flow.place, symlink) for file in flow.files for symlink in follow(file)[1])
    for element in flow.elements.values():
        for request in (element.work.script, *element.work.monitors) if isinstance(element.work, ScriptWork) else ():
            for name in (request.target, *request.libraries, *request.classpath):
                yield from ((element.place, symlink) for symlink in follow(request.folder / name)[1])


def _paths_of(element: Element) -> tuple[str | None, ...]:
    if not isinstance(work := element.work, ScriptWork):
        return work.folders
    secrets = (str(secret.file) for secret in work.secrets.values())
    return (*work.grants.read, *work.grants.write, *work.grants.exec, *secrets, work.workdir)
