from fnmatch import fnmatchcase
from pathlib import Path

from stepwell.extensions import ElementKind
from stepwell.flow.grants import resolve
from stepwell.flow.model import Behaviour
from stepwell.flow.settings import Duration, OneOrMore, Settings, Text
from stepwell_plugins.folders.delivery import Delivery
from stepwell_plugins.folders.intake import Intake


class WatchSettings(Settings):
    watch: Text
    settle: Duration | None = None
    pattern: OneOrMore[Text] = ["*"]
    leave: bool = False


class WatchKind(ElementKind):
    key = "watch"
    settings = WatchSettings
    is_source = True

    def build(self, settings: WatchSettings, folder: Path, timezone: str) -> Behaviour:
        patterns = [pattern.lower() for pattern in settings.pattern]

        def matches(name: str) -> bool:
            return any(fnmatchcase(name.lower(), pattern) for pattern in patterns)

        return Intake(resolve(folder, settings.watch), matches, settings.settle, settings.leave)


class DeliverSettings(Settings):
    deliver: Text


class DeliverKind(ElementKind):
    key = "deliver"
    settings = DeliverSettings
    is_end = True

    def build(self, settings: DeliverSettings, folder: Path, timezone: str) -> Behaviour:
        return Delivery(resolve(folder, settings.deliver))
