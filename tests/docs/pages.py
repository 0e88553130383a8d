"""The manual, as pages with blocks of code."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("samples/**/README.md"))]
PAGES = [page for page in PAGES if ".pytest_cache" not in page.parts]
SHELLS = ("sh", "console")
SUFFIXES = {"python": ".py", "javascript": ".js", "java": ".java"}
DATA = ("ini", "json", "text", "toml", "xml")


class Command(NamedTuple):
    place: str
    line: str
    output: str | None  # an `sh` block shows none

    @property
    def remark(self):
        return self.line.partition("  # ")[2]


class Block(NamedTuple):
    place: str
    language: str
    title: str | None  # the file that the reader saves it as
    text: str

    def commands(self) -> Iterator[Command]:
        if self.language == "sh":
            yield from (Command(self.place, line, None) for line in self.text.splitlines() if line)
        elif self.language == "console":
            stray, *entries = re.split(r"^\$ ", self.text, flags=re.MULTILINE)
            assert not stray, f"{self.place}: a console block starts with `$ `"
            yield from (Command(self.place, *entry.split("\n", 1)) for entry in entries)


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page, kind):
    return [child for token in tokens(page) for child in token.children or () if child.type == kind]


def blocks(page) -> Iterator[Block]:
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            language, title = re.match(r'(\w*)(?: title="(.+)")?', token.info).groups()
            yield Block(f"{name_of(page)}:{token.map[0] + 1}", language, title, token.content)


def commands(page):
    return [command for block in blocks(page) for command in block.commands()]
