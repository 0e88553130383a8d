# ruff: noqa: N802
"""The values of JavaScript and Python jobs, and their way back to JSON and text.

Scripts are written for Java's maps and lists, and use both their methods and the script's own syntax.
"""

from collections.abc import Mapping, Set
from datetime import datetime
from typing import Any, NamedTuple

from stepwell.protocol import MAX_VALUE_DEPTH
from stepwell.values import Json
from stepwell_plugins.js7.conversion import text_of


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


def spelled(value: Any) -> str:
    return str(value.toString()) if hasattr(type(value), "toString") else text_of(_as_dicts(value))


def _as_dicts(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_dicts(value[name]) for name in value}
    return list(map(_as_dicts, value)) if isinstance(value, list) else value


def as_json(value: Any, depth: int = 0) -> Json:
    """A value as an order's variable holds it."""
    if value is None or isinstance(value, str | int | float) or depth > MAX_VALUE_DEPTH:
        return value
    if isinstance(value, Mapping):
        return {str(name): as_json(value[name], depth + 1) for name in value}
    if hasattr(type(value), "entrySet"):
        return {spelled(each.getKey()): as_json(each.getValue(), depth + 1) for each in value.entrySet()}
    if isinstance(value, list | tuple | Set) or hasattr(type(value), "listIterator"):
        return [as_json(item, depth + 1) for item in (sorted(value, key=str) if isinstance(value, Set) else value)]
    return value.strftime("%Y-%m-%d %H:%M:%S") if isinstance(value, datetime) else spelled(value)
