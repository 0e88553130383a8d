"""The boundaries between host and plugins that import-linter cannot see."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
VENDORS = re.compile(
    r"\bSwitch\b|switch_ns|sscript|jobArrived|timerFired|(?i:enfocus|js7|job_?scheduler|job_chain|spooler|\bsos\b|jitl)"
)
# Of named tuples, and of libraries that offer no other way.
FOREIGN_MEMBERS = {"_asdict", "_replace", "_dukpy", "_Element", "_getframe", "_server_info"}


def sources(folder, pattern="*"):
    files = [path for path in sorted(folder.rglob(pattern)) if path.is_file() and "__pycache__" not in path.parts]
    assert files
    return {str(path.relative_to(ROOT)): path.read_text() for path in files}


@pytest.mark.parametrize("folder", ["host", "sandbox"])
def test_the_core_holds_no_vendors_word(folder):
    assert not {name: found for name, text in sources(ROOT / folder).items() if (found := VENDORS.findall(text))}


@pytest.mark.parametrize("plugin", sorted(ROOT.glob("plugins/*/[a-z]*/")), ids=lambda path: path.name)
def test_a_plugin_uses_no_private_member_but_its_own(plugin):
    """A dialect reaches a job's insides through `stepwell.api.backstage`."""
    own, used = set(FOREIGN_MEMBERS), set()
    for name, text in sources(plugin, "*.py").items():
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.FunctionDef(name=member) | ast.Name(id=member, ctx=ast.Store()):
                    own.add(member)
                case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=member):
                    own.add(member)
                case ast.Attribute(attr=member) | ast.alias(name=member) if re.match(r"_[^_]", member):
                    used.add((name, member))
    assert not {(name, member) for name, member in used if member not in own}
