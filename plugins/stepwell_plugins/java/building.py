"""Makes the snapshot of a Java element: our API, the user's class path and the compiled sources, all in the cache."""

import hashlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwell import scripts
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script
from stepwell_plugins.java import bindings, jdk, sources
from stepwell_plugins.java.cache import cached
from stepwell_sandbox.policy import Grants


def build(request: ScriptRequest, plugins: Plugins) -> Script:
    try:
        kit = jdk.find()
    except jdk.NoJdk as error:
        raise ConfigurationError(Problem(request.place, str(error))) from None
    api = api_jar(kit, plugins)
    originals = [path for entry in request.classpath for path in _expand(request, entry)]
    classpath = [str(_snapshot(path)) for path in originals]
    class_name, files = request.target, []
    if request.path.suffix.lower() == ".java":
        files = sources.gather(request)
        class_name = files[0].class_name
        classpath.insert(0, str(_compile(kit, files, [str(api), *classpath])))
    return Script(
        "java",
        "stepwell_plugins.java.program:JavaProgram",
        request.target,
        options={"home": str(kit.home), "api": str(api), "class": class_name, "classpath": classpath},
        needs=Grants(read=(*kit.folders(), str(api), *classpath)),
        files=scripts.real_paths(request, *(file.name for file in files), *map(str, originals)),
    )


def api_jar(kit: jdk.Jdk, plugins: Plugins) -> Path:
    """Our Java API, with that of every Java dialect."""
    libraries = [Path(__file__).parent / "src"]
    libraries += (each.library for each in plugins.dialects if each.runtime == "java" and each.library)
    files = bindings.sources()
    for library in libraries:
        for path in sorted(filter(Path.is_file, library.rglob("*"))):
            name = str(path.relative_to(library))
            files[name] = files.get(name, "") + path.read_text("utf-8")  # several dialects list their services

    def build_jar(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            _write(Path(work), files)
            kit.compile(Path(work), [name for name in files if name.endswith(".java")], [], Path(work))
            with zipfile.ZipFile(folder / "stepwell.jar", "w") as jar:
                for path in sorted(filter(Path.is_file, Path(work).rglob("*"))):
                    jar.write(path, path.relative_to(work))

    return cached([kit.release, *(part for pair in files.items() for part in pair)], build_jar) / "stepwell.jar"


def _compile(kit: jdk.Jdk, files: Sequence[sources.JavaFile], classpath: Sequence[str]) -> Path:
    texts = {file.place_on_source_path: file.text for file in reversed(files)}

    def build_classes(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            _write(Path(work), texts)
            try:
                kit.compile(Path(work), [files[0].place_on_source_path], classpath, folder)
            except ScriptError as error:
                known = {file.place_on_source_path: file.name for file in files}
                raise ScriptError(re.sub(r"(?m)^\S+\.java", lambda at: known.get(at[0], at[0]), str(error))) from None

    return cached([files[0].class_name, *classpath, *(part for pair in texts.items() for part in pair)], build_classes)


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def _expand(request: ScriptRequest, entry: str) -> Iterator[Path]:
    for part in filter(None, entry.split(os.pathsep)):
        path = request.folder / os.path.expanduser(part)
        if path.name in ("*", "*.jar") and path.parent.is_dir():
            yield from sorted(each for each in path.parent.iterdir() if each.suffix.lower() == ".jar")
        elif path.exists():
            yield path
        else:
            raise ConfigurationError(Problem(request.place, f"the class path names {part}, which does not exist"))


def _snapshot(path: Path) -> Path:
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
