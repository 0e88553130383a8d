"""Turns the kernel's "Permission denied" into the grant to add."""

import json
import os

from stepwell.protocol import Setup
from stepwell_sandbox.policy import Grants, lies_in


class Refusals:
    """Each method returns advice, or None if the sandbox is not what stands in the way."""

    def __init__(self, setup: Setup) -> None:
        self._grants = setup.grants
        self._withheld = setup.withheld or Grants()
        self.assumed: str | None = None  # what a rehearsal has refused in this step, though the user has granted it
        self._payloads = setup.payloads
        self._writable = (setup.scratch, *setup.grants.write)
        self._readable = (setup.payloads, *self._writable, *setup.grants.read, *setup.grants.exec)

    def file(self, path: str, writing: bool | None = None) -> str | None:
        """`writing` is None where the error does not tell."""
        path = os.path.realpath(path)
        if lies_in(path, self._writable):
            return None
        if writing is not False and lies_in(path, self._withheld.write):
            self.assumed = f"it writes to {path}"
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder == "/etc" or lies_in(self._payloads, [folder]):  # one holds secrets, the other would be refused
            folder = path
        if lies_in(path, self._readable):
            if writing is False:
                return None
            if lies_in(path, [self._payloads]):
                return "a stored payload is read-only; change the copy that job.writable_path() (writablePath) returns"
        elif writing is None:
            return f"{_advice(f'access to {path}', 'read', folder)}; to change it, `write` in place of `read`"
        elif not writing:
            return _advice(f"reading {path}", "read", folder)
        return _advice(f"writing to {path}", "write", folder)

    def program(self, program: str) -> str | None:
        from shutil import which

        path = os.path.realpath(which(program) or program) if program else "PROGRAM"
        if lies_in(path, self._withheld.exec) or (self._withheld.exec and not program):
            self.assumed = f"it runs {program or 'a program'}"
        return None if lies_in(path, self._grants.exec) else _advice(f"running {program or 'programs'}", "exec", path)

    def network(self) -> str | None:
        if self._withheld.net:
            self.assumed = "it uses the network"
        if self._grants.net:
            return None
        return "the sandbox refused the network; add `allow: {net: true}` to the element, or pass --allow-net"


def _advice(action: str, grant: str, path: str) -> str:
    line = f"allow: {{{grant}: [{json.dumps(path, ensure_ascii=False)}]}}"
    return f"the sandbox refused {action}; add `{line}` to the element, or pass --allow-{grant}"
