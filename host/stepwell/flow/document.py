"""Reads a YAML file into plain values, remembers the line of each, and checks them against pydantic models."""

import re
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from stepwell import reading
from stepwell.errors import ConfigurationError, Place, Problem, did_you_mean

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000  # with aliases written out
MAX_CHARACTERS = 8 << 20  # likewise
MAX_DEPTH = 50
_LONGEST_NUMBER = 1000
# With no straight quotes around it, this is a slip of a word processor or a web page, and would be read as it stands.
_PASTED = re.compile("^[\xa0\u2007\u202f\u2018-\u201f]|:[\xa0\u2007\u202f]|[\xa0\u2007\u202f]$|^-\xa0")

type Location = tuple[str | int, ...]


class _Written:
    """Where text is wanted, `1.10` must not become `1.1`."""

    written: str

    def __str__(self) -> str:
        return self.written


class _WrittenInteger(_Written, int):
    pass


class _WrittenFloat(_Written, float):
    pass


class Document:
    def __init__(self, path: Path) -> None:
        """Raise ConfigurationError unless the file is well-formed."""
        self.name = str(path)
        self.problems: list[Problem] = []
        self._lines: dict[Location, int] = {}
        self._count = self._characters = 0
        try:
            content = reading.read_bytes(path, MAX_BYTES)
            yaml = YAML(typ="safe", pure=True)
            yaml.max_depth = MAX_DEPTH
            yaml.composer.warn_double_anchors = False  # the later one holds, as the standard says
            root = yaml.compose(content)
            self._scalars: SafeConstructor = yaml.constructor
            self.data: Any = None if root is None else self._convert(root, ())
        except OSError as error:
            raise ConfigurationError(Problem(Place(self.name), error.strerror or str(error))) from None
        except YAMLError as error:
            raise ConfigurationError(self._explain(error, content)) from None
        except (AssertionError, ValueError, OverflowError) as error:  # the parser's word for a bad escape or version
            line = getattr(yaml.reader, "line", 0) + 1
            raise ConfigurationError(Problem(Place(self.name, line), f"this is not valid YAML: {error}")) from None

    def place(self, at: Location) -> Place:
        while at and at not in self._lines:
            at = at[:-1]
        return Place(self.name, self._lines.get(at, 1))

    def complain(self, at: Location, cause: str) -> None:
        self._note(Problem(self.place(at), cause))

    def _note(self, problem: Problem) -> None:
        self.problems.append(problem)
        if len(self.problems) >= reading.MAX_PROBLEMS:
            raise ConfigurationError(*self.problems, Problem(problem.place, "too many mistakes; the rest is not read"))

    def validate[Model: BaseModel](
        self, model: type[Model], data: object, at: Location, others: tuple[str, ...] = ()
    ) -> Model | None:
        """Note every mistake. `others` are further keys that would be right here, for suggestions."""
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for detail in error.errors():
                self.complain((*at, *detail["loc"]), _describe(detail, model, others))
        return None

    def _convert(self, node: Node, at: Location) -> Any:
        self._lines.setdefault(at, node.start_mark.line + 1)
        self._count += 1
        if self._count > MAX_VALUES or self._characters > MAX_CHARACTERS or len(at) > MAX_DEPTH:
            limit = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB, nested {MAX_DEPTH} deep"
            raise ConfigurationError(Problem(self.place(at), f"with its aliases the file passes the limit of {limit}"))
        if isinstance(node, SequenceNode):
            return [self._convert(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._convert_mapping(node, at)
        assert isinstance(node, ScalarNode)
        text = node.value = self._text(node)
        # A date stays as it was written, and so does a number with a leading zero: it is a code, not an amount.
        if str(node.tag).endswith((":timestamp", ":value", ":merge")) or re.fullmatch(r"0\d+", text):
            return text
        if str(node.tag).endswith((":int", ":float")) and len(text) > _LONGEST_NUMBER:
            raise ConfigurationError(Problem(self.place(at), f"a number may have {_LONGEST_NUMBER:,} digits at most"))
        try:
            value = self._scalars.construct_object(node)
        except ValueError, LookupError:
            raise ConfigurationError(Problem(self.place(at), f"'{text[:40]}' is not a {node.tag}")) from None
        if type(value) in (int, float) and str(value) != text:
            value = _WrittenInteger(value) if type(value) is int else _WrittenFloat(value)
            value.written = text
        return value

    def _text(self, node: ScalarNode) -> str:
        text: str = node.value
        self._characters += len(text)
        if text.isascii():
            return text
        place = Place(self.name, node.start_mark.line + 1)
        if not node.style and (found := _PASTED.search(text)):
            cause = f"cannot tell what {text[:40]!r} means{reading.look_alike(found[0])}"
            raise ConfigurationError(Problem(place, f'{cause}; to keep it, put the text in "straight quotes"'))
        try:  # JSON, which is YAML too, spells some characters as two escapes
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise ConfigurationError(Problem(place, "an escape names half a character")) from None

    def _convert_mapping(self, node: MappingNode, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if isinstance(key, ScalarNode):
                key.value = self._text(key)
            if not isinstance(key, ScalarNode):
                self._note(Problem(Place(self.name, line), "a key must be text"))
            elif str(key.tag).endswith(":merge"):
                sources = self._convert(value, (*at, "<<"))
                for source in sources if isinstance(sources, list) else [sources]:
                    if isinstance(source, dict):
                        merged |= {name: each for name, each in source.items() if name not in merged}
                    else:
                        self.complain((*at, "<<"), "only a mapping can be merged")
            elif key.value in own:
                first = self._lines[(*at, key.value)]
                self._note(Problem(Place(self.name, line), f"'{key.value}' is given on line {first} already"))
            else:
                self._lines[(*at, key.value)] = line
                own[key.value] = self._convert(value, (*at, key.value))
        return own | {key: value for key, value in merged.items() if key not in own}

    def _explain(self, error: YAMLError, content: bytes) -> Problem:
        if mark := getattr(error, "problem_mark", None):
            cause, start = str(getattr(error, "problem", error)), getattr(error, "context_mark", None) or mark
            if "'\\t'" in cause:
                cause = "a tab cannot indent YAML or part its words; use spaces"
            elif isinstance(error, MaxDepthExceededError):
                cause = f"the file is nested more than {MAX_DEPTH} deep"
            elif start.line != mark.line:
                cause += f" ({getattr(error, 'context', '')} from line {start.line + 1})"
            lines = reading.lines(content.decode(errors="replace"))
            before, own = [*["", *lines][mark.line :], "", ""][:2]
            if before.startswith("\xa0") or ":\xa0" in before:  # the parser stumbles a line late
                return Problem(Place(self.name, mark.line), cause + reading.look_alike("\xa0"))
            return Problem(Place(self.name, mark.line + 1), cause + reading.look_alike(own))
        line = len(reading.lines(content[: getattr(error, "position", 0)].decode(errors="replace")))
        return Problem(Place(self.name, line), f"{getattr(error, 'reason', error)}; save the file as UTF-8 text")


def _describe(detail: ErrorDetails, model: type[BaseModel], others: tuple[str, ...]) -> str:
    path = [part for part in detail["loc"] if isinstance(part, str)]
    key = path[-1] if path else ""
    if detail["type"] == "extra_forbidden":
        known = (*_keys_at(model, path[:-1]), *(() if path[:-1] else others))
        return f"unknown key '{key}'{did_you_mean(key, known)}"
    if detail["type"] == "missing":
        return f"'{key}' is missing"
    message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if detail["type"] in ("model_type", "dict_type"):
        message = "expected keys with values"
    return f"{'.'.join(path)}: {message}" if path else message


def _keys_at(model: Any, path: list[str]) -> list[str]:
    if isinstance(model, type) and issubclass(model, BaseModel):
        fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
        return _keys_at(fields.get(path[0]), path[1:]) if path else list(fields)
    inner = path[1:] if getattr(model, "__origin__", None) is dict else path
    return [key for argument in get_args(model) for key in _keys_at(argument, inner)]
