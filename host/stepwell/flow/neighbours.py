"""What the flows of one host could do to each other's files. It is worked out once for all of them."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from stepwell.errors import Place, Problem
from stepwell.flow.model import Flow, Overrides, ScriptWork
from stepwell_sandbox.policy import lies_in


class Neighbours:
    def __init__(self, flows: Iterable[Flow], overrides: Overrides) -> None:
        self._flows = list(flows)
        self._overrides = overrides
        self._real = cache(os.path.realpath)

    @cached_property
    def _files(self) -> list[str]:
        lists = (flow.origin.files if flow.origin else flow.files for flow in self._flows)
        groups = {id(each): each for each in lists}  # the flows of one loader often have the very same tuple
        return sorted({self._real(os.fspath(file)) for group in groups.values() for file in group})

    def files_in(self, folders: Iterable[str]) -> Iterator[str]:
        """For each folder, one file there that a flow was loaded from, if it has any."""
        for folder in folders:
            for start in (folder, os.path.join(folder, "")):
                at = bisect_left(self._files, start)
                yield from (file for file in self._files[at : at + 1] if lies_in(file, [folder]))

    @cached_property
    def writable(self) -> set[str]:
        return {*self._overrides.grants.write, *(path for flow in self._flows for path in _write_grants(flow))}

    @cached_property
    def _open_folders(self) -> dict[str, Flow]:
        """Where scripts or strangers may put files. A grant that covers its own flow has never been in force."""
        return {
            folder: flow
            for flow in self._flows
            for folder in {*self._overrides.grants.write, *_write_grants(flow), *flow.references, *_folders(flow)}
            if not lies_in(self._real(flow.place.file), [folder])
        }

    def planted(self, flow: Flow, code: Iterable[str] = ()) -> Iterator[Problem]:
        """A flow made of such a file would give whoever put it there a script, or grants, of their choice."""
        for file in (*map(os.fspath, flow.files), *code) if self._open_folders else ():
            for folder in _upwards(self._real(file)):
                if (owner := self._open_folders.get(folder)) and owner.place != flow.place:
                    cause = f"this lies in {folder}, which flow '{owner.name}' writes to or takes files from"
                    yield Problem(Place(file), f"{cause}, so it is not trusted; move one of the two")
                    return

    def entangled(self, flow: Flow) -> list[Problem]:
        """One flow would take another's folder or secret as a job. Neither of the two runs."""
        return self._entanglements.get(flow.name, [])

    @cached_property
    def _entanglements(self) -> dict[str, list[Problem]]:
        users: defaultdict[str, list[tuple[Flow, str]]] = defaultdict(list)
        flows = {flow.name: flow for flow in self._flows}.values()  # of two versions, the later
        for flow in flows:
            for name, behaviour in flow.behaviours.items():
                for folder in behaviour.folders:
                    users[folder].append((flow, name))
        found: defaultdict[str, list[Problem]] = defaultdict(list)
        for flow in flows:
            for path in dict.fromkeys((*_folders(flow), *map(self._real, _secret_files(flow)))):
                for taker, name in (user for above in _upwards(os.path.dirname(path)) for user in users.get(above, ())):
                    if taker.name != flow.name and taker.behaviours[name].would_take(path):
                        cause = f"it would take {path}, which flow '{flow.name}' uses, as a job; move one of the two"
                        for each in (flow, taker):
                            found[each.name].append(Problem(taker.elements[name].place, cause))
        return found


def _secret_files(flow: Flow) -> Iterator[str]:
    work = (element.work for element in flow.elements.values())
    secrets = (secret for each in work if isinstance(each, ScriptWork) for secret in each.secrets.values())
    return (os.fspath(secret.file) for secret in secrets if secret.file)


def _write_grants(flow: Flow) -> Iterator[str]:
    work = (element.work for element in flow.elements.values())
    return (path for each in work if isinstance(each, ScriptWork) for path in each.grants.write)


def _folders(flow: Flow) -> Iterator[str]:
    return (folder for behaviour in flow.behaviours.values() for folder in behaviour.folders)


def _upwards(path: str) -> Iterator[str]:
    yield path
    while path != (path := os.path.dirname(path)):
        yield path
