"""The objects that workflows refer to by name, and the expressions in all of them."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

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
_VARYING = ("variable", "argument", "symbol", "env", "now", "scheduledOrEmpty", "toFile", "impure")
_OF_RESOURCE = ("jobResourceVariable", "jobResourceVariables")


def short(path: str) -> str:
    """An object's name is unique, whatever folder it is in."""
    return path.rpartition("/")[2]


def expression(node: Node, key: str, lenient: bool = True) -> Expression:
    """The inventory takes what is no expression as text. That is no use for a predicate, which is not `lenient`."""
    value = node.get(key)
    tree = _literal(value)
    if isinstance(value, str) and (not lenient or _IS_EXPRESSION.search(value)):
        try:
            tree = parsing.parse(value)
        except ValueError as error:
            if not (lenient and isinstance(error, parsing.Unparsable)):
                node.complain(key, f"{key}: {error}")
            elif value.startswith(("$", "'", '"')):
                node.complain(key, f"{key} is taken as plain text, because as an expression {error}", warning=True)
    return Expression(tree, str(node.place(key)))


def _literal(value: Any) -> Tree:
    if isinstance(value, list):
        return ["list", *map(_literal, value)]
    if isinstance(value, dict):
        return ["object", *(_literal([name, item]) for name, item in value.items())]
    return ["number", str(Decimal(str(value)))] if type(value) in (int, float) else ["constant", value]


def expressions(node: Node) -> Expressions:
    return {name: expression(node, name) for name in node}


def is_constant(each: Expression) -> bool:
    return not any(node[0] in (*_VARYING, *_OF_RESOURCE) for node in parsing.walk(each.tree, -parsing.MAX_DEPTH))


class Inventory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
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
            problems.append(
                Problem(place, f"{' and '.join(map(str, files))} have one name" if files else absent + advice)
            )
            return None
        try:
            return document.read(files[0], problems)
        except ConfigurationError as error:
            problems += error.problems
            return None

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

        def included(line: re.Match[str]) -> str:
            try:
                lexer = shlex.shlex(line[1], posix=True, punctuation_chars=",")
                lexer.whitespace_split, lexer.commenters = True, ""
                name, *rest = lexer
                changes = list(zip(rest[0::3], rest[1::3], rest[2::3], strict=True))
                if not all(old.startswith("--replace=") and comma == "," for old, comma, _ in changes):
                    raise ValueError
            except ValueError:
                executable.complain("script", f'{line[0].strip()}: expected a name, and then --replace="old","new"')
                return ""
            node = self.find("script", name, executable.place("script"), executable.problems)
            text = "" if node is None else _with_plain_line_ends(node.need("script", str, ""))
            for old, _, new in changes:
                text = text.replace(old.removeprefix("--replace="), new)
            return text.rstrip("\n")

        return _INCLUDE.sub(included, _with_plain_line_ends(executable.need("script", str, "")))


def _with_plain_line_ends(script: str) -> str:
    return script.replace("\r\n", "\n")


def _mentioned_resources(used: Iterable[Expression]) -> Iterator[str]:
    for each in used:
        for node in parsing.walk(each.tree, -parsing.MAX_DEPTH):
            if node[0] in _OF_RESOURCE and node[1][0] == "constant":
                yield str(node[1][1])
