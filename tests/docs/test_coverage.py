"""Fails when something public is missing from the docs."""

import re
from itertools import pairwise
from typing import get_args

import click
import pytest
from pydantic import BaseModel

from docs import pages, reference
from stepwell.api.description import members
from stepwell.cli import main
from stepwell.flow.settings import FlowSettings, Routing, ScriptSettings
from stepwell.hookspecs import Hooks
from stepwell.plugins import Plugins

DOCS = reference.PAGE.parent


def code_in(*files):
    """What is set as code, for a word in a sentence documents nothing."""
    return "\n".join(re.findall(r"```.*?```|`[^`]+`", "".join(file.read_text() for file in files), re.DOTALL))


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield from (field.alias or name, *keys_of(field.annotation))
    for argument in get_args(annotation):
        yield from keys_of(argument)


def test_every_hook_is_documented():
    documented = code_in(DOCS / "plugins.md")
    assert [name for name in vars(Hooks) if name.startswith("stepwell_") and f"`{name}" not in documented] == []


def test_every_flow_key_is_documented():
    models = (FlowSettings, Routing, ScriptSettings, *(kind.settings for kind in Plugins(pytest.fail).element_kinds))
    keys, documented = (
        {key for model in models for key in keys_of(model)},
        code_in(DOCS / "flows.md", DOCS / "files.md"),
    )
    assert {"watch", "delay", "net"} <= keys
    assert sorted(key for key in keys if not re.search(rf"`{key}`|\b{key}:", documented)) == []


def test_every_command_is_documented():
    with click.Context(main) as context:
        commands = main.list_commands(context)
    documented = code_in(DOCS / "commands.md")
    assert [name for name in commands if not re.search(rf"`(stepwell )?{name}\b", documented)] == []


def test_every_member_of_the_api_is_documented():
    assert [f"{each.owner.__name__}.{each.python_name}" for each in members() if not each.doc] == []
    assert reference.PAGE.read_text() == reference.page(), "run: python tests/docs/reference.py"


def links(page):
    targets = [each.attrs["href"] for each in pages.inline(page, "link_open")]
    targets += [each.attrs["src"] for each in pages.inline(page, "image")]
    for path, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    titles = (title.content for tag, title in pairwise(pages.tokens(page)) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = [
        f"{pages.name_of(page)}: {target.name}#{anchor}"
        for page in pages.PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS.glob("*.md")) - {target for target, _ in links(pages.ROOT / "README.md")} == set()


def test_every_sample_is_listed_and_tested():
    samples = {each for each in pages.ROOT.glob("samples/[!_.]*") if each.is_dir()}
    listed = {target.parent if target.is_file() else target for target, _ in links(pages.ROOT / "samples/README.md")}
    assert samples - listed == set()
    untested = [each.name for each in samples if not any(each.glob("test_*.py"))]
    assert untested == ["stepwell-lua"]  # which tests/samples holds to the contract suite
