"""The grammar of statements and classes.

No JavaScript or TypeScript grammar fits: a declaration needs no terminator, and a class holds `var` and `function`.
"""

import re

from stepwell_plugins.switch.language.expressions import ExpressionParser
from stepwell_plugins.switch.language.tokens import LegacySyntaxError, Token
from stepwell_plugins.switch.language.tree import Node, Part

MAX_NESTING = 60
_MAX_DEPTH = 200  # of the tree

_MODIFIERS = ("static", "private", "public", "final", "abstract")
_CLASS = re.compile(rf"(?:(?:{'|'.join(_MODIFIERS)})\s+){{0,5}}class\s")
_LET = re.compile(r"let\s+(?!in\b)[\w$]")
_LABEL = re.compile(r"(?!\d)[\w$]+\s*:")
_NAMED_FUNCTION = re.compile(r"function(?:\s|//[^\n]*|/\*.*?\*/)++(?!\()", re.DOTALL)
_UNSUPPORTED = re.compile(r"(?:package|import)[ \t]+[\w${*\"']")


def parse(source: str) -> Node:
    """Raise LegacySyntaxError with the line."""
    parser = _Parser(source)
    try:
        level = [tree := parser.program()]
    except RecursionError:
        raise LegacySyntaxError(parser.tokens.next.line, "the code is nested too deeply") from None
    for _ in range(_MAX_DEPTH):  # so that what walks the tree need not mind its depth
        if not (level := [child for node in level for child in node.children()]):
            return tree
    raise LegacySyntaxError(level[0].line, "the code is nested too deeply")


