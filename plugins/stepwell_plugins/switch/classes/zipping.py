"""`s.archive` and `s.unarchive`."""

import os
import shutil
import time
import zipfile
from collections.abc import Iterator

from stepwell_plugins.switch import archives
from stepwell_plugins.switch.classes.disk import Disk


def pack(disk: Disk, source: object, target: object, compress: bool, start_anew: bool) -> None:
    """Scripts fill one archive by several calls. After each it is whole, and has no name twice."""
    origin = disk.as_seen(disk.to_read(source))
    paths = {os.path.relpath(path, os.path.dirname(origin)): path for path in _tree(origin)}
    earlier = disk.to_read(target) if not start_anew and disk.status(target) else None
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with disk.replacing(target) as partial, zipfile.ZipFile(partial, "w", method, strict_timestamps=False) as archive:
        if earlier:
            with archives.open_archive(earlier) as old:
                for member in old.infolist():
                    if member.filename.rstrip("/") not in paths:
                        _carry_over(old, member, archive)
        for name, path in paths.items():
            if path != earlier:
                archive.write(path, name)


def _carry_over(old: zipfile.ZipFile, member: zipfile.ZipInfo, new: zipfile.ZipFile) -> None:
    entry = zipfile.ZipInfo(member.filename, member.date_time)
    entry.compress_type, entry.external_attr = member.compress_type, member.external_attr
    entry.file_size = member.file_size
    with old.open(member) as content, new.open(entry, "w") as copy:
        shutil.copyfileobj(content, copy, 1 << 20)


def _tree(path: str) -> Iterator[str]:
    yield path
    if os.path.isdir(path) and not os.path.islink(path):
        for name in sorted(os.listdir(path)):
            yield from _tree(os.path.join(path, name))


def unpack(disk: Disk, source: object, target: object, password: str) -> None:
    folder = disk.to_change(target)
    with archives.open_archive(disk.to_read(source)) as archive:
        members = archives.members(archive)
        for member in members:
            member.filename = member.filename.replace("\\", "/")
            if member.filename.startswith("/") or ".." in member.filename.split("/"):
                raise zipfile.BadZipFile(f"the entry '{member.filename}' leads out of the folder")
        os.makedirs(folder, exist_ok=True)
        if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
            raise zipfile.BadZipFile("its content is larger than the free space")
        for member in members:
            path = archive.extract(member, folder, password.encode() or None)
            os.utime(path, (changed := time.mktime((*member.date_time, 0, 0, -1)), changed))
    disk.secure(folder)
