"""Works out which elements can share workers, and what those workers may touch."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from msgspec.structs import replace

from stepwell import scripts, values
from stepwell.errors import ConfigurationError, Problem, ScriptError, StepwellError
from stepwell.flow.model import Element, Flow, Overrides, ScriptWork, Secret
from stepwell.plugins import Plugins
from stepwell.protocol import ElementSetup, Link, Script
from stepwell.store.folder import StateFolder
from stepwell_sandbox.policy import Grants, lies_in
from stepwell_sandbox.process import code_grants

_MAX_SECRET_BYTES = 1 << 20


class FlowRefused(StepwellError):
    """A flow cannot start. Each reason names its file."""

    def __init__(self, reasons: Sequence[StepwellError]) -> None:
        super().__init__("\n".join(dict.fromkeys(map(str, reasons))))
        self.blames_scripts: bool = all(
            reason.blames_scripts if isinstance(reason, FlowRefused) else isinstance(reason, ScriptError)
            for reason in reasons
        )


@dataclass
class Roster:
    """Elements of one flow with equal grants, limits, secrets and runtimes."""

    flow: Flow
    grants: Grants  # the user's
    work: ScriptWork  # of the first; the limits, environment and paths are those of all
    secrets: dict[str, str]
    elements: list[ElementSetup] = field(default_factory=list)
    withheld: Grants | None = None  # in a rehearsal, what the user has granted

    @property
    def scripts(self) -> list[Script]:
        return [script for each in self.elements for script in (each.script, *each.monitors)]

    @property
    def uses_data_folder(self) -> bool:
        return any(script.uses_data_folder for script in self.scripts)

    @property
    def packages(self) -> list[str]:
        """Where the worker's code comes from."""
        loaders = (script.loader for script in self.scripts)
        return sorted({"stepwell", *(re.split(r"[.:]", loader)[0] for loader in loaders)})

    @property
    def needs(self) -> Grants:
        """What the runtimes need on top of the user's grants."""
        needs = code_grants(self.packages)
        for script in self.scripts:
            needs |= script.needs
        return needs


def plan(
    flow: Flow, overrides: Overrides, plugins: Plugins, state: StateFolder, others: Iterable[Flow] = ()
) -> list[Roster]:
    """Take the snapshots of a flow's scripts. Raise FlowRefused with all that is wrong."""
    work = [(element, element.work) for element in flow.elements.values() if isinstance(element.work, ScriptWork)]
    incoming: defaultdict[str, list[Link]] = defaultdict(list)
    for element in flow.elements.values():
        for link in element.outgoing:
            incoming[link.element].append(replace(link, element=element.name))
    with ThreadPoolExecutor(os.cpu_count()) as threads:  # compilers are separate programs
        setups = [threads.submit(_setup_of, element, each, incoming[element.name], plugins) for element, each in work]
    rosters: dict[object, Roster] = {}
    reasons: list[StepwellError] = [] if overrides.rehearsal else [ConfigurationError(each) for each in flow.blockers]
    for (element, each), pending in zip(work, setups, strict=True):
        try:
            setup, secrets = pending.result(), {name: _read(element, name, at) for name, at in each.secrets.items()}
        except StepwellError as error:
            reasons.append(error)
            continue
        grants = each.grants | overrides.grants | Grants(read=flow.references)
        runtimes = frozenset(
            (script.runtime, script.sharing, script.uses_data_folder) for script in (setup.script, *setup.monitors)
        )
        mappings = (frozenset(mapping.items()) for mapping in (secrets, each.env, each.path_map))
        alone = each.pool and element.name  # each element of a pool finds its own workers
        key = grants, each.limits, each.workdir, runtimes, alone, *mappings
        rosters.setdefault(key, Roster(flow, grants, each, secrets)).elements.append(setup)

    code = [str(scripts.cache_folder())]
    if any(roster.grants.write for roster in rosters.values()):
        code += (os.path.realpath(file) for each in (flow, *others) for file in each.files)
    code += (file for roster in rosters.values() for script in roster.scripts for file in script.files)
    for roster in rosters.values():
        place = flow.elements[roster.elements[0].name].place
        reasons += (ConfigurationError(Problem(place, cause)) for cause in bad_grants(roster, state.path, code))
    reasons += map(ConfigurationError, _planted_links(flow, overrides, others))
    if reasons:
        raise FlowRefused(reasons)
    for roster in rosters.values() if overrides.rehearsal else ():
        real = roster.grants
        roster.withheld, roster.grants = real, Grants(read=(*real.read, *real.write, *real.exec), env=real.env)
    return list(rosters.values())


def _setup_of(element: Element, work: ScriptWork, incoming: list[Link], plugins: Plugins) -> ElementSetup:
    return ElementSetup(
        element.name,
        scripts.prepare(work.script, plugins),
        tuple(scripts.prepare(monitor, plugins) for monitor in work.monitors),
        values.encode(work.arguments),
        None if element.open_routes else tuple(element.routes),
        work.timeout,
        element.outgoing,
        tuple(incoming),
        element.retry.times,
    )


def _read(element: Element, name: str, secret: Secret) -> str:
    try:
        if secret.file is None:
            return values.text(os.environ[secret.env or ""], "a secret")
        with open(secret.file, encoding="utf-8-sig") as file:
            return file.read(_MAX_SECRET_BYTES).rstrip("\n")
    except KeyError:
        cause = f"the environment variable {secret.env} is not set"
    except OSError as error:
        cause = f"cannot read {secret.file}: {error.strerror}"
    except UnicodeError:
        cause = "it is not UTF-8 text"
    raise ConfigurationError(Problem(element.place, f"secret '{name}': {cause}"))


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
    if inside := next((path for path in needs.read if lies_in(state, [path])), None):
        yield f"the state folder lies in {inside}, which workers must be able to read; move it with --state"


def _planted_links(flow: Flow, overrides: Overrides, others: Iterable[Flow]) -> Iterator[Problem]:
    """A script that may write where a link lies could point it, and so a grant or a folder of ours, anywhere."""
    for element in flow.elements.values():
        work = element.work
        for link in (work.grants | overrides.grants).links if isinstance(work, ScriptWork) else work.links:
            everyones = (each.work for one in (flow, *others) for each in one.elements.values())
            writable = (path for each in everyones if isinstance(each, ScriptWork) for path in each.grants.write)
            if lies_in(link, (*overrides.grants.write, *writable)):
                yield Problem(
                    element.place, f"a path leads through the link {link}, which scripts may change; give the real path"
                )


def _covered_code(grant: str, code: list[str]) -> str | None:
    return next((path for path in code if lies_in(path, [grant]) or lies_in(grant, [path])), None)
