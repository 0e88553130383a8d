from fnmatch import fnmatchcase

from stepwell import values
from stepwell.protocol import Link
from stepwell.values import Json


class Connection:
    """One way between two elements."""

    __slots__ = ("_link",)

    def __init__(self, link: Link) -> None:
        self._link = link

    def __repr__(self) -> str:
        return f"<Connection to {self._link.element}>"

    @property
    def name(self) -> str:
        """Its `name`, or its route unless that is `success`, `warning` or `error`; otherwise empty."""
        return self._link.name

    @property
    def element(self) -> str:
        """The element at its other end."""
        return self._link.element

    @property
    def type(self) -> str:
        """`move`, `data`, `log`, `data_with_log`, `filter` or `folder_filter`."""
        return "move" if self._link.type == "plain" else self._link.type

    @property
    def levels(self) -> list[str]:
        """Which of `success`, `warning` and `error` it carries."""
        return list(self._link.levels)

    @property
    def arguments(self) -> dict[str, Json]:
        """A copy of its `args`."""
        return values.decode_object(self._link.arguments)


def filtered(links: list[Link], name: str, inner_names: list[str], folders: list[str] | None) -> list[Link]:
    """The filter connections that take a file, or a folder with these files directly in it."""
    if folders is not None:
        links = [
            link
            for link in links
            if (not link.folders or _any_match(folders, link.folders)) and not _any_match(folders, link.exclude_folders)
        ]
    names = [name, *inner_names]
    links = [link for link in links if not _any_match(names, link.exclude)]
    chosen = [link for link in links if not link.otherwise and (not link.include or _any_match(names, link.include))]
    return chosen or [link for link in links if link.otherwise]


def _any_match(names: list[str], patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)
