from collections.abc import Mapping


class PrefixMap:
    """Says which namespace each prefix in a query stands for."""

    __slots__ = ("_namespaces",)

    def __init__(self, namespaces: Mapping[str, str] | None = None) -> None:
        self._namespaces = dict(namespaces or {})

    def put(self, prefix: str, uri: str) -> None:
        """Let a prefix stand for a namespace."""
        if not prefix or not uri:
            raise ValueError("neither a prefix nor its namespace may be empty")
        self._namespaces[prefix] = uri

    def get(self, prefix: str) -> str | None:
        """The namespace that a prefix stands for, or null."""
        return self._namespaces.get(prefix)


def namespaces_in(prefixes: PrefixMap | None, default: Mapping[str, str]) -> Mapping[str, str]:
    if prefixes is None:
        return default
    if not isinstance(prefixes, PrefixMap):
        raise TypeError(f"prefixes must be a map from create_default_map or create_empty_map, or None: {prefixes!r}")
    return prefixes._namespaces
