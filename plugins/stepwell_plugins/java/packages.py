"""Java's classes for a script in another language. The host prepares such a script with `building.lend_jvm`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stepwell.errors import ScriptError
from stepwell.protocol import Script
from stepwell.worker import Environment
from stepwell_plugins.java.advice import advice_for


class JavaClasses:
    """Finds classes by name. The JVM starts when the first one is asked for."""

    def __init__(self, script: Script, environment: Environment) -> None:
        self._script = script
        self._options = script.options
        self._environment = environment
        self._jvm: Any = None

    def type(self, name: str) -> Any:
        """The class, as pyjnius shows it. A nested class may be named with a dot."""
        jvm = self.jvm()
        from jnius import JavaException

        candidate = name
        while True:
            try:
                return jvm.autoclass(candidate, include_protected=False, include_private=False)
            except JavaException:
                if "." not in candidate:
                    advice = "add the jar or folder that holds it under `classpath:`, or with --classpath"
                    raise LookupError(f"there is no Java class {name}; {advice}") from None
                candidate = "$".join(candidate.rsplit(".", 1))

    def jvm(self) -> Any:
        if self._jvm is None:
            from stepwell_plugins.java.jvm import Jvm

            if "home" not in self._options:
                raise LookupError(
                    "Java's classes need a JDK, version 17 or later, and a script that names them in full"
                )
            self._jvm = Jvm.get(self._environment, self._options["home"], self._options["api"])
            self._enter()
        return self._jvm

    def _enter(self) -> None:
        self._jvm.script = self._script
        self._jvm.host.enter(self._jvm.seconds_left)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Around a step, so that its timeout interrupts a call that blocks in Java, and a refusal names its grant."""
        if self._jvm:
            self._enter()
        try:
            yield
        except ScriptError as error:
            is_new = self._jvm and "the sandbox refused" not in str(error)
            if is_new and (advice := advice_for(str(error), self._environment.workspace.refusals)):
                raise ScriptError(f"{error}; {advice}") from None
            raise
        finally:
            if self._jvm:
                self._jvm.host.leave()
                self._jvm.release()


class JavaPackage:
    """A dotted path such as `java.io`, or the root. As is Java's custom, a name with a capital is a class."""

    def __init__(self, classes: JavaClasses, name: str = "") -> None:
        self._classes = classes
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("toString", "toJSON", "valueOf"):
            raise AttributeError(name)
        path = f"{self._name}.{name}" if self._name else name
        return self._classes.type(path) if name[0].isupper() else JavaPackage(self._classes, path)

    def __str__(self) -> str:
        return f"[JavaPackage {self._name}]"
