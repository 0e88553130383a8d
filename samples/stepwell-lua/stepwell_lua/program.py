"""The worker's half. It runs behind the kernel's walls, and hands Lua the API's own objects."""

import re
from pathlib import Path
from typing import Any

from lupa.lua54 import LuaRuntime, LuaSyntaxError, lua_type

from stepwell import Step
from stepwell.errors import ScriptError
from stepwell.protocol import MAX_VALUE_DEPTH, Entry, Script
from stepwell.worker import Environment, Program
from stepwell.worker.program import ENTRIES, arguments_of


class LuaProgram(Program):
    def __init__(self, script: Script, environment: Environment) -> None:
        self._refusals = environment.workspace.refusals
        self._lua = lua = LuaRuntime(register_eval=False, attribute_handlers=(self._get, self._set))
        prelude = Path(__file__).with_name("prelude.lua").read_text()
        self._protected = lua.execute(prelude, environment.log, lambda: None, name="=prelude")
        self._globals, self._null = lua.globals(), lua.globals().null
        self._as_list = lua.eval("function(items) return setmetatable(items, {is_list = true}) end")
        self._is_list = lua.eval("function(t) return #t > 0 or (getmetatable(t) or {}).is_list end")
        self._is_null = lua.eval("function(null) return function(v) return v == null end end")(self._null)
        for source in script.sources:
            try:
                self._run(lua.compile(source.text, name=f"@{source.name}"))
            except LuaSyntaxError as error:
                raise ScriptError(str(error)) from None
        self.entries = {entry for entry in ENTRIES if self._globals[entry]}

    def call(self, entry: Entry, step: Step) -> object:
        return self._run(self._globals[entry], *arguments_of(entry, step))

    def _run(self, function: Any, *arguments: object) -> object:
        ok, result = self._protected(function, *arguments)
        if ok:
            return result
        denied = re.search(r"(/[^:']+)'?(: | \()Permission denied", result)
        raise ScriptError("; ".join(filter(None, (result, denied and self._refusals.file(denied[1])))))

    def _get(self, target: object, name: str) -> Any:
        value = getattr(target, _public(name))
        if callable(value):
            return lambda _self, *arguments: self._to_lua(value(*map(self._from_lua, arguments)))
        return self._to_lua(value)

    def _set(self, target: object, name: str, value: object) -> None:
        setattr(target, _public(name), self._from_lua(value))

    def _to_lua(self, value: Any, nil: object = None) -> Any:
        if isinstance(value, list):
            return self._as_list(self._lua.table_from([self._to_lua(item, self._null) for item in value]))
        if isinstance(value, dict):
            return self._lua.table_from({key: self._to_lua(item, self._null) for key, item in value.items()})
        return nil if value is None else value

    def _from_lua(self, value: Any, depth: int = 0) -> Any:
        if lua_type(value) != "table":
            return None if lua_type(value) and self._is_null(value) else value
        if depth > MAX_VALUE_DEPTH:
            raise ValueError(f"the value is nested more than {MAX_VALUE_DEPTH} deep")
        items = {key: self._from_lua(item, depth + 1) for key, item in value.items()}
        return [items[n + 1] for n in range(len(items))] if self._is_list(value) else items


def _public(name: str) -> str:
    if name.startswith("_"):
        raise AttributeError(f"'{name}' is private")
    return name
