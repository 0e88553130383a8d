"""Does what each page says, in its words and its order, starting in a copy of the checkout's samples."""

import os
import re
import shutil
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

from docs import pages
from docs.terminal import Terminal
from stepwell.cli import main

NOT_RUN = {
    r"^make (demo|test)\b": "they would run these tests; .ci/run calls both",
    r"stepwell-env|^pip install '\.\[": "it needs a package index; .ci/check-install does it",
    r"^mvn ": "Maven needs its repository, and writes to the user's own",
    r"^export NATS_|tls://nats\.example": "it needs another machine; tests/plugins/nats has TLS on loopback",
}
PROGRAMS = ("curl", "nats-server")
NEEDS_JAVA = r"(?i)\bjavac?\b|js7-orders|samples/invoices"


def is_run(command):
    return not any(re.search(pattern, command.line) for pattern in NOT_RUN)


def cases():
    for page in pages.PAGES:
        if lines := [command.line for command in pages.commands(page) if is_run(command)]:
            marks = [pytest.mark.java] * any(re.search(NEEDS_JAVA, line) for line in lines)
            for program in {line.split()[0] for line in lines}.intersection(PROGRAMS):
                is_missing = not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
                marks.append(pytest.mark.skipif(is_missing, reason=f"needs {program}"))
            yield pytest.param(page, id=pages.name_of(page), marks=marks)


@cache
def ignored_by_git():
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "samples"]
    listed = (
        subprocess.run(command, cwd=pages.ROOT, capture_output=True, text=True).stdout if shutil.which("git") else ""
    )
    return {pages.ROOT / name for name in listed.split("\0")}


def leftovers_in(folder, names):
    """Someone may have followed the manual in this very checkout."""
    return [name for name in names if Path(folder, name) in ignored_by_git()]


@pytest.mark.parametrize("page", list(cases()))
def test_the_commands_do_what_the_page_shows(page, tmp_path, tmp_path_factory):
    checkout = tmp_path / "stepwell"
    shutil.copytree(pages.ROOT / "samples", checkout / "samples", ignore=leftovers_in)
    with closing(Terminal(checkout, tmp_path_factory.mktemp("terminal"))) as terminal:
        for block in pages.blocks(page):
            if block.title:
                terminal.save(block.title, block.text)
            for command in filter(is_run, block.commands()):
                terminal.run(command)


def test_no_block_escapes_by_its_language():
    known = (*pages.SHELLS, *pages.SUFFIXES, "yaml", *pages.DATA)
    blocks = [block for page in pages.PAGES for block in pages.blocks(page)]
    assert [block.place for block in blocks if block.language not in known] == []
    disguised = (block for block in blocks if re.search(r"^(\$ |stepwell \w)", block.text, re.MULTILINE))
    assert [block.place for block in disguised if block.language not in pages.SHELLS] == []


def test_each_exception_is_still_needed():
    lines = [command.line for page in pages.PAGES for command in pages.commands(page)]
    assert [pattern for pattern in NOT_RUN if not any(re.search(pattern, line) for line in lines)] == []


def test_commands_in_the_text_exist_with_their_options():
    """These have placeholders, so they cannot be run. The text may leave `stepwell` out, as in `run --until-idle`."""
    unknown = []
    for page in pages.PAGES:
        spans = [each.content for each in pages.inline(page, "code_inline")]
        for text in (*spans, *(command.line for command in pages.commands(page) if not is_run(command))):
            if found := re.match(r"(stepwell )?([a-z]+)\b(.*)", text):
                in_full, name, rest = found.groups()
                if (in_full or options_in(rest)) and help_of(name):
                    unknown += [(page.name, name, each) for each in options_in(rest) - options_in(help_of(name))]
                elif in_full:
                    unknown.append((page.name, name))
    assert unknown == []


def options_in(text):
    return set(re.findall(r"(?<![\w=-])--?[a-z][a-z-]*", text))


@cache
def help_of(command):
    result = CliRunner().invoke(main, [command, "--help"])
    return "" if result.exit_code else result.output
