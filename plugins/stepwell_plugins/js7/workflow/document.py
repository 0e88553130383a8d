"""Reads a JSON file into objects that know their lines, and which of their keys have been looked at."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from re import finditer
from typing import Any

from stepwell import reading, values
from stepwell.errors import ConfigurationError, Place, Problem, did_you_mean
from stepwell.protocol import MAX_VALUE_DEPTH

MAX_DEPTH = 200
_LARGEST = 2**63

_EXPECTED = {str: "text", bool: "true or false", int: "a whole number", float: "a number", list: "a list"}


class Node(dict[str, Any]):
    """A JSON object. A value of the wrong type is noted as a problem, and the default stands in for it."""

    def __init__(self, file: str, line: int | None, problems: list[Problem]) -> None:
        super().__init__()
        self.file = file
        self.line = line
        self.lines: dict[str, int] = {}
        self.problems = problems
        self._asked: set[str] = set()

    def place(self, key: str = "") -> Place:
        return Place(self.file, self.lines.get(key, self.line))

    def complain(self, key: str, cause: str, warning: bool = False) -> None:
        note(self.problems, Problem(self.place(key), cause, warning))

    def key(self, names: str) -> str:
        """Of alternatives written `a|b`, the one that is there."""
        self._asked.update(choices := names.split("|"))
        return next((name for name in choices if self.get(name) is not None), choices[0])

    def take[Value](self, names: str, kind: type[Value], default: Value | None = None) -> Any:
        value = self.get(key := self.key(names))
        if value is None:
            return default
        if _is_a(kind, value):
            return value
        self.complain(key, f"{key}: expected {_EXPECTED.get(kind, 'an object')}")
        return default

    def need[Value](self, names: str, kind: type[Value], stand_in: Value) -> Any:
        if self.get(key := self.key(names)) in (None, ""):
            self.complain("", f"'{key}' is missing")
        return self.take(names, kind, stand_in)

    def positive[Value](self, names: str, kind: type[Value]) -> Any:
        if (value := self.take(names, kind)) is not None and not 0 < value < 2**31:
            self.complain(self.key(names), f"{self.key(names)}: expected a number above 0")
            return None
        return value

    def child(self, names: str) -> Node:
        found: Node = self.take(names, Node, Node(self.file, self.line, self.problems))
        return found

    def each[Value](self, names: str, kind: type[Value]) -> list[Value]:
        items = self.take(names, list, [])
        right: list[Any] = [item for item in items if _is_a(kind, item)]
        if len(right) < len(items):
            self.complain(
                self.key(names), f"{self.key(names)}: expected each item to be {_EXPECTED.get(kind, 'an object')}"
            )
        return right

    def children(self) -> Iterator[tuple[str, Node]]:
        return ((name, self.member(name)) for name in self)

    def member(self, name: str) -> Node:
        """Under a name of the user's, in which `|` means nothing."""
        if isinstance(value := self.get(name), Node):
            return value
        if value is not None:
            self.complain(name, f"{name}: expected an object")
        return Node(self.file, self.line, self.problems)

    def finish(self, what: str, harmless: Iterable[str] = (), unused: Iterable[str] = ()) -> None:
        """Refuse what nobody has asked for. Keys that are `unused` cannot change a result, and get a warning."""
        known = {*self._asked, *harmless}
        for key, value in self.items():
            if key in known or _is_unset(value):
                continue
            if key in unused:
                self.complain(key, f"'{key}' has no effect here", warning=True)
            else:
                self.complain(key, f"'{key}' in {what} is not supported{did_you_mean(key, known, list_all=False)}")


def note(problems: list[Problem], problem: Problem) -> None:
    """Raise ConfigurationError when there are too many to go on."""
    problems.append(problem)
    if not problem.warning and len(problems) > reading.MAX_PROBLEMS:
        raise ConfigurationError(Problem(problem.place, "too many mistakes; the rest is not read"))


def _is_a(kind: type, value: Any) -> bool:
    if type(value) in (int, float):
        return kind in (type(value), float) and abs(value) < _LARGEST
    return type(value) is kind


def _is_unset(value: Any) -> bool:
    return all(map(_is_unset, value.values())) if isinstance(value, dict) else value in (None, False, "", [])


def read(path: Path, problems: list[Problem]) -> Node:
    """Raise ConfigurationError unless the file holds an object. Later complaints are added to `problems`."""
    name, line = str(path), 1
    try:
        root = json.loads(reading.read_bytes(path), cls=_Decoder, file=name, problems=problems)
        values.plain(root, depth=MAX_VALUE_DEPTH - MAX_DEPTH)
        if isinstance(root, Node):
            return root
        cause = "expected a JSON object"
    except OSError as error:
        raise ConfigurationError(Problem(Place(name), error.strerror or str(error))) from None
    except json.JSONDecodeError as error:
        line, hint = error.lineno, _hint(error)
        cause = f"this is not JSON: {error.msg} (column {error.colno}){hint}" if error.doc else "the file is empty"
    except UnicodeDecodeError as error:
        unreadable = reading.undecodable(error)
        line, cause = unreadable.line or 1, unreadable.cause
    except UnicodeError:
        cause = "an escape names half a character"
    except (ValueError, RecursionError) as error:
        is_deep = isinstance(error, RecursionError) or "nested" in str(error)
        cause = f"the file is nested more than {MAX_DEPTH} deep" if is_deep else str(error).partition("; use sys.")[0]
    raise ConfigurationError(Problem(Place(name, line), cause))


class _Decoder(json.JSONDecoder):
    def __init__(self, file: str, problems: list[Problem]) -> None:
        self._file, self._problems = file, problems

    def decode(self, s: str, *_: Any) -> Any:
        return _decode(reading.with_plain_line_ends(s), self._file, self._problems)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"there is no number {text[:40]}")
    return number


def _hint(error: json.JSONDecodeError) -> str:
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "; JSON has no comments"
    if error.doc.startswith(("]", "}"), error.pos) and error.doc[: error.pos].rstrip().endswith(","):
        return "; no comma may follow the last item"
    return reading.look_alike(error.doc[error.pos : error.pos + 1])


def _decode(text: str, file: str, problems: list[Problem]) -> Any:
    """The standard decoder, in its Python form, which lets us see where each value starts."""
    line_ends = [found.start() for found in finditer("\n", text)]

    def parse_object(at: tuple[str, int], strict: bool, scan: Callable[[str, int], Any], *_: Any) -> tuple[Node, int]:
        starts = []

        def scan_value(source: str, start: int) -> Any:
            starts.append(start)
            try:
                return scan(source, start)
            except json.JSONDecodeError:
                raise
            except ValueError as error:  # of a number, which knows no place
                raise json.JSONDecodeError(str(error).partition("; use sys.")[0], source, start) from None

        pairs, end = JSONObject(at, strict, scan_value, None, list)
        node = Node(file, bisect_left(line_ends, at[1]) + 1, problems)
        for (key, value), start in zip(pairs, starts, strict=True):
            node.lines[key] = bisect_left(line_ends, start) + 1
            if key in node:
                node.complain(key, f"'{key}' is given twice")
            node[key] = value
        return node, end

    decoder: Any = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    return decoder.decode(text)
