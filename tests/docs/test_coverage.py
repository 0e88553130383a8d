"""Fails when something public is missing from the docs."""

import re
from typing import get_args

import click
import pytest
from pydantic import BaseModel

from docs import reference
from stepwell.api.description import members
from stepwell.cli import main
from stepwell.flow.settings import FlowSettings, Routing, ScriptSettings
from stepwell.hookspecs import Hooks
from stepwell.plugins import Plugins

DOCS = reference.PAGE.parent


def code_in(*pages):
    """What is set as code, for a word in a sentence documents nothing."""
    return "\n".join(re.findall(r"```.*?```|`[^`]+`", "".join(page.read_text() for page in pages), re.DOTALL))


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
    keys, documented = {key for model in models for key in keys_of(model)}, code_in(DOCS / "flows.md")
    assert {"watch", "delay", "net"} <= keys
    assert sorted(key for key in keys if not re.search(rf"`{key}`|\b{key}:", documented)) == []


def test_every_command_is_documented():
    with click.Context(main) as context:
        commands = main.list_commands(context)
    documented = code_in(*DOCS.glob("*.md"))
    assert [name for name in commands if not re.search(rf"stepwell {name}\b", documented)] == []


def test_every_member_of_the_api_is_documented():
    assert [f"{each.owner.__name__}.{each.python_name}" for each in members() if not each.doc] == []
    assert reference.PAGE.read_text() == reference.page(), "run: python tests/docs/reference.py"
