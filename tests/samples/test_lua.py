"""The sample plugin, found through its entry point, against the contract suite and the sandbox."""

import re
import tomllib

import pytest

from contract import test_core
from contract.harness import Language, contract_test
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


# Most scenarios only call the API, and differ from Python's in spelling. These say more.
OWN_WORDS = {
    "each language's own values": 'job:set("v", {1, 2.0, 2.5, "x", true, null, {k = {1}}})',
    "a whole number stays whole": 'job:set("n", job:get("n") + 1); job:set("text", tostring(job:get("n")))',
    "a value is a copy": 'local items = job:get("items"); items[2] = 2; job:set("more", items); items[3] = 3',
    "not a number": 'job:set("n", 0/0)',
    "not a value": 'job:set("v", print)',
    "a value that holds itself": 'local loop = {}; loop[1] = loop; job:set("v", loop)',
    "printing": 'print("ü€😀"); step.logger:info("between"); step.logger:warn("bad"); print("end")',
    "an exception names its line": 'job:set("n", 1)\nerror("kaputt ü")',
    "endless recursion": "local function deeper() deeper() end\ndeeper()",
    "an API error can be caught": 'job:set("caught", not pcall(function() job:send("nowhere") end))',
    "the third job sends the two that are held": """
        local waiting = {}
        for _, each in ipairs(step:held_jobs()) do waiting[#waiting + 1] = each.name == "part.txt" and each or nil end
        if #waiting < 2 then return job:hold() end
        for _, each in ipairs(waiting) do each:write_text(each:read_text() .. "!"); each:send("left") end
        """,
}
SPELLINGS = {
    r"\.(\w+)\(": r":\1(",
    r"\bTrue\b": "true",
    r"\bFalse\b": "false",
    r"\bNone\b": "nil",
    r' \+ "': ' .. "',
    r"\bif (.+?): (.+)": r"if \1 then \2 end",
}


def in_lua(scenario):
    text = scenario.python
    for pattern, replacement in SPELLINGS.items():
        text = re.sub(pattern, replacement, text)
    return OWN_WORDS.get(scenario.name, text)


DISPATCH = """function run(job, step)
    local name = job:get_note("case") or job:get("case")
    job:set_note("case", name); job:unset("case"); _G[name](job, step)
end
"""
LUA = Language("lua", "cases.lua", (DISPATCH, "function {}(job, step)\n", "end\n", ""), in_lua)

test_contract = contract_test(test_core.test_contract.scenarios, [LUA], **test_core.test_contract.settings)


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
