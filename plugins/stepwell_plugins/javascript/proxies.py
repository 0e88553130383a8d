"""The Python side of `Context.expose`: a dialect's own objects, which JavaScript uses through proxies.

Text, finite numbers, booleans and null cross as they are. Every other value is a list that starts with a tag.
"""

import inspect
import math
from collections.abc import Mapping, Sized
from datetime import datetime
from itertools import count
from typing import Any

from stepwell.api.bridge import Bridge
from stepwell.api.description import CLASSES

UNDEFINED = object()  # for Python to return
_UNDEFINED = ["undefined"]


class Proxies:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._objects: dict[int, Any] = {}
        self._handles: dict[int, int] = {}  # by id, so that one object has one proxy
        self._numbers = count(1)
        self._kinds: dict[type, int] = {}

    def release(self) -> None:
        self._objects.clear()
        self._handles.clear()

    def serve(self, operation: str, handle: int, name: str, arguments: list[Any]) -> Any:
        if operation == "forget":
            self._handles.pop(id(self._objects.pop(handle, None)), None)
            return None
        target, given = self._objects[handle], [self.receive(each) for each in arguments]
        if name.startswith("_"):
            return _UNDEFINED
        match operation:
            case "call":
                return self.send((getattr(target, name) if name else target)(*given))
            case "get":
                return self._get(target, name)
            case "set" if name.isdigit() or isinstance(target, Mapping):
                target[int(name) if name.isdigit() else name] = given[0]
            case "set":
                setattr(target, name, given[0])
            case "keys":
                return self.send([str(key) for key in target] if isinstance(target, Mapping) else [])
            case "items":
                return self.send(list(target))
            case "isinstance":
                return isinstance(target, type) and isinstance(given[0], target)
            case "text":
                return str(target)
        return None

    def _get(self, target: Any, name: str) -> Any:
        try:
            return self.send(getattr(target, name))
        except AttributeError:
            pass
        if name == "length" and isinstance(target, Sized):
            return len(target)
        if isinstance(target, Mapping) and name in target:
            return self.send(target[name])
        if name.isdigit() and isinstance(target, Sized) and hasattr(target, "__getitem__") and int(name) < len(target):
            return self.send(target[int(name)])
        return _UNDEFINED

    def send(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, bool):
            return value
        if value is UNDEFINED:
            return _UNDEFINED
        if kind is float:
            return value if math.isfinite(value) else ["number", str(value).replace("inf", "Infinity")]
        if kind in (list, tuple):
            return ["list", [self.send(item) for item in value]]
        if kind is dict:
            return ["map", [(str(key), self.send(item)) for key, item in value.items()]]
        if kind is datetime:
            return ["date", round(value.timestamp() * 1000)]
        if kind in CLASSES:
            return ["api", self._bridge.handle_for(value), kind.__name__]
        if (handle := self._handles.get(id(value))) is None:
            handle = self._handles[id(value)] = next(self._numbers)
            self._objects[handle] = value
        if kind in self._kinds:
            return ["proxy", handle, self._kinds[kind]]
        self._kinds[kind] = len(self._kinds)
        return ["proxy", handle, self._kinds[kind], callable(value), [] if callable(value) else _methods(kind)]

    def receive(self, value: Any) -> Any:
        if type(value) is not list:
            return value
        match value:
            case ["list", items]:
                return [self.receive(item) for item in items]
            case ["map", pairs]:
                return {key: self.receive(item) for key, item in pairs}
            case ["number", text]:
                return float(text)
            case ["date", milliseconds]:
                return datetime.fromtimestamp(milliseconds / 1000).astimezone()
            case ["api", handle]:
                return self._bridge.target(handle)
        return self._objects[value[1]]


def _methods(kind: type) -> list[str]:
    """Known in advance, so that calling one takes one trip to Python rather than two."""
    found = ((name, inspect.getattr_static(kind, name, None)) for name in dir(kind) if not name.startswith("_"))
    return [name for name, member in found if callable(member) and not isinstance(member, type)]
