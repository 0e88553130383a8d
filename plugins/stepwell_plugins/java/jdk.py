"""Finds the JDK, and runs its compiler."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stepwell.errors import ScriptError, StepwellError

OLDEST = 17
_COMPILE_SECONDS = 300


class NoJdk(StepwellError):
    pass


class Jdk(NamedTuple):
    home: Path
    release: str

    def folders(self) -> tuple[str, ...]:
        """What a JVM reads. Distributions keep its settings and certificates elsewhere, behind links."""
        files = (*self.home.glob("conf"), *self.home.glob("conf/**/*"), *self.home.glob("lib/*"))
        targets = {os.path.realpath(path) for path in (*files, *self.home.glob("lib/security/*")) if path.is_symlink()}
        return (str(self.home), *sorted(targets))

    def compile(self, folder: Path, sources: Sequence[str], classpath: Sequence[str], classes: Path) -> None:
        """Compile `sources`, and what else they need from `folder`. Raise ScriptError with javac's own words."""
        command = [
            str(self.home / "bin/javac"),
            *("-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData", "-J-Dfile.encoding=UTF-8"),
            "-proc:none",  # an annotation processor is the user's code, and would run outside the sandbox
            "-XDstringConcat=inline",  # the default makes a JVM build code at each concatenation's first use
            *("-encoding", "UTF-8", "-g", "-nowarn", "-Xprefer:source", "-sourcepath", ".", "-d", str(classes)),
            *("-classpath", os.pathsep.join(classpath) or ".", *(f"./{source}" for source in sources)),
        ]
        try:
            done = subprocess.run(
                command, cwd=folder, env={"LANG": "C.UTF-8"}, capture_output=True, timeout=_COMPILE_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise ScriptError(f"{sources[0]}: javac did not finish in {_COMPILE_SECONDS} s") from None
        if done.returncode and b"java.lang.StackOverflowError" in done.stderr:
            raise ScriptError(f"{sources[0]}: the code is nested too deeply for javac")
        if done.returncode:
            raise ScriptError(re.sub(r"(?m)^\./", "", done.stderr.decode(errors="replace")).strip())


@cache
def find() -> Jdk:
    for home in _candidates():
        with suppress(OSError):
            release = (home / "release").read_text()
            major = re.search(r'JAVA_VERSION="(\d+)', release)
            if major and int(major[1]) >= OLDEST and (home / "bin/javac").exists():
                return Jdk(home.resolve(), release)
    raise NoJdk(
        f"Java needs a JDK, version {OLDEST} or later: `sudo apt install default-jdk-headless`, or set JAVA_HOME"
    )


def is_installed() -> bool:
    with suppress(NoJdk):
        return bool(find())
    return False


def _candidates() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home)
    if javac := shutil.which("javac"):
        yield Path(javac).resolve().parents[1]
    yield from sorted(Path("/usr/lib/jvm").glob("*"))
