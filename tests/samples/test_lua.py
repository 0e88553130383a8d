"""The sample plugin, found through its entry point, against the contract suite and the sandbox."""

import tomllib

import pytest

from contract import test_core, test_job
from contract.harness import contract_test
from contract.lua import LUA
from project import SAMPLES, messages

PLUGIN = SAMPLES / "stepwell-lua"


@pytest.fixture(autouse=True, scope="module")
def installed(tmp_path_factory):
    """What an editable install comes to, with no index and no change to the environment."""
    package = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
    site = tmp_path_factory.mktemp("site")
    (record := site / "stepwell_lua-0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {package['name']}\nVersion: {package['version']}\n")
    entries = "".join(f"{name} = {module}\n" for name, module in package["entry-points"]["stepwell"].items())
    (record / "entry_points.txt").write_text(f"[stepwell]\n{entries}")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.syspath_prepend(PLUGIN)
        yield


for module in (test_core, test_job):
    for name, suite in vars(module).items():
        if hasattr(suite, "scenarios"):
            globals()[name] = contract_test(suite.scenarios, [LUA], **suite.settings)
del suite


def test_new_try_and_doctor_know_the_language(project):
    project.cli("new", ".", "--language", "lua")
    assert messages(project.succeed("count.lua", "--file", "examples/letter.txt")) == ["letter.txt has 5 words"]
    assert project.records("doctor")[0]["plugins"]["lua"]["package"] == "stepwell-lua 0.1.0"


def test_the_kernel_confines_it(project):
    outside = project.write("../private/a.txt", "canary").resolve()
    project.write("s.lua", f'function run(job)\n  job:set("got", assert(io.open("{outside}")):read("a"))\nend')
    error = project.attempt("s.lua")["error"]
    assert error.startswith("s.lua:2: ")
    assert "allow: {read: " in error
    assert project.succeed("s.lua", "--allow-read", outside)["variables"] == {"got": "canary"}


def test_monitors_libraries_timeouts_and_syntax_errors(project):
    project.write("shared.lua", "function verdict() return false end")
    project.write("m.lua", "function before() return verdict() end")
    project.write("s.py", "def run(job, step): pass")
    assert project.attempt("s.py", "--before", "m.lua", "--library", "shared.lua")["outcome"] == "skipped"
    project.write("loop.lua", "function run() while true do end end")
    assert "timed out" in project.attempt("loop.lua", "--timeout", "300ms")["error"]
    project.write("bad.lua", "x = 1\ny = = 2")
    assert project.attempt("bad.lua")["error"].startswith("bad.lua:2: ")
