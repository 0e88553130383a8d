"""The host's half: it says which files are Lua, and what loads them in a worker."""

from pathlib import Path

from stepwell import hookimpl
from stepwell.extensions import Runtime


class LuaRuntime(Runtime):
    name = "lua"
    suffixes = (".lua",)
    loader = "stepwell_lua.program:LuaProgram"
    starter = Path(__file__).with_name("count.lua")


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [LuaRuntime()]
