"""The syntax tree. It keeps every token, so that what is not rewritten comes out on the line where it stood."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from stepwell_plugins.switch.language.tokens import Token


@dataclass(slots=True, eq=False)
class Node:
    """Chains of operators, members and `else if` are flat, so the tree is only as deep as the source is nested."""

    kind: str
    parts: list[Node | Token]
    names: dict[str, Token] = field(default_factory=dict)  # what a scope declares, and where first

    @property
    def text(self) -> str:
        """Of the first token."""
        return self.first.text

    @property
    def first(self) -> Token:
        part = self.parts[0]
        return part if isinstance(part, Token) else part.first

    @property
    def line(self) -> int:
        return self.first.line

    def children(self, *kinds: str) -> list[Node]:
        return [part for part in self.parts if isinstance(part, Node) and (not kinds or part.kind in kinds)]

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children())


Part = Node | Token
