"""Shell scripts that must not run here: under `sh` they would do the wrong thing, and might still exit with 0."""

import re
from collections.abc import Iterator

from stepwell.errors import Place, Problem
from stepwell.protocol import Source

_COMMAND = r"(?:^|[;&|(`{]|\b(?:then|do|else|if|while|exec|nohup|time|xargs|command|env)\b|!)\s*+"
_SETTINGS = r"(?:\w++=\S{0,1000}+\s++){0,20}"
_SUDO = re.compile(_COMMAND + _SETTINGS + r"(?:/\S{0,200}/)?sudo(?:\s|$)")
_BATCH = re.compile(
    r"""^\s*(?: @\s*\w | echo(?:\.$|\s+off\s*$) | rem(?:\s|$) | :: | goto\s | (?:set|end)local\b
        | set\s+(?:/[ap]\s|\w+=)
        | if\s+(?:not\s+)?(?:exist|errorlevel|defined)\s | exit\s+/b | for\s.*%%\w\s+in\b | cd\s+/d\s
        | (?:call|del|copy|xcopy|robocopy|move|ren|erase)\s+[^\s=(] | cmd(?:\.exe)?\s+/c
        | [a-z]:[\\/] | \S+\.(?:cmd|bat)(?:\s|$) )""",
    re.IGNORECASE | re.VERBOSE,
)
_BATCH_VARIABLE = re.compile(r"(?<![\w+%])%(?:[A-Z][A-Z0-9_]{3,}|(?i:errorlevel|scheduler_\w+))%|%~dp0")
_TO_NUL = re.compile(r">\s*nul(?:\s|$)", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+"|(?:^|(?<=\s))#[^\n]*""", re.DOTALL)
_HERE_DOCUMENT = re.compile(
    r"""<<-?[ \t]*['"]?(\w++)['"]?[^\n]*+(\n.*?(?:^[ \t]*+\1$|\Z)|\Z)""", re.DOTALL | re.MULTILINE
)

# A script for both systems hides its jump to the Windows half from `sh`, and exits before that half.
_FOR_BOTH = re.compile(
    r"\A(?>(.*?)^[ \t:;]*+if false; *then\b)(?>.*?^[ \t:;]*+fi\b)(.*?^[ \t]*+exit\b[^\n]*+\s*^)[ \t]*+:\w.*",
    re.S | re.M,
)
# One whose commands suit both hides only its `@echo off`.
_HIDDEN_ECHO_OFF = re.compile(r"(if false; *+then\b[ \t:\r]*+\n)[ \t]*+@echo off(?=[ \t\r]*+\n[ \t:;]*+fi\b)")


def problems(source: Source) -> list[Problem]:
    """The first line of each kind."""
    found: dict[str, Place] = {}
    for number, cause in _findings(source.text):
        found.setdefault(cause, Place(source.name, source.first_line + number))
    return [Problem(place, cause) for cause, place in found.items()]


def _findings(text: str) -> Iterator[tuple[int, str]]:
    text = _FOR_BOTH.sub(
        lambda found: found[1] + "\n" * text.count("\n", found.end(1), found.start(2)) + found[2], text
    )
    text = _HIDDEN_ECHO_OFF.sub(r"\1", text)
    names_interpreter = text.lstrip().startswith("#!")
    functions = set(re.findall(r"^[ \t]*(?:function[ \t]+)?(\w+)[ \t]*(?:\(\)|\{)", text, re.MULTILINE))
    text = _HERE_DOCUMENT.sub(lambda found: found[0].partition("\n")[0] + "\n" * found[2].count("\n"), text)
    for number, line in enumerate(_QUOTED_OR_COMMENT.sub(_without_text, text).split("\n")):
        if "sudo" in line and _SUDO.search(line):
            yield number, "`sudo` cannot work in the sandbox; run the host as the user who may do this, and grant it"
        is_batch = _BATCH.match(line) or _BATCH_VARIABLE.search(line) or _TO_NUL.search(line)
        if is_batch and not names_interpreter and line.split()[0] not in functions:
            yield number, "this is a Windows batch script, which `sh` would misread; rewrite it for `sh`"


def _without_text(found: re.Match[str]) -> str:
    """What is quoted is not a command, but for substitutions."""
    quoted = found[0]
    if quoted.startswith("\\"):
        return quoted
    kept = re.findall(r"\$\([^)\n]{0,1000}+\)|`[^`\n]*`|%SCHEDULER_\w+%", quoted) if quoted.startswith('"') else []
    return ("" if quoted.startswith("#") else f'" {" ".join(kept)}"') + "\n" * quoted.count("\n")
