"""Makes the snapshot of a Java element: our API, the user's class path and the compiled sources, all in the cache."""

import dataclasses
import os
import re
import shlex
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from stepwell import scripts
from stepwell.errors import ConfigurationError, Problem, ScriptError
from stepwell.flow.model import ScriptRequest
from stepwell.plugins import Plugins
from stepwell.protocol import Script
from stepwell_plugins.java import bindings, classpath, jdk, sources
from stepwell_plugins.java.cache import cached
from stepwell_sandbox.policy import Grants

_SOURCE_ROOTS = (".", "src", "src/main/java")


def build(request: ScriptRequest, plugins: Plugins) -> Script:
    script = _with_jvm(Script("java", "stepwell_plugins.java.program:JavaProgram", request.target), request, plugins)
    api, entries = script.options["api"], script.options["classpath"]
    class_name, files = request.target, []
    if request.path.suffix.lower() == ".java":
        files = sources.gather(request)
    elif classpath.read_class(class_name, map(Path, (*entries, api))) is None:
        files = sources.gather(dataclasses.replace(request, target=_source_of(request)))
    if files:
        class_name = files[0].class_name
        entries = [str(_compile(jdk.find(), files, [api, *entries])), *entries]
    return replace(
        script,
        options={**script.options, "class": class_name, "classpath": entries},
        needs=script.needs | Grants(read=tuple(entries)),
        files=(*scripts.real_paths(request, *(file.name for file in files)), *script.files),
    )


def lend_jvm(script: Script, request: ScriptRequest, plugins: Plugins) -> Script:
    """Let a script in another language use Java's classes, and those on its class path, through `packages`."""
    script = _with_jvm(script, request, plugins)
    entries = script.options["classpath"]  # pyjnius finds classes through the JVM's own loader alone
    return replace(script, options={**script.options, "jvm_classpath": entries}, sharing=script.sharing + repr(entries))


def _with_jvm(script: Script, request: ScriptRequest, plugins: Plugins) -> Script:
    try:
        kit = jdk.find()
        options = _java_options(request)
    except (jdk.NoJdk, ValueError) as error:
        raise ConfigurationError(Problem(request.place, str(error))) from None
    api = str(api_jar(kit, plugins))
    originals = classpath.expand(request)
    entries = [str(classpath.snapshot(path)) for path in originals]
    return replace(
        script,
        options={**script.options, "home": str(kit.home), "api": api, "classpath": entries, "java_options": options},
        needs=script.needs | Grants(read=(*kit.folders(), api, *entries)),
        files=(*script.files, *map(os.path.realpath, originals)),
        sharing=script.sharing + shlex.join(options),
    )


def with_own_jdk(script: Script) -> Script:
    kit = jdk.find()
    needs = script.needs | Grants(read=kit.folders())
    return replace(script, options={**script.options, "home": str(kit.home)}, needs=needs)


def _java_options(request: ScriptRequest) -> list[str]:
    """An item is one option, or several as on a command line."""
    options: list[str] = []
    for item in request.options.get("java_options", ()):
        options += shlex.split(item) if re.search(r"\s-", item) else [item]
    joined = re.sub(r"(--add-\w+|--enable-native-access)\0", r"\1=", "\0".join(options))  # as the launcher does
    options = joined.split("\0") if options else []
    for option in options:
        if not option.startswith("-"):
            raise ValueError(f"java_options: '{option}' is not an option of the JVM; those start with '-'")
        if option in ("-cp", "-classpath") or option.startswith("-Djava.class.path"):
            raise ValueError("java_options cannot set the class path; use `classpath:`")
    return options


def _source_of(request: ScriptRequest) -> str:
    """A class that is not compiled yet is looked for where its package says."""
    file = request.target.replace(".", "/") + ".java"
    for root in (*(part for entry in request.classpath for part in entry.split(os.pathsep)), *_SOURCE_ROOTS):
        if (request.folder / root / file).is_file():
            return os.path.join(root, file)
    raise ScriptError(
        f"{request.place}: there is no class {request.target} on the class path, and no source {file}; "
        "add the jar or folder that holds it under `classpath:`, or with --classpath"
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


def _compile(kit: jdk.Jdk, files: Sequence[sources.JavaFile], entries: Sequence[str]) -> Path:
    texts = {file.place_on_source_path: file.text for file in reversed(files)}

    def build_classes(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            _write(Path(work), texts)
            try:
                kit.compile(Path(work), [files[0].place_on_source_path], entries, folder)
            except ScriptError as error:
                known = {file.place_on_source_path: file.name for file in files}
                raise ScriptError(re.sub(r"(?m)^\S+\.java", lambda at: known.get(at[0], at[0]), str(error))) from None

    return cached(
        [files[0].class_name, kit.release, *entries, *(part for pair in texts.items() for part in pair)], build_classes
    )


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
