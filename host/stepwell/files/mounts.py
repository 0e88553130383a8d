"""Which file system a path lies on."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from stepwell_sandbox.policy import lies_in

_NETWORK = re.compile(r"nfs4?|cifs|smb3|smbfs|9p|afs|ceph|glusterfs|lustre|davfs|vboxsf|virtiofs|fuse\.(?!.*overlay).*")


class Mount(NamedTuple):
    point: str
    kind: str

    @property
    def is_remote(self) -> bool:
        """Whether other machines can write here unseen by our kernel."""
        return bool(_NETWORK.fullmatch(self.kind))


def mounted() -> list[Mount]:
    return _read_table("/proc/self/mounts")


def configured() -> list[Mount]:
    with suppress(OSError):
        return _read_table("/etc/fstab")
    return []


def mount_of(path: str) -> Mount:
    """The path need not exist."""
    path = os.path.realpath(path)
    covering = [mount for mount in reversed(mounted()) if lies_in(path, [mount.point])]
    return max(covering, key=lambda mount: len(mount.point), default=Mount("/", "unknown"))


def _read_table(file: str) -> list[Mount]:
    with open(file, "rb") as table:
        return list(_parse(table.read()))


@lru_cache(4)
def _parse(table: bytes) -> tuple[Mount, ...]:
    return tuple(
        Mount(os.path.normpath(re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), row[1])), row[2])
        for row in (os.fsdecode(line).split() for line in table.split(b"\n"))
        if len(row) > 2 and not row[0].startswith("#") and row[1].startswith("/")
    )
