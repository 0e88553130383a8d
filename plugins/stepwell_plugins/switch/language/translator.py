"""From the legacy tree to JavaScript, line for line. The output calls on `__switch`, which `language.js` defines."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from stepwell_plugins.switch.language.parser import parse
from stepwell_plugins.switch.language.tokens import LegacySyntaxError, Token
from stepwell_plugins.switch.language.tree import Node, Part

_ESCAPE_OR_CLASS = re.compile(r"\\.|(\[\^?)((?:\\.|[^\]\\])*)\]")
_CHARACTER = r"\\x[\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\.|[^\\]"
_RANGE_OR_CHARACTER = re.compile(rf"({_CHARACTER})(?:-({_CHARACTER}))?")


def translate_script(tree: Node) -> str:
    """The top level becomes a function, so that each invocation can start with fresh globals at little cost."""
    body, hoisted = _translate(tree)
    shared = "".join(f"[{json.dumps(name)},()=>{name},$value=>{name}=$value]," for name in {**tree.names, **hoisted})
    return f"__switch.addScript(function(){{{_declare(hoisted)}__switch.share([{shared}]);{body}\n}})"


@lru_cache(maxsize=64)
def translate_evaluated(text: str) -> str:
    """For the argument of `eval`."""
    body, hoisted = _translate(parse(re.sub(r"\r\n?", "\n", text)))
    return _declare(hoisted) + body


def mend_pattern(pattern: str) -> str:
    """Turn around ranges such as `[z-a]`, which the legacy engine takes and QuickJS refuses."""

    def mend_range(found: re.Match[str]) -> str:
        low, high = _code_of(found[1]), found[2] and _code_of(found[2])
        return f"{found[2]}-{found[1]}" if low and high and low > high else found[0]

    def mend_class(found: re.Match[str]) -> str:
        return f"{found[1]}{_RANGE_OR_CHARACTER.sub(mend_range, found[2])}]" if found[1] else found[0]

    return _ESCAPE_OR_CLASS.sub(mend_class, pattern)


def _code_of(character: str) -> int | None:
    if len(character) > 2:
        return int(character[2:], 16)
    return None if character[1:].isalnum() else ord(character[-1])


def _translate(tree: Node) -> tuple[str, dict[str, None]]:
    translator = _Translator()
    try:
        return translator.emit(tree), translator.hoisted
    except RecursionError:
        raise LegacySyntaxError(1, "the code is nested too deeply") from None


def _declare(names: Iterable[str]) -> str:
    """Never empty, so that a "use strict" after it is the mere string that it was for the legacy engine."""
    return f"var {','.join(['$done', *names])};"


def _blank(part: Part) -> str:
    """Only the line breaks of what is left out."""
    return "\n" * part.breaks if isinstance(part, Token) else "".join(map(_blank, part.parts))


class _Translator:
    def __init__(self) -> None:
        self.hoisted: dict[str, None] = {}  # of the function at hand
        self._scopes: list[Node] = []
        self._local: set[str] = set()  # names that the block at hand keeps to itself

    def emit(self, part: Part) -> str:
        if isinstance(part, Token):
            return ("\n" * part.breaks or " ") + part.text
        rewrite = getattr(self, f"_{part.kind}", None)
        if part.names:
            self._scopes.append(part)
        text: str = rewrite(part) if rewrite else self._all(part.parts)
        if part.names:
            self._scopes.pop()
        return text

    def _all(self, parts: Iterable[Part]) -> str:
        return "".join([self.emit(part) for part in parts])

    def _annotation(self, node: Node) -> str:
        return _blank(node)

    def _program(self, node: Node) -> str:
        return self._classes_of(node) + self._all(node.parts)

    def _body(self, node: Node) -> str:
        outer = self.hoisted, self._local
        self.hoisted, self._local = {}, set()
        content = self._classes_of(node) + self._all(node.parts[1:])
        text = self.emit(node.parts[0]) + _declare(self.hoisted) + content
        self.hoisted, self._local = outer
        return text

    def _block(self, node: Node) -> str:
        """A `var` in a block hides an outer variable only there. Any other stays visible, which can break nothing."""
        declared = {variable.text for each in _declarations_in(node) for variable in each.children()}
        outer = self._local
        self._local = {name for name in declared if any(name in scope.names for scope in self._scopes[:-1])}
        names = ",".join(sorted(self._local))
        content = self._classes_of(node) + self._all(node.parts[1:])
        self._local = outer
        return self.emit(node.parts[0]) + (
            f"let $outer=[{names}];{{let [{names}]=$outer;{content}}}" if names else content
        )

    def _var(self, node: Node) -> str:
        """Declared at the top of the function, and assigned here. That also lets a `const` be declared twice."""
        assignments = []
        for part in node.parts[1:]:
            if isinstance(part, Token):
                assignments.append(self.emit(part))
                continue
            self._hoist(part.text)
            in_block = self._scopes[-1].kind == "block"
            value = self._initial_value(part) or ("undefined" if in_block else part.text)
            assignments.append(f"{self.emit(part.first)}{self._all(part.children('annotation'))}={value}")
        return f"{_blank(node.first)} var $done=({''.join(assignments)})"

    def _hoist(self, name: str) -> None:
        if name not in self._local:
            self.hoisted[name] = None

    def _initial_value(self, variable: Node) -> str:
        last = variable.parts[-1]
        if isinstance(last, Token):
            return ""
        if last.kind == "annotation":
            return f"__switch.defaultOf(()=>{''.join(part.text for part in last.parts[1:])})"
        return _blank(variable.parts[-2]) + self.emit(last)

    def _each(self, node: Node) -> str:
        keyword, opening, target, operator, source, *rest = node.parts
        if isinstance(target, Node) and target.kind == "var":
            self._hoist(name := target.parts[1].text)
            head = f"{_blank(target)}({name})"
        else:
            head = self.emit(target)
        items = self.emit(source)
        items = f"__switch.keys(({items}))" if operator.text == "in" else items
        return f"{self._all([keyword, opening])}{head}{_blank(operator)} of {items}{self._all(rest)}"

    def _statement(self, node: Node) -> str:
        if node.text == "function":
            return f"({self.emit(node.parts[0])}){self.emit(node.parts[1])}"
        return self._all(node.parts)

    def _throw(self, node: Node) -> str:
        """Scripts throw text, which has no line of its own."""
        keyword, *value, terminator = node.parts
        return f"{self.emit(keyword)} __switch.thrown(({self._all(value)})){self.emit(terminator)}"

    def _regex(self, node: Node) -> str:
        return self.emit(node.first._replace(text=mend_pattern(node.text)))

    def _chain(self, node: Node) -> str:
        """`eval` stays direct, to see the caller's variables, and gets a function of its own for its declarations."""
        callee, first, *rest = node.parts
        if callee.kind == "name" and callee.text == "eval" and first.kind == "arguments":
            call = f"{_blank(callee)}($text=>eval($text))(__switch.translate{self.emit(first)})"
            return f"({call}){self._all(rest)}"
        return self._all(node.parts)

    def _sum(self, node: Node) -> str:
        """Numbers join text with 16 digits."""
        opening, rest, more = [], [self.emit(node.parts[0])], []
        for operator, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
            if operator.text == "+":
                more.append(_blank(operator) + self.emit(operand))
            else:
                before, after = _adding(more)
                opening.append(before)
                more = []
                rest += after, self._all([operator, operand])
        before, after = _adding(more)
        return "".join([before, *reversed(opening), *rest, after])

    def _assignment(self, node: Node) -> str:
        target, operator, value = node.parts
        assert isinstance(target, Node)
        if operator.text != "+=" or value.kind == "string" or not _is_plain_reference(target):
            return self._all(node.parts)
        reference = self.emit(target)
        again = reference.replace("\n", " ")
        return f"{reference}{self.emit(operator)} __switch.addend({again},{self.emit(value)})"

    def _equality(self, node: Node) -> str:
        """Text on the left compares as text."""
        opening, rest = [], [self.emit(node.parts[0])]
        for operator, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
            if len(operator.text) == 3 or operand.kind == "string":
                rest.append(self._all([operator, operand]))
            else:
                opening.append(f" {'!' * (operator.text == '!=')}__switch.equal(")
                rest.append(f",{_blank(operator)}{self.emit(operand)})")
        return "".join([*reversed(opening), *rest])

    def _relation(self, node: Node) -> str:
        opening, rest = "", [self.emit(node.parts[0])]
        for operator, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
            if operator.text == "is":
                opening += " __switch.is("
                rest.append(f",{self.emit(operand)})")
            else:
                rest.append(self._all([operator, operand]))
        return opening + "".join(rest)

    def _classes_of(self, scope: Node) -> str:
        """A class can be used above its definition."""
        definitions = []
        for node in scope.children("class"):
            name = node.parts[1].text
            base = next((each.parts[1].text for each in node.children("extends")), "null")
            definitions.append(f'var {name}=__switch.defineClass("{name}",{name}$members,()=>{base});')
        return "".join(definitions)

    def _class(self, node: Node) -> str:
        """`with` lies around the methods, so they reach members by bare name, and their own variables come first."""
        members = "".join([self.emit(part) if part.kind == "class_member" else _blank(part) for part in node.parts])
        return f" function {node.parts[1].text}$members($statics){{with($statics)with(this)return[{members}]}}"

    def _class_member(self, node: Node) -> str:
        *modifiers, member = node.parts
        assert isinstance(member, Node)
        static = json.dumps(any(modifier.text == "static" for modifier in modifiers))
        text = "".join(map(_blank, modifiers))
        if member.kind == "method":
            return f'{text}["method",{static},"{member.parts[1].text}",{self.emit(member)}],'
        for part in member.parts:
            if isinstance(part, Token):
                text += _blank(part)
            else:
                text += _blank(part.first) + self._all(part.children("annotation"))
                text += f'["field",{static},"{part.text}",()=>({self._initial_value(part) or "undefined"})],'
        return text

    def _method(self, node: Node) -> str:
        keyword, name, *rest = node.parts
        return self.emit(keyword) + _blank(name) + self._all(rest)


def _adding(terms: list[str]) -> tuple[str, str]:
    """What goes before and after a sum so far, to add these to it."""
    if len(terms) > 1:
        return " __switch.addAll([", f",{','.join(terms)}])"
    return (" __switch.add(", f",{terms[0]})") if terms else ("", "")


def _is_plain_reference(node: Node) -> bool:
    """Whether reading it twice does no harm."""
    return all(each.kind in ("name", "constant", "number", "chain", "member", "index") for each in node.walk())


def _declarations_in(node: Node) -> Iterable[Node]:
    for child in node.children():
        if child.kind == "var":
            yield child
        elif child.kind in ("declaration", "if", "loop", "each", "switch", "labelled"):
            yield from _declarations_in(child)
