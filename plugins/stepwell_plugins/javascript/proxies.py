"""How any Python value reaches JavaScript. An object that is not the API's is used through a proxy.

Text, finite numbers, booleans and null cross as they are. Every other value is a list that starts with a tag.
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sized
from datetime import datetime
from functools import cache
from itertools import count
from typing import Any

from stepwell.api.bridge import Bridge
from stepwell.api.description import CLASSES

UNDEFINED = object()  # for Python to return
_UNDEFINED = ["undefined"]
_AS_THEY_ARE = frozenset((str, int, bool, type(None)))


class Proxies:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._objects: dict[int, Any] = {}
        self._handles: dict[int, int] = {}  # by id, so that one object has one proxy
        self._numbers = count(1)
        self._kinds: dict[type, int] = {}
        self._methods: list[list[str] | None] = []  # by kind; None for what can be called itself
        self.functions: dict[str, Callable[..., Any]] = {  # for proxies.js
            "call": self._call,
            "get": self._get,
            "set": self._set,
            "keys": self._keys,
            "items": lambda handle, _: self.send(list(self._objects[handle])),
            "text": lambda handle, _: str(self._objects[handle]),
            "isinstance": self._is_instance,
            "methods": self._methods.__getitem__,
            "forget": self._forget,
        }

    def release(self) -> None:
        self._objects.clear()
        self._handles.clear()

    def _forget(self, handles: list[int]) -> None:
        for handle in handles:
            self._handles.pop(id(self._objects.pop(handle, None)), None)

    def _call(self, handle: int, name: str, *arguments: Any) -> Any:
        if name.startswith("_"):
            return _UNDEFINED
        function = getattr(self._objects[handle], name) if name else self._objects[handle]
        result = function(*map(self.receive, arguments)) if list in map(type, arguments) else function(*arguments)
        return result if type(result) in _AS_THEY_ARE else self.send(result)

    def _set(self, handle: int, name: str, value: Any) -> None:
        target = self._objects[handle]
        if name.isdigit() or isinstance(target, Mapping):
            target[int(name) if name.isdigit() else name] = self.receive(value)
        elif not name.startswith("_"):
            setattr(target, name, self.receive(value))

    def _keys(self, handle: int, _: str) -> Any:
        target = self._objects[handle]
        return self.send([str(key) for key in target] if isinstance(target, Mapping) else [])

    def _is_instance(self, handle: int, _: str, value: Any) -> bool:
        return isinstance(kind := self._objects[handle], type) and isinstance(self.receive(value), kind)

    def _get(self, handle: int, name: str) -> Any:
        target = self._objects[handle]
        if name.startswith("_"):
            return _UNDEFINED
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
        kind: type = type(value)
        if kind in _AS_THEY_ARE:
            return value
        if kind in self._kinds and value is not UNDEFINED:
            return self._proxy(value, self._kinds[kind])
        if kind in CLASSES:
            return ["api", self._bridge.handle_for(value), kind.__name__]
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
        self._kinds[kind] = len(self._methods)
        self._methods.append(None if callable(value) else _methods(kind))
        return self._proxy(value, self._kinds[kind])

    def _proxy(self, value: object, kind: int) -> list[object]:
        if (handle := self._handles.get(id(value))) is None:
            handle = self._handles[id(value)] = next(self._numbers)
            self._objects[handle] = value
        return ["proxy", handle, kind]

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


@cache
def _methods(kind: type) -> list[str]:
    """Known in advance, so that calling one takes one trip to Python rather than two."""
    found = ((name, inspect.getattr_static(kind, name, None)) for name in dir(kind) if not name.startswith("_"))
    return [name for name, member in found if callable(member) and not isinstance(member, type)]
