"""The `watch:` and `deliver:` elements."""

from stepwell.extensions import ElementKind
from stepwell.hookspecs import hookimpl


@hookimpl
def stepwell_element_kinds() -> list[ElementKind]:
    from stepwell_plugins.folders.kinds import DeliverKind, WatchKind

    return [WatchKind(), DeliverKind()]
