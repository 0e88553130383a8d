"""From the `connections:` of an element to its links and routes."""

from collections.abc import Mapping, Sequence

from stepwell import values
from stepwell.flow.settings import ConnectionSettings
from stepwell.protocol import LEVELS, Link, LinkType


def links_from(connections: Sequence[ConnectionSettings]) -> tuple[Link, ...]:
    """An element's connections are of one type, so one that says nothing is of the type of the others."""
    default: LinkType = "move"
    if any(each.has_filter for each in connections):
        default = "folder_filter" if any(each.has_folder_filter for each in connections) else "filter"
    elif any(each.has_lights for each in connections):
        default = "data"
    return tuple(_link(each, (each.carries or "data") if each.has_lights else default) for each in connections)


def _link(connection: ConnectionSettings, kind: LinkType) -> Link:
    levels = tuple(connection.levels or LEVELS) if kind in ("data", "log", "data_with_log") else ()
    usual = {"move": "success", "log": "log"}.get(kind) or (levels[0] if levels else connection.to)
    return Link(
        connection.to,
        connection.name or usual,
        kind,
        connection.name or "",
        levels,
        tuple(connection.include),
        tuple(connection.exclude),
        tuple(connection.folders),
        tuple(connection.exclude_folders),
        connection.otherwise,
        connection.dataset,
        values.pack(connection.args),
    )


def with_links(routes: Mapping[str, tuple[str, ...]], links: Sequence[Link]) -> dict[str, tuple[str, ...]]:
    merged = dict(routes)
    for link in links:
        for route in link.routes:
            if link.element not in merged.setdefault(route, ()):
                merged[route] += (link.element,)
    return merged
