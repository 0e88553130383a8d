"""RestrictedPython's policy, widened so that ordinary Python runs.

It gives early and readable errors for what a script has no business with. It is not the boundary: the kernel is.
"""

import ast
from typing import Any

from RestrictedPython.transformer import INSPECT_ATTRIBUTES, RestrictingNodeTransformer

GUARD = "__guard__"

_INTERPRETER_ATTRIBUTES = frozenset(INSPECT_ATTRIBUTES) | {
    f"__{name}__"
    for name in (
        *("base", "bases", "mro", "subclasses", "builtins", "globals", "closure", "code", "func", "self"),
        *("import", "loader", "spec", "getattribute", "reduce", "reduce_ex", "guard"),
    )
}


def refusal_of(name: str) -> str | None:
    return f"'{name}' reaches into the interpreter, which scripts may not" if name in _INTERPRETER_ATTRIBUTES else None


class Policy(RestrictingNodeTransformer):
    def _as_written(self, node: Any) -> Any:
        return self.node_contents_visit(node)

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Any:
        for alias in node.names:
            self.check_name(node, alias.name)
        return node

    def check_name(self, node: Any, name: str | None, allow_magic_methods: bool = False) -> None:
        if name and name.startswith("__") and (refusal := refusal_of(name)):
            self.error(node, refusal)

    def visit_Name(self, node: ast.Name) -> Any:
        self.check_name(node, node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.node_contents_visit(node)
        if refusal := refusal_of(node.attr):
            self.error(node, refusal)
        elif node.attr.startswith("_"):
            guarded = ast.Call(ast.Name(GUARD, ast.Load()), [node.value, ast.Constant(node.attr)], [])
            node.value = ast.fix_missing_locations(ast.copy_location(guarded, node.value))
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id in ("eval", "exec"):
            self.error(node, f"{node.func.id}() would run code that has not been checked")
        return self.node_contents_visit(node)

    check_import_names = _imports
    guard_iter = _as_written


# The stock policy refuses these, or routes them through guards that cost time and protect nothing of ours.
for _node in (
    *("AnnAssign", "Assign", "AugAssign", "ClassDef", "Nonlocal", "Subscript", "TryStar", "With"),
    *("DictComp", "GeneratorExp", "ListComp", "SetComp"),
    *("Match", "match_case", "MatchAs", "MatchClass", "MatchMapping", "MatchOr", "MatchSequence"),
    *("MatchSingleton", "MatchStar", "MatchValue", "ParamSpec", "TypeAlias", "TypeVar", "TypeVarTuple"),
):
    setattr(Policy, f"visit_{_node}", Policy._as_written)