class _Parser(ExpressionParser):
    def program(self) -> Node:
        with self.scope(Node("program", [])) as program:
            while self.tokens.next.kind != "end":
                program.parts.append(self._statement())
        program.parts.append(self.tokens.next)
        return program

    def block(self, kind: str = "block") -> Node:
        if len(self.scopes) > MAX_NESTING:
            raise LegacySyntaxError(self.tokens.next.line, "the code is nested too deeply")
        with self.scope(Node(kind, [self.tokens.expect("{")])) as block:
            while not self._at_closing(block):
                block.parts.append(self._statement())
        block.parts.append(self.tokens.take())
        return block

    def _at_closing(self, opened: Node) -> bool:
        if self.tokens.next.kind == "end":
            raise LegacySyntaxError(opened.line, "the '{' that opens here is not closed")
        return self.tokens.at("}")

    def function(self, kind: str) -> Node:
        tokens = self.tokens
        node = Node(kind, [tokens.take()])
        if kind != "function":
            node.parts.append(self.declare())
        with self.scope(node):
            if kind == "function" and not tokens.at("("):
                node.parts.append(self.declare())
            node.parts += self.parameters(), *self.annotation(), self.block("body")
        return node

    def _statement(self) -> Node:
        tokens = self.tokens
        match tokens.next.text:
            case "{":
                return self.block()
            case ";":
                return Node("empty", [tokens.take()])
            case "var" | "const":
                return self._declaration_statement()
            case "let" if tokens.ahead(_LET):
                return self._declaration_statement()
            case "function" if tokens.ahead(_NAMED_FUNCTION):
                return self.function("definition")
            case "if":
                return self._if()
            case "for":
                return self._for()
            case "while" | "with":
                return Node("loop", [tokens.take(), *self._condition(), self._statement()])
            case "do":
                body: list[Part] = [tokens.take(), self._statement(), tokens.expect("while"), *self._condition()]
                return Node("loop", [*body, self._terminator(needed=False)])
            case "switch":
                return self._switch()
            case "try":
                return self._try()
            case "return" | "throw":
                keyword = tokens.take()
                return Node(
                    keyword.text, [keyword, *([] if self._at_end() else [self.expression()]), self._terminator()]
                )
            case "break" | "continue":
                return Node("jump", [tokens.take(), *([] if self._at_end() else [tokens.name()]), self._terminator()])
        if tokens.ahead(_CLASS):
            return self._class()
        if tokens.ahead(_UNSUPPORTED):
            raise LegacySyntaxError(tokens.next.line, f"`{tokens.next.text}` is not supported")
        if tokens.ahead(_LABEL):
            return Node("labelled", [tokens.take(), tokens.take(), self._statement()])
        return Node("statement", [self.expression(), self._terminator()])

    def _at_end(self) -> bool:
        return self.tokens.at(";", "}", "") or bool(self.tokens.next.breaks)

    def _terminator(self, needed: bool = True) -> Token:
        if self.tokens.at(";"):
            return self.tokens.take()
        if needed and not self._at_end():
            raise self.tokens.surprise("';'")
        return Token("implied" if self._at_end() else "missing", ";", self.tokens.next.line)

    def _declaration_statement(self) -> Node:
        return Node("declaration", [self._variables(), self._terminator(needed=False)])

    def _variables(self, allow_in: bool = True) -> Node:
        tokens = self.tokens
        node = Node("let" if tokens.at("let") else "var", [tokens.take()])
        while True:
            parts: list[Part] = [self.declare(), *self.annotation()]
            if tokens.at("="):
                parts += tokens.take(), self.assignment(allow_in)
            node.parts.append(Node("variable", parts))
            if not tokens.at(","):
                return node
            node.parts.append(tokens.take())

    def _condition(self) -> list[Part]:
        return [self.tokens.expect("("), self.expression(), self.tokens.expect(")")]

    def _if(self) -> Node:
        tokens, node = self.tokens, Node("if", [])
        while tokens.at("if"):
            node.parts += tokens.take(), *self._condition(), self._statement()
            if not tokens.at("else"):
                return node
            node.parts.append(tokens.take())
        node.parts.append(self._statement())
        return node

    def _for(self) -> Node:
        tokens = self.tokens
        parts: list[Part] = [tokens.take(), tokens.expect("(")]
        if tokens.at("var", "const") or tokens.ahead(_LET):
            parts.append(self._variables(allow_in=False))
        elif not tokens.at(";"):
            parts.append(self.expression(allow_in=False))
        if tokens.at("in", "of"):
            return Node("each", [*parts, tokens.take(), self.expression(), tokens.expect(")"), self._statement()])
        parts.append(tokens.expect(";"))
        for closing in ";)":
            parts += *([] if tokens.at(closing) else [self.expression()]), tokens.expect(closing)
        return Node("loop", [*parts, self._statement()])

    def _switch(self) -> Node:
        tokens = self.tokens
        node = Node("switch", [tokens.take(), *self._condition(), tokens.expect("{")])
        while not self._at_closing(node):
            if tokens.at("case"):
                node.parts += tokens.take(), self.expression(), tokens.expect(":")
            elif tokens.at("default"):
                node.parts += tokens.take(), tokens.expect(":")
            else:
                node.parts.append(self._statement())
        node.parts.append(tokens.take())
        return node

    def _try(self) -> Node:
        tokens = self.tokens
        node = Node("try", [tokens.take(), self.block()])
        if tokens.at("catch"):
            with self.scope(Node("catch", [tokens.take()])) as catch:
                catch.parts += *([self.parameters()] if tokens.at("(") else []), self.block()
            node.parts.append(catch)
        if tokens.at("finally"):
            node.parts += tokens.take(), self.block()
        return node

    def _modifiers(self) -> list[Token]:
        found = []
        while self.tokens.at(*_MODIFIERS):
            found.append(self.tokens.take())
        return found

    def _class(self) -> Node:
        tokens = self.tokens
        keywords = Node("keywords", [*self._modifiers(), tokens.take()])
        node = Node("class", [keywords, self.declare()])
        if tokens.at("extends"):
            node.parts.append(Node("extends", [tokens.take(), tokens.name()]))
        node.parts.append(tokens.expect("{"))
        with self.scope(node):
            while not self._at_closing(node):
                modifiers = self._modifiers()
                if tokens.at("function"):
                    node.parts.append(Node("class_member", [*modifiers, self.function("method")]))
                elif tokens.at("var", "const"):
                    node.parts.append(Node("class_member", [*modifiers, self._variables()]))
                elif tokens.at(";"):
                    node.parts.append(tokens.take())
                else:
                    raise tokens.surprise("`var` or `function` in a class")
        node.parts.append(tokens.take())
        return node
