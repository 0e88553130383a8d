# ruff: noqa: N802
"""Scripts are written for Java's maps and lists, and use both their methods and the script's own syntax."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Entry(NamedTuple):
    key: str
    value: Any

    def getKey(self) -> str:
        return self.key

    def getValue(self) -> Any:
        return self.value


class JavaList(list[Any]):
    def get(self, index: int) -> Any:
        return self[index]

    def size(self) -> int:
        return len(self)

    def isEmpty(self) -> bool:
        return not self

    def contains(self, item: object) -> bool:
        return item in self

    def add(self, item: object) -> None:
        self.append(item)


class JavaMap(dict[str, Any]):
    def put(self, key: str, value: object) -> Any:
        old, self[key] = self.get(key), value
        return old

    def putAll(self, other: Mapping[str, Any]) -> None:
        dict.update(self, other)

    def remove(self, key: str) -> Any:
        return self.pop(key, None)

    def getOrDefault(self, key: str, default: object) -> Any:
        return self.get(key, default)

    def containsKey(self, key: str) -> bool:
        return key in self

    def size(self) -> int:
        return len(self)

    def isEmpty(self) -> bool:
        return not self

    def keySet(self) -> JavaList:
        return JavaList(self)

    def entrySet(self) -> JavaList:
        return JavaList(Entry(key, self[key]) for key in self)

    def toJSON(self, *_: object) -> dict[str, Any]:
        return {key: self[key] for key in self}


def _absent(_: object) -> Any:
    raise AttributeError


class JavaScriptMap(JavaMap):
    """In JavaScript, `order.items` must be the member of that name, and not Python's method."""

    items = keys = copy = update = property(_absent)
