"""The objects that workflows refer to by name, and the expressions in all of them."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from stepwell import reading
from stepwell.errors import ConfigurationError, Place, Problem, did_you_mean
from stepwell_plugins.js7.definition import Expressions, Resource
from stepwell_plugins.js7.expressions import parsing
from stepwell_plugins.js7.expressions.evaluation import Expression, Tree
from stepwell_plugins.js7.workflow import document
from stepwell_plugins.js7.workflow.document import Node
from stepwell_plugins.js7.workflow.files import exported_files, name_and_kind

DESCRIPTIVE = ("TYPE", "path", "name", "title", "documentationName", "version", "versionId", "itemRevision")

_IS_EXPRESSION = re.compile(r"""['"$]|^JobResource:|^\s*(true|false|missing|-?[0-9]+(\.[0-9]+)?)\s*$""")
_INCLUDE = re.compile(r"^[ \t]*(?:##|::|//)!include[ \t]+(.*)$", re.MULTILINE)
_LONGEST_INCLUDE = 10_000
_VARYING = ("variable", "argument", "symbol", "env", "now", "scheduledOrEmpty", "toFile", "impure")
_OF_RESOURCE = ("jobResourceVariable", "jobResourceVariables")


def short(path: str) -> str:
    """An object's name is unique, whatever folder it is in."""
    return path.rpartition("/")[2]


def expression(node: Node, key: str, lenient: bool = True) -> Expression:
    """The inventory takes what is no expression as text. That is no use for a predicate, which is not `lenient`."""
    value = node.get(key)
    try:
        tree = _literal(value)
    except ValueError:
        node.complain(key, f"{key}: it is nested more than {parsing.MAX_DEPTH} deep")
        tree = _literal(None)
    if isinstance(value, str) and (not lenient or _IS_EXPRESSION.search(value)):
        try:
            tree = parsing.parse(value)
        except ValueError as error:
            if not (lenient and isinstance(error, parsing.Unparsable)):
                node.complain(key, f"{key}: {error}")
            elif value.startswith(("$", "'", '"')):
                node.complain(key, f"{key} is taken as plain text, because as an expression {error}", warning=True)
    return Expression(tree, str(node.place(key)))


def _literal(value: Any, depth: int = 0) -> Tree:
    if depth > parsing.MAX_DEPTH:
        raise ValueError
    if isinstance(value, list):
        return ["list", *(_literal(item, depth + 1) for item in value)]
    if isinstance(value, dict):
        return ["object", *(_literal([name, item], depth + 1) for name, item in value.items())]
    return ["number", str(Decimal(str(value)))] if type(value) in (int, float) else ["constant", value]


def expressions(node: Node) -> Expressions:
    return {name: expression(node, name) for name in node}


def is_constant(each: Expression) -> bool:
    return not any(node[0] in (*_VARYING, *_OF_RESOURCE) for node in parsing.walk(each.tree, -parsing.MAX_DEPTH))


class Inventory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read: dict[Path, Node | None] = {}
        self._files: defaultdict[str, dict[str, list[Path]]] = defaultdict(dict)
        for file in exported_files(folder):
            name, kind = name_and_kind(file)
            self._files[kind].setdefault(name, []).append(file)

    @property
    def files(self) -> list[Path]:
        kinds = ("workflow", "jobresource", "lock", "script", "fileordersource", "filewatch")
        return [file.absolute() for kind in kinds for file in self.of_kind(kind)]

    def of_kind(self, kind: str) -> list[Path]:
        return [file for files in self._files[kind].values() for file in files]

    def find(self, kind: str, name: str, place: Place, problems: list[Problem]) -> Node | None:
        files = self._files[kind].get(short(name), [])
        if len(files) != 1:
            absent = f"there is no file {short(name)}.{kind}.json in or below {self.folder}"
            advice = did_you_mean(short(name), self._files[kind], list_all=False)
            cause = f"{' and '.join(map(str, files))} have one name" if files else absent + advice
            document.note(problems, Problem(place, cause))
            return None
        if (file := files[0]) not in self._read:
            try:
                self._read[file] = document.read(file, problems)
            except ConfigurationError as error:
                problems += error.problems
                self._read[file] = None
        return self._read[file]

    def forget(self) -> None:
        """Before each workflow, which must be told again what is wrong with the files that it uses."""
        self._read.clear()

    def limit_of(self, lock: str, demand: Node) -> int:
        """Without its file a lock lets one order in at a time, which is the safe side."""
        if lock not in self._files["lock"]:
            if demand.get("count"):
                demand.complain("count", f"there is no file {lock}.lock.json, so the limit is 1", warning=True)
            return 1
        if (node := self.find("lock", lock, demand.place(), demand.problems)) is None:
            return 1
        limit: int = node.positive("limit", int) or 1
        node.finish("a lock", DESCRIPTIVE)
        return limit

    def resources(self, names: Iterable[str], used: Iterable[Expression], at: Node) -> dict[str, Resource]:
        """Those that are named, and those that the expressions mention."""
        found = {}
        for name in dict.fromkeys((*names, *_mentioned_resources(used))):
            if (node := self.find("jobresource", name, at.place(), at.problems)) is not None:
                arguments, env = node.child("arguments|variables|settings"), node.child("env")
                found[name] = Resource(expressions(arguments), expressions(env))
                node.finish("a job resource", DESCRIPTIVE)
        return found

    def script(self, executable: Node) -> str:
        """With its `##!include` lines filled in."""

        room = reading.MAX_FILE_BYTES

        def spend(size: int) -> None:
            nonlocal room
            if (room := room - size) < 0:
                cause = f"with its includes the script is too long: {reading.too_large(reading.MAX_FILE_BYTES)}"
                raise ConfigurationError(Problem(executable.place("script"), cause))

        def included(line: re.Match[str]) -> str:
            try:
                lexer = shlex.shlex(line[1] * (len(line[1]) <= _LONGEST_INCLUDE), posix=True, punctuation_chars=",")
                lexer.whitespace_split, lexer.commenters = True, ""
                name, *rest = lexer
                changes = list(zip(rest[0::3], rest[1::3], rest[2::3], strict=True))
                if not all(old.startswith("--replace=") and comma == "," for old, comma, _ in changes):
                    raise ValueError
            except ValueError:
                executable.complain(
                    "script", f'{line[0].strip()[:200]}: expected a name, and then --replace="old","new"'
                )
                return ""
            node = self.find("script", name, executable.place("script"), executable.problems)
            text = "" if node is None else reading.with_plain_line_ends(node.need("script", str, ""))
            spend(len(text))
            for option, _, new in changes:
                old = option.removeprefix("--replace=")
                spend(text.count(old) * max(len(new) - len(old), 0))
                text = text.replace(old, new)
            return text.rstrip("\n")

        return _INCLUDE.sub(included, reading.with_plain_line_ends(executable.need("script", str, "")))


def _mentioned_resources(used: Iterable[Expression]) -> Iterator[str]:
    for each in used:
        for node in parsing.walk(each.tree, -parsing.MAX_DEPTH):
            if node[0] in _OF_RESOURCE and node[1][0] == "constant":
                yield str(node[1][1])
