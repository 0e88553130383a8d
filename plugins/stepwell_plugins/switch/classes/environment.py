"""`e`: what a script can do without a flow element."""

# ruff: noqa: N802

import os
import time
from collections.abc import Callable
from functools import cached_property

from stepwell import Step
from stepwell.api.logger import filled_in, level_of
from stepwell.files import durable
from stepwell.worker import Environment
from stepwell_plugins.switch.classes.disk import Disk, Refused
from stepwell_plugins.switch.classes.global_data import GlobalData
from stepwell_plugins.switch.classes.statistics import FileStatistics
from stepwell_plugins.switch.classes.text import CODECS, number, text


class SwitchEnvironment:
    def __init__(self, environment: Environment, disk: Disk) -> None:
        self._environment = environment
        self._disk = disk
        self._step: Step | None = None  # None while the worker starts or stops, when the host cannot be asked

    def __str__(self) -> str:
        return "[object Switch]"

    def _running_step(self) -> Step:
        if self._step is None:
            raise ValueError("this can only be done in jobArrived or timerFired")
        return self._step

    def _data_folder(self, name: str) -> str:
        if not self._environment.setup.data_folder:
            raise ValueError(f"to use {name}, the script must have that word in it; a comment will do")
        return os.path.join(self._environment.setup.data_folder, name)

    @cached_property
    def _global_data(self) -> GlobalData:
        return GlobalData(self._disk, self._data_folder("GlobalData"))

    def log(self, kind: object, message: object = "", extra: object = None) -> None:
        line = filled_in(text(message), extra if isinstance(extra, int | float | None) else text(extra))
        self._environment.log(level_of(int(number(kind, "the type of a message"))), line)

    def isMac(self) -> bool:
        """Scripts ask this to choose between `/` and a backslash."""
        return True

    def isWindows(self) -> bool:
        return False

    def getServerName(self) -> str:
        return os.uname().nodename

    def getLanguage(self) -> str:
        return "enUS"

    def getLanguageEnvironment(self) -> str:
        return "English"

    def getAvailableCodecs(self) -> list[str]:
        return list(CODECS)

    def getSecondsLeft(self) -> int:
        """-1 if the element has no timeout."""
        deadline = self._environment.deadline
        return -1 if deadline is None else max(0, int(deadline - time.monotonic()))

    def getSpecialFolderPath(self, name: str) -> str | None:
        if name == "PluginResources":
            raise ValueError("the folder PluginResources is not supported; pass the path as a property")
        return durable.ensure_folder(self._data_folder(name)) if name == "ScriptData" else None

    def createPathWithName(self, name: object, create_folder: object = False) -> str:
        return self._environment.workspace.new_path(text(name), bool(create_folder))

    def createFileStatistics(self, path: object) -> FileStatistics:
        return FileStatistics(self._disk, path)

    def findApplicationOnDisk(self, name: object) -> str:
        from shutil import which

        return which(text(name)) or ""

    findRegisteredApplication = findApplicationOnDisk  # noqa: N815

    def getApplicationPath(self) -> None:
        """Only licensed plug-ins have one."""

    getApplicationLicense = getApplicationPath  # noqa: N815

    def sleep(self, seconds: object) -> None:
        time.sleep(max(0, number(seconds, "the time to sleep")))

    def getGlobalData(self, scope: object, tag: object) -> str:
        return self._global_data.get(text(scope), text(tag))

    def setGlobalData(self, scope: object, tag: object, value: object = None, _lasts: object = None) -> None:
        self._global_data.set(text(scope), text(tag), text(value))

    def lockGlobalData(self, scope: object) -> None:
        if self._step:
            self._step.get_shared("")  # takes the flow's turn first, or getJobs under the lock could deadlock
        self._global_data.lock(text(scope))

    def unlockGlobalData(self) -> None:
        self._global_data.unlock()

    def copy(self, source: object, target: object) -> bool:
        return self._succeeds("copy", lambda: self._disk.copy(source, target))

    def move(self, source: object, target: object, overwrite: object = False) -> bool:
        return self._succeeds("move", lambda: self._disk.move(source, target, bool(overwrite)))

    def archive(
        self, source: object, target: object, password: object = None, compress: object = True, anew: object = True
    ) -> bool:
        from stepwell_plugins.switch.classes.zipping import pack

        if password:
            raise ValueError("archives with a password are not supported")
        return self._succeeds("archive", lambda: pack(self._disk, source, target, bool(compress), bool(anew)))

    def unarchive(self, source: object, target: object, password: object = None) -> bool:
        from stepwell_plugins.switch.classes.zipping import unpack

        return self._succeeds("unarchive", lambda: unpack(self._disk, source, target, text(password)))

    def _succeeds(self, call: str, action: Callable[[], None]) -> bool:
        from stepwell.reading.archives import DAMAGE

        self._disk.flush()
        try:
            with self._disk.explaining():
                action()
        except Refused:
            raise
        except (OSError, *DAMAGE) as error:
            self._disk.warn(f"{call} returns false: {error}")
            return False
        return True
