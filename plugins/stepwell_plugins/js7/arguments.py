"""Where a job's arguments come from, and which source wins."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from stepwell.protocol import MAX_VARIABLES_BYTES
from stepwell.values import Json
from stepwell_plugins.js7.conversion import Kind, convert, text_of

MASK = "********"

# JS7's names for the sources, each list from the highest rank to the lowest.
_FOR_DECLARED = (
    *("EXECUTE_JOB", "LAST_SUCCEEDED_OUTCOME", "ORDER", "ORDER_PREPARATION", "LAST_FAILED_OUTCOME"),
    *("JOB_NODE", "JOB", "JOB_ARGUMENT", "JOB_RESOURCE"),
)
_FOR_UNDECLARED = (
    *("EXECUTE_JOB", "LAST_SUCCEEDED_OUTCOME", "ORDER", "JOB"),
    *("JOB_RESOURCE", "JOB_ARGUMENT", "ORDER_PREPARATION"),
)
_KEEP_EMPTY_TEXT = ("LAST_SUCCEEDED_OUTCOME", "JOB_RESOURCE")
_REFERENCE = re.compile(r"%\{([^{}]+)\}")
_MOST_REFERENCES_IN_A_ROW = 50


class Source(Struct, gc=False):
    type: str
    values: Mapping[str, Json]
    detail: str | None = None  # a workflow position, or a job resource's name


class Declaration(Struct, array_like=True):
    name: str
    kind: Kind = Kind()
    required: bool = False
    masked: bool = False
    default: str | None = None  # as text
    aliases: Sequence[str] = ()


class Argument(Struct, array_like=True):
    name: str
    value: Json = None  # None: the default applies
    source: str = "JAVA"
    detail: str | None = None


class Resolution(Struct):
    declared: list[Argument] = []  # one for each declaration
    undeclared: list[Argument] = []
    missing: list[str] = []
    errors: list[str] = []


_UNDECLARED = Declaration("")
COMMON = (
    Declaration("log_level", Kind("FLAT", "ENUM", ("INFO", "DEBUG", "TRACE", "WARN", "ERROR")), default="INFO"),
    Declaration("mock_level", Kind("FLAT", "ENUM", ("OFF", "INFO", "ERROR")), default="OFF"),
)
CREDENTIAL_STORE = (
    *(Declaration(f"credential_store_{name}", Kind("FLAT", "STRING")) for name in ("file", "key_file", "entry_path")),
    Declaration("credential_store_password", Kind("FLAT", "STRING"), masked=True),
    Declaration("credential_store_keepass_module", Kind("FLAT", "STRING"), default="JAXB"),
)


def ranked(sources: Sequence[Source], order: Sequence[str] = _FOR_DECLARED) -> list[Source]:
    return [source for source_type in order for source in sources if source.type == source_type]


def look_up(sources: Iterable[Source], names: Sequence[str]) -> Argument:
    """The first value in sources that are `ranked`."""
    for source in sources:
        for name in names:
            if name in source.values and (value := source.values[name]) is not None:
                return Argument(names[0], value, source.type, source.detail)
    return Argument(names[0])


def unconvertible(name: str, value: Json, kind: object, masked: bool) -> str:
    shown = MASK if masked else text_of(value)
    return f"argument '{name}': cannot convert '{shown[:200]}' to {kind}"


class Resolver:
    def __init__(
        self,
        sources: Sequence[Source],
        declarations: Sequence[Declaration],
        hide: Callable[[str], None],
        path: str = "",
    ):
        """`path` is that of the order's file, in whose name `%{` means nothing."""
        self._path = path
        self._declarations = declarations
        self._hide = hide
        self._found: dict[str, Argument] = {}  # by each name and alias, as the sources have them
        self._declared, self._undeclared = [], []
        by_rank = ranked(sources)
        for declaration in declarations:
            self._declared.append(found := _find(by_rank, declaration))
            for name in (declaration.name, *declaration.aliases):
                self._found[name] = Argument(name, declaration.default) if found.value is None else found
            if declaration.masked:
                self._hide_all(self._found[declaration.name].value)
        for source in ranked(sources, _FOR_UNDECLARED):
            for name in source.values:
                if name not in self._found and (value := source.values[name]) is not None:
                    self._found[name] = found = Argument(name, value, source.type, source.detail)
                    self._undeclared.append(found)
        self._texts: dict[str, str] = {}

    def resolve(self) -> Resolution:
        result = Resolution()
        for declaration, argument in zip(self._declarations, self._declared, strict=True):
            if argument.value is not None:
                argument = self._finished(argument, declaration, result.errors)
            elif declaration.required and declaration.default is None:
                result.missing.append(argument.name)
            result.declared.append(argument)
        for argument in self._undeclared:
            result.undeclared.append(self._finished(argument, _UNDECLARED, result.errors))
        return result

    def _finished(self, found: Argument, declaration: Declaration, errors: list[str]) -> Argument:
        argument = Argument(found.name, None, found.source, found.detail)
        try:
            value = self.expand(found.value, (found.name,))
        except ValueError as error:
            errors.append(f"argument '{found.name}': {error}")
            return argument
        try:
            argument.value = convert(value, declaration.kind)
        except ValueError:
            errors.append(unconvertible(found.name, value, declaration.kind, declaration.masked))
        if declaration.masked:
            self._hide_all([value, argument.value])  # converting may have changed its spelling
        return argument

    def expand(self, value: Json, chain: tuple[str, ...]) -> Json:
        """Decode `base64:` and fill in `%{name}`. `chain` holds the arguments that wait for this one."""
        if isinstance(value, list):
            return [self.expand(item, chain) for item in value]
        if isinstance(value, dict):
            return {name: self.expand(item, chain) for name, item in value.items()}
        if not isinstance(value, str) or value == self._path:
            return value
        if value.startswith("enc:"):
            raise ValueError("encrypted values (enc:) are not supported; give the value under `secrets:`")
        if value.startswith("base64:"):
            try:
                value = base64.b64decode(value[7:] + "=" * (-len(value[7:]) % 4), validate=True).decode()
            except ValueError:
                raise ValueError("what follows base64: is not UTF-8 text in Base64") from None
        if "%{" not in value:
            return value
        pieces = _REFERENCE.split(value)
        pieces[1::2] = [self._referred(name, chain) for name in pieces[1::2]]
        if sum(map(len, pieces)) > MAX_VARIABLES_BYTES:
            raise ValueError(f"its references make it larger than {MAX_VARIABLES_BYTES >> 20} MiB")
        return "".join(pieces)

    def _referred(self, name: str, chain: tuple[str, ...]) -> str:
        if name in chain or len(chain) > _MOST_REFERENCES_IN_A_ROW:
            raise ValueError(f"its references go round in a circle: {' -> '.join((*chain, name))}")
        if name not in self._found:
            raise ValueError(f"it refers to %{{{name}}}, and there is no such argument")
        if name not in self._texts:
            self._texts[name] = text_of(self.expand(self._found[name].value, (*chain, name)))
        return self._texts[name]

    def _hide_all(self, value: Json) -> None:
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._hide_all(item)
        elif value is not None:
            self._hide(text_of(value))


def _find(sources: Sequence[Source], declaration: Declaration) -> Argument:
    found = look_up(sources, (declaration.name, *declaration.aliases))
    if found.value != "":
        return found
    holds_text = declaration.kind.shape == "FLAT" and declaration.kind.flat in ("STRING", "OBJECT")
    return found if holds_text and found.source in _KEEP_EMPTY_TEXT else Argument(declaration.name)
