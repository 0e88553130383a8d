"""Spells the contract suite's scenarios in Lua. They use little of Python beyond calls of the API."""

import ast
import json
import textwrap

from contract.harness import Language

# These are about a language's own values and errors.
OWN_WORDS = {
    "a whole number stays whole": 'job:set("n", job:get("n") + 1); job:set("text", tostring(job:get("n")))',
    "a value is a copy": 'local items = job:get("items"); items[2] = 2; job:set("more", items); items[3] = 3',
    "each language's own values": 'job:set("v", {1, 2.0, 2.5, "x", true, null, {k = {1}}})',
    "not a number": 'job:set("n", 0/0)',
    "half a surrogate pair": r'job:set("v", "\u{d83d}")',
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
OPERATORS = {ast.Eq: "==", ast.NotEq: "~=", ast.Lt: "<", ast.Gt: ">", ast.And: "and", ast.USub: "-"}
START = """function plus(a, b) return type(a) == "string" and a .. b or a + b end
function run(job, step)
    local name = job:get_note("case") or job:get("case")
    job:set_note("case", name); job:unset("case"); _G[name](job, step)
end
"""


def spelled(node):
    match node:
        case list():
            return ", ".join(map(spelled, node))
        case ast.Constant(value):
            return "nil" if value is None else json.dumps(value, ensure_ascii=False)
        case ast.Name(name):
            return name
        case ast.List(items) | ast.Tuple(items):
            return f"{{{spelled(items)}}}"
        case ast.Call(ast.Attribute(owner, "__len__")):
            return f"#{spelled(owner)}"
        case ast.Call(ast.Attribute(owner, name), arguments):
            return f"{spelled(owner)}:{name}({spelled(arguments)})"
        case ast.Attribute(owner, name):
            return f"{spelled(owner)}.{name}"
        case ast.Subscript(owner, ast.Constant(int(index))):
            return f"{spelled(owner)}[{index + 1}]"
        case ast.BinOp(left, ast.Add(), right):
            return f"plus({spelled([left, right])})"
        case ast.UnaryOp(operator, operand):
            return f"{OPERATORS[type(operator)]}{spelled(operand)}"
        case ast.Compare(left, [operator], [right]) | ast.BoolOp(operator, [left, right]):
            return f"({spelled(left)} {OPERATORS[type(operator)]} {spelled(right)})"
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(value)) | ast.Assign(targets, value):
            return f"{spelled(targets)} = {spelled(value)};"
        case ast.Expr(value):
            return f"{spelled(value)};"
        case ast.If(test, body, []):
            return f"if {spelled(test)} then {' '.join(map(spelled, body))} end"
    raise ValueError(f"no Lua for `{ast.unparse(node)}`: add a case, or put the scenario in OWN_WORDS")


def body(scenario):
    if scenario.name in OWN_WORDS:
        return OWN_WORDS[scenario.name]
    text = textwrap.dedent(scenario.python).strip()
    lines = [""] * len(text.splitlines())
    for statement in ast.parse(text).body:
        lines[statement.lineno - 1] += spelled(statement)
    return "\n".join(lines)


LUA = Language("lua", "cases.lua", (START, "function {}(job, step)\n", "end\n", ""), body)
