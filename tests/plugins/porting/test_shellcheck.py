import pytest

from stepwell.protocol import Source
from stepwell_plugins.porting import shellcheck


def found(text):
    return [(each.place.line, each.cause.split()[0]) for each in shellcheck.problems(Source("job", text, 10))]


@pytest.mark.parametrize(
    "line",
    [
        "@echo off",
        "REM hello",
        "set A=1",
        'echo "%SCHEDULER_PARAM_X%"',
        "if exist a del a",
        r"C:\bin\x.exe",
        "call x.cmd",
        "exit /b 1",
        "ping -n 5 localhost >NUL",
    ],
)
def test_batch_scripts(line):
    assert found(f"echo 'a\nb'\n{line}") == [(12, "this")]


@pytest.mark.parametrize(
    "line", ["sudo ls", "a && /usr/bin/sudo -u x ls", 'x="$(sudo ls)"', "if A=1 sudo ls; then :; fi"]
)
def test_sudo(line):
    assert found(f"#!/bin/sh\n{line}") == [(11, "`sudo`")]


@pytest.mark.parametrize(
    "text",
    [
        "date +%Y%m%d%H%M; printf '%s%d'; echo ${a%%b}%",
        "set -e\nset -- a=1\ncopy=1",
        "# sudo ls\necho 'run; sudo ls' pseudo \"x\nsudo y\"",
        "cat > x.bat <<END\n@echo off\nsudo ls\nEND\nls",
        'copy() { cp "$@"; }\ncopy a b',
        "#!/usr/bin/env python3\n@decorator\ndef f(): pass",
        ":;if false; then :\n@echo off\n:;fi\necho for both",
        ":;if false; then :\n@echo off\ngoto WINDOWS\nfi\nls\nexit 0\n\n:WINDOWS\ndir %SCHEDULER_PARAM_X%",
    ],
)
def test_what_only_looks_like_them(text):
    assert found(text) == []
