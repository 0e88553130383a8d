"""Arithmetic on decimal numbers. A variable is one operand, so a job's text can never add to the expression."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, DecimalException

from stepwell.metadata.conversions import to_number
from stepwell.variables.definitions import Scope
from stepwell.variables.syntax import Reference, VariableError, split

type Term = Callable[[Scope], Decimal]
type Compiler = Callable[[Reference], Callable[[Scope], str]]

MAX_TERMS = 200
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_TOKEN = re.compile(r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)|(?i:round)|[-+*/%(),])")
_FORM = "an expression has numbers, variables, + - * / %, brackets and ROUND(value, decimals)"


class _NoNumber(Exception):
    pass


def compile_expression(expression: str, compile_variable: Compiler) -> Callable[[Scope], float | None]:
    """The result is None if a variable is empty or no number, or on a division by zero."""
    operands: dict[str, Term] = {}
    words = []
    for token in _tokens(expression):
        if not isinstance(token, str):
            name = f"operand{len(operands)}"
            operands[name] = _constant(token) if isinstance(token, Decimal) else _variable(compile_variable(token))
            token = name
        words.append(token)
    if len(words) > MAX_TERMS:
        raise VariableError(f"an expression may have {MAX_TERMS} parts at most")
    try:
        term = _term(ast.parse(" ".join(words), mode="eval").body, operands)
    except SyntaxError:
        raise VariableError(_FORM) from None

    def calculate(scope: Scope) -> float | None:
        try:
            return to_number(f"{term(scope):.15g}")
        except _NoNumber, DecimalException:
            return None

    return calculate


def _tokens(expression: str) -> list[str | Decimal | Reference]:
    tokens: list[str | Decimal | Reference] = []
    for part in split(expression):
        if isinstance(part, Reference):
            tokens.append(part)
            continue
        position, end = 0, len(part.rstrip())
        while position < end:
            if not (token := _TOKEN.match(part, position)):
                raise VariableError(f"cannot read '{part[position:end].strip()}': {_FORM}")
            tokens.append(Decimal(token["number"]) if token["number"] else token[0].strip().lower())
            position = token.end()
    return tokens


def _term(node: ast.expr, operands: dict[str, Term]) -> Term:
    """Python's parser gives precedence and brackets. Nothing is ever executed."""
    function: Callable[..., Decimal]
    match node:
        case ast.Name(name) if name in operands:
            return operands[name]
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            function, inputs = _OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(sign_before, operand):
            function, inputs = _OPERATORS[type(sign_before)], [operand]
        case ast.Call(ast.Name("round"), [_] | [_, _] as inputs):
            function = _round
        case _:
            raise VariableError(_FORM)
    terms = [_term(each, operands) for each in inputs]
    return lambda scope: function(*(term(scope) for term in terms))


def _constant(number: Decimal) -> Term:
    return lambda _: number


def _variable(evaluate: Callable[[Scope], str]) -> Term:
    def value(scope: Scope) -> Decimal:
        if (number := to_number(evaluate(scope))) is None:
            raise _NoNumber
        return Decimal(repr(number))

    return value


def _round(number: Decimal, decimals: Decimal = Decimal(0)) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
