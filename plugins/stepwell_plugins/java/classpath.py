"""The user's class path: what it names, and the copies that a JVM gets."""

import hashlib
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from stepwell import reading
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.reading.archives import DAMAGE, read_member
from stepwell_plugins.java.cache import cached


def expand(request: ScriptRequest) -> list[Path]:
    """Jars and folders in the order of search, with `lib/*` written out and the jars that manifests name."""
    found: dict[str, Path] = {}
    pending = [path for entry in request.classpath for path in _named_by(request, entry)][::-1]
    while pending:
        path = pending.pop()
        if (real := os.path.realpath(path)) not in found:
            found[real] = path
            pending += [] if path.is_dir() else _named_in_manifest(request, path)[::-1]
    return list(found.values())


def _named_by(request: ScriptRequest, entry: str) -> Iterator[Path]:
    for part in filter(None, entry.split(os.pathsep)):
        path = request.folder / os.path.expanduser(part)
        if path.name in ("*", "*.jar") and os.path.isdir(path.parent):
            yield from sorted(each for each in path.parent.iterdir() if each.suffix.lower() == ".jar")
        elif os.path.isfile(path) or os.path.isdir(path):
            yield path
        else:
            raise ConfigurationError(Problem(request.place, f"the class path names {part}, which does not exist"))


def _named_in_manifest(request: ScriptRequest, jar: Path) -> list[Path]:
    """Only jars: a manifest must not be able to bring any other file into the sandbox."""
    try:
        with zipfile.ZipFile(jar) as archive:
            lines = reading.with_plain_line_ends(read_member(archive, "META-INF/MANIFEST.MF").decode(errors="replace"))
    except KeyError:
        return []
    except (OSError, *DAMAGE) as error:
        cause = f"the class path names {jar}, which cannot be read as a jar: {error}"
        raise ConfigurationError(Problem(request.place, cause)) from None
    listed = re.search(r"(?im)^Class-Path: (.*)", lines.replace("\n ", ""))
    paths = (
        jar.resolve().parent / unquote(name.removeprefix("file:")) for name in (listed[1].split() if listed else ())
    )
    return [path for path in paths if _is_jar(path)]


def _is_jar(path: Path) -> bool:
    return os.path.isfile(path) and path.resolve().suffix.lower() == ".jar" and zipfile.is_zipfile(path)


def read_class(class_name: str, entries: Iterable[Path]) -> bytes | None:
    name = class_name.replace(".", "/") + ".class"
    for entry in entries:
        try:
            if entry.is_dir():
                return reading.read_bytes(entry / name)
            with zipfile.ZipFile(entry) as archive:
                return read_member(archive, name)
        except KeyError, FileNotFoundError, NotADirectoryError:
            continue
        except (OSError, *DAMAGE) as error:
            raise ScriptError(f"{entry}: cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
    return None


def snapshot(path: Path) -> Path:
    """A copy that a rebuild of the original cannot change under a running JVM."""
    files = dict(_visible_files(path)) if path.is_dir() else {path.name: path}

    def digests() -> Iterator[str]:
        for name, file in files.items():
            with file.open("rb") as content:
                yield name + hashlib.file_digest(content, "sha256").hexdigest()

    def copy(folder: Path) -> None:
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)

    try:
        folder = cached(digests(), copy)
    except OSError as error:
        raise ScriptError(f"{error.filename}: {error.strerror}") from None
    return folder if path.is_dir() else folder / path.name


def _visible_files(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file():
                yield str(file.relative_to(root)), file
