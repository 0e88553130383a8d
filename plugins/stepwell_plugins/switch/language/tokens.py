"""Splits legacy source into tokens, one at a time, because only the parser knows what a slash begins."""

import re
from typing import NamedTuple

from stepwell.reading import look_alike

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\n]*|/\*.*?\*/|\A#![^\n]*)*+", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<name>(?!\d)[\w$]+)
      | (?P<number>0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
      | (?P<template>`(?:[^`\\$]|\\.|\$(?!\{))*+(?:`|\$\{))
      | (?P<mark>>>>=?|[=!]==|<<=?|>>=?|\.\.\.|=>|&&|\|\||\?\?|\?\.(?!\d)|\+\+|--|\*\*|[-+*%&|^<>=!]=?|/(?!\*)=?
          |[{}()\[\];,.?:~])
      | (?P<end>\Z)""",
    re.VERBOSE | re.DOTALL,
)
_RESCANS = {
    "regex": re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/[a-z]*"),
    "template": re.compile(r"\}(?:[^`\\$]|\\.|\$(?!\{))*+(?:`|\$\{)", re.DOTALL),
}
_UNCLOSED = {'"': "string", "'": "string", "`": "template", "/": "comment"}


class LegacySyntaxError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


class Token(NamedTuple):
    kind: str
    text: str
    line: int
    breaks: int = 0  # the line breaks before it


class Tokens:
    def __init__(self, source: str) -> None:
        self._source = source
        self._start = self._end = 0
        self.next = Token("start", "", 1)
        self.take()

    def take(self) -> Token:
        taken, source = self.next, self._source
        gap = _GAP.match(source, self._end)
        assert gap
        breaks = source.count("\n", self._end, gap.end())
        line = taken.line + taken.text.count("\n") + breaks
        if not (found := _TOKEN.match(source, gap.end())):
            first = source[gap.end()]
            cause = f"this {_UNCLOSED[first]} is not closed" if first in _UNCLOSED else f"unexpected {first!r}"
            cause += look_alike(first)
            raise LegacySyntaxError(line, cause)
        self._start, self._end = found.span()
        self.next = Token(found.lastgroup or "", found[0], line, breaks)
        return taken

    def take_as(self, kind: str) -> Token:
        """Read the next token again: as a regular expression, or as the rest of a template."""
        if not (found := _RESCANS[kind].match(self._source, self._start)):
            raise LegacySyntaxError(self.next.line, f"this {kind} is not closed")
        self._end = found.end()
        self.next = self.next._replace(kind=kind, text=found[0])
        return self.take()

    def at(self, *texts: str) -> bool:
        return self.next.text in texts

    def ahead(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._source, self._start))

    def maybe(self, *texts: str) -> list[Token]:
        return [self.take()] if self.next.text in texts else []

    def expect(self, text: str) -> Token:
        if self.next.text != text:
            raise self.surprise(f"'{text}'")
        return self.take()

    def name(self) -> Token:
        if self.next.kind != "name":
            raise self.surprise("a name")
        return self.take()

    def surprise(self, wanted: str) -> LegacySyntaxError:
        found = "the end of the text" if self.next.kind == "end" else f"'{self.next.text[:40]}'"
        return LegacySyntaxError(self.next.line, f"expected {wanted}, but found {found}")
