"""Each script, flow.yaml and stepwell.yaml that a page shows must load."""

import re

import pytest

from docs import pages
from stepwell.flow.loading import load_project
from stepwell.plugins import Plugins
from stepwell_plugins.porting.sidecar import Sidecar


def blocks_in(*languages):
    return [(page, block) for page in pages.PAGES for block in pages.blocks(page) if block.language in languages]


def is_script(block):
    """Tests, clients and plugins run outside the sandbox, and a module has no entry point."""
    return re.search(r"\b(run|before|after|tick|jobArrived|spooler_\w+|processOrder)\(", block.text) and not re.search(
        r"^def test_", block.text, re.MULTILINE
    )


def file_name(block):
    named = re.search(r"public class (\w+)", block.text)
    return block.title or (named[1] if named else "example") + pages.SUFFIXES[block.language]


@pytest.mark.parametrize(
    ("page", "block"),
    [
        pytest.param(page, block, id=block.place, marks=[pytest.mark.java] * (block.language == "java"))
        for page, block in blocks_in(*pages.SUFFIXES)
        if is_script(block)
    ],
)
def test_a_script_loads(project, page, block):
    for each in (*(other for other in pages.blocks(page) if other.title), block):
        project.write(each.title or file_name(each), each.text)
    assert project.records("check", file_name(block))[0]["problems"] == []


def test_other_code_is_saved_for_the_pages_commands():
    others = [(page, block) for page, block in blocks_in(*pages.SUFFIXES) if not is_script(block)]
    assert [block.place for _, block in others if not block.title] == []


def test_the_text_names_each_file_to_save():
    """A block's title is not shown."""
    for page in pages.PAGES:
        named = {each.content for each in pages.inline(page, "code_inline")}
        assert [block.place for block in pages.blocks(page) if block.title and block.title not in named] == []


def is_run(page, block):
    return block.title == "flow.yaml" and any("stepwell run ." in each.line for each in pages.commands(page))


@pytest.mark.parametrize(
    "block", [pytest.param(block, id=block.place) for page, block in blocks_in("yaml") if not is_run(page, block)]
)
def test_settings_load(project, block):
    if block.title == "stepwell.yaml":
        project.write(block.title, block.text)
        assert Sidecar.read(project.root).settings.model_fields_set
        return
    project.write("flow.yaml", block.text)
    for script in re.findall(r"\w[\w/]*\.(?:py|js|java|sscript)\b", block.text):
        project.write(script, "")
    loaded = load_project(project.root, Plugins(pytest.fail))
    assert (len(loaded.flows), loaded.problems) == (1, ())
