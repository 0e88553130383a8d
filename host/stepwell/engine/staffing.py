"""Works out which elements can share workers, and what those workers may touch."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from stepwell import reading, scripts, values
from stepwell.engine.vetting import vet
from stepwell.errors import ConfigurationError, Problem, ScriptError, StepwellError
from stepwell.files.pins import open_pinned
from stepwell.flow.model import Element, Flow, Overrides, ScriptWork, Secret
from stepwell.flow.neighbours import Neighbours
from stepwell.plugins import Plugins
from stepwell.protocol import ElementSetup, Link, Script
from stepwell.store.folder import StateFolder
from stepwell_sandbox.policy import Grants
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
    preloads: Sequence[str] = ()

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

    @cached_property
    def needs(self) -> Grants:
        """What the runtimes need on top of the user's grants. Ask only once all elements are there."""
        needs = code_grants(self.packages)
        for script in self.scripts:
            needs |= script.needs
        return needs


def plan(
    flow: Flow, overrides: Overrides, plugins: Plugins, state: StateFolder, neighbours: Neighbours
) -> list[Roster]:
    """Take the snapshots of a flow's scripts. Raise FlowRefused with all that is wrong."""
    work = [(element, element.work) for element in flow.elements.values() if isinstance(element.work, ScriptWork)]
    incoming: defaultdict[str, list[Link]] = defaultdict(list)
    for element in flow.elements.values():
        for link in element.outgoing:
            incoming[link.element].append(replace(link, element=element.name))
    with ThreadPoolExecutor(os.process_cpu_count()) as threads:  # compilers are separate programs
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

    for roster in rosters.values():
        used = {script.runtime for script in roster.scripts}
        roster.preloads = [module for each in plugins.runtimes if each.name in used for module in each.preloads]
    reasons += map(ConfigurationError, vet(flow, list(rosters.values()), overrides, state, neighbours))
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
        plugins.synonyms,
    )


def _secret_in(content: bytes) -> str:
    lines = reading.lines(reading.decode(content))
    while lines and not lines[-1].strip():
        lines.pop()
    if not lines:
        raise reading.Unreadable("the file is empty")
    if lines[-1][-1].isspace():  # as `echo word > file` leaves it on Windows
        raise reading.Unreadable("it ends in a space; remove that, or give such a secret by `env:`", len(lines))
    return "\n".join(lines)


def _read(element: Element, name: str, secret: Secret) -> str:
    try:
        if secret.file is None:
            return values.text(os.environ[secret.env or ""], "a secret")
        return _secret_in(reading.read_bytes(secret.file, _MAX_SECRET_BYTES, open_pinned))
    except KeyError:
        cause = f"the environment variable {secret.env} is not set"
    except OSError as error:
        cause = f"cannot read {secret.file}: {error.strerror}"
    except reading.Unreadable as error:
        cause = error.at(str(secret.file))
    except UnicodeError:
        cause = "it is not UTF-8 text"
    raise ConfigurationError(Problem(element.place, f"secret '{name}': {cause}"))
