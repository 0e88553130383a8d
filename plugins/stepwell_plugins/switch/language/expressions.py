"""The grammar of expressions. It takes a little modern syntax too, for those who edit a ported script."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stepwell_plugins.switch.language.tokens import Token, Tokens
from stepwell_plugins.switch.language.tree import Node, Part

_LEVELS = (
    ("logic", "?? ||"),
    ("logic", "&&"),
    ("arithmetic", "|"),
    ("arithmetic", "^"),
    ("arithmetic", "&"),
    ("equality", "== != === !=="),
    ("relation", "< > <= >= in instanceof is"),
    ("arithmetic", "<< >> >>>"),
    ("sum", "+ -"),
    ("arithmetic", "* / % **"),
)
_LEVEL_OF = {operator: level for level, (_, operators) in enumerate(_LEVELS) for operator in operators.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", ">>>=")
_PREFIXES = ("!", "~", "+", "-", "++", "--", "typeof", "void", "delete", "...")
_CONSTANTS = ("true", "false", "null", "this")
_RESERVED = re.compile(
    "break|case|catch|class|const|continue|default|do|else|finally|for|if|in|instanceof|return|switch|throw|try|var|while|with"
)
_ARROW = re.compile(r"(?:[\w$]+|\([\w$\s,]*+\))[ \t]*=>")


class ExpressionParser(ABC):
    def __init__(self, source: str) -> None:
        self.tokens = Tokens(source)
        self.scopes: list[Node] = []

    @abstractmethod
    def function(self, kind: str) -> Node: ...

    @abstractmethod
    def block(self, kind: str = "block") -> Node: ...

    @contextmanager
    def scope(self, node: Node) -> Iterator[Node]:
        self.scopes.append(node)
        yield node
        self.scopes.pop()

    def declare(self) -> Token:
        if _RESERVED.fullmatch(self.tokens.next.text):
            raise self.tokens.surprise("a name")
        name = self.tokens.name()
        self.scopes[-1].names.setdefault(name.text, name)
        return name

    def annotation(self) -> list[Node]:
        if not self.tokens.at(":"):
            return []
        parts: list[Part] = [self.tokens.take(), self.tokens.name()]
        while self.tokens.at("."):
            parts += self.tokens.take(), self.tokens.name()
        return [Node("annotation", parts)]

    def parameters(self) -> Node:
        def parameter() -> Node:
            parts: list[Part] = [self.declare(), *self.annotation()]
            if self.tokens.at("="):
                parts += self.tokens.take(), self.assignment()
            return Node("parameter", parts)

        return self._listed("parameters", "(", parameter, ")")

    def expression(self, allow_in: bool = True) -> Node:
        parts: list[Part] = [first := self.assignment(allow_in)]
        while self.tokens.at(","):
            parts += self.tokens.take(), self.assignment(allow_in)
        return Node("sequence", parts) if parts[1:] else first

    def assignment(self, allow_in: bool = True) -> Node:
        tokens = self.tokens
        if tokens.ahead(_ARROW):
            with self.scope(Node("arrow", [])) as arrow:
                arrow.parts += self.parameters() if tokens.at("(") else self.declare(), tokens.expect("=>")
                arrow.parts.append(self.block("body") if tokens.at("{") else self.assignment(allow_in))
            return arrow
        left = self._binary(0, allow_in)
        if tokens.at("?"):
            return Node(
                "choice", [left, tokens.take(), self.assignment(), tokens.expect(":"), self.assignment(allow_in)]
            )
        if tokens.at(*_ASSIGNMENTS):
            return Node("assignment", [left, tokens.take(), self.assignment(allow_in)])
        return left

    def _binary(self, lowest: int, allow_in: bool) -> Node:
        left = self._unary()
        while (level := self._level(allow_in)) >= lowest:
            parts: list[Part] = [left]
            while self._level(allow_in) == level:
                parts += self.tokens.take(), self._binary(level + 1, allow_in)
            left = Node(_LEVELS[level][0], parts)
        return left

    def _level(self, allow_in: bool) -> int:
        token = self.tokens.next
        if (token.text == "in" and not allow_in) or (token.text == "is" and token.breaks):
            return -1
        return _LEVEL_OF.get(token.text, -1)

    def _unary(self) -> Node:
        tokens = self.tokens
        if tokens.at(*_PREFIXES):
            return Node("unary", [tokens.take(), self._unary()])
        operand = self._chain(calls=True)
        if tokens.at("++", "--") and not tokens.next.breaks:
            return Node("postfix", [operand, tokens.take()])
        return operand

    def _chain(self, calls: bool) -> Node:
        tokens = self.tokens
        parts: list[Part] = [first := self._primary()]
        while True:
            if tokens.at(".", "?."):
                parts.append(Node("member", [tokens.take(), tokens.name()]))
            elif tokens.at("["):
                parts.append(Node("index", [tokens.take(), self.expression(), tokens.expect("]")]))
            elif calls and tokens.at("("):
                parts.append(self._arguments())
            else:
                return Node("chain", parts) if parts[1:] else first

    def _arguments(self) -> Node:
        return self._listed("arguments", "(", self.assignment, ")")

    def _primary(self) -> Node:
        tokens = self.tokens
        kind, text = tokens.next[:2]
        if kind in ("number", "string") or text in _CONSTANTS:
            return Node("constant" if kind == "name" else kind, [tokens.take()])
        if kind == "template":
            parts: list[Part] = [tokens.take()]
            while parts[-1].text.endswith("${"):
                parts += self.expression(), tokens.take_as("template")
            return Node("template", parts)
        match text:
            case "function":
                return self.function("function")
            case "new":
                made: list[Part] = [tokens.take(), self._chain(calls=False)]
                return Node("new", [*made, self._arguments()] if tokens.at("(") else made)
            case "(":
                return Node("group", [tokens.take(), self.expression(), tokens.expect(")")])
            case "[":
                return self._listed("array", "[", self.assignment, "]")
            case "{":
                return self._listed("object", "{", self._property, "}")
            case "/" | "/=":
                return Node("regex", [tokens.take_as("regex")])
        if kind != "name" or _RESERVED.fullmatch(text):
            raise tokens.surprise("a value")
        return Node("name", [tokens.take()])

    def _property(self) -> Node:
        tokens = self.tokens
        if tokens.next.kind not in ("name", "string", "number"):
            raise tokens.surprise("the name of a property")
        key = tokens.take()
        if key.kind == "name" and tokens.at(",", "}"):
            return Node("name", [key])
        return Node("property", [key, tokens.expect(":"), self.assignment()])

    def _listed(self, kind: str, opening: str, item: Callable[[], Node], closing: str) -> Node:
        tokens = self.tokens
        parts: list[Part] = [tokens.expect(opening)]
        while not tokens.at(closing):
            if not (kind == "array" and tokens.at(",")):
                parts.append(item())
            if not tokens.at(closing, ","):
                raise tokens.surprise(f"',' or '{closing}'")
            parts += tokens.maybe(",")
        return Node(kind, [*parts, tokens.take()])
