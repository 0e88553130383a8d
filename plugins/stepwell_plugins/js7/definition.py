"""What a workflow says about one of its instructions. The loader writes it, and the worker reads it."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from stepwell.protocol import Script
from stepwell_plugins.js7.expressions.evaluation import Expression

OPTION = "js7"
CONTROLLER = "stepwell"

type Expressions = dict[str, Expression]


class Resource(Struct, omit_defaults=True):
    arguments: Expressions = {}
    env: Expressions = {}


class JobDefinition(Struct, omit_defaults=True):
    name: str
    agent: str = ""
    node_arguments: Expressions = {}
    default_arguments: Expressions = {}
    arguments: Expressions = {}
    job_arguments: Expressions = {}
    env: Expressions = {}
    resources: list[str] = []
    codes: list[tuple[int, int]] = msgspec.field(default_factory=lambda: [(0, 0)])  # ranges of exit statuses
    codes_fail: bool = False  # they are the failing ones
    fails_on_stderr: bool = False
    v1_compatible: bool = False
    parallelism: int = 1
    timeout: float | None = None
    grace: float | None = None

    @property
    def expressions(self) -> list[Expression]:
        groups = (self.node_arguments, self.default_arguments, self.arguments, self.job_arguments, self.env)
        return [each for group in groups for each in group.values()]


class Parameter(Struct, omit_defaults=True):
    type: str | None = None
    value: Expression | None = None
    is_final: bool = False
    is_constant: bool = False
    members: dict[str, Parameter] = {}  # of a map, or of each element of a list


class Control(Struct, omit_defaults=True):
    """An instruction that runs no job. Its kind says which of the fields count."""

    kind: str
    place: str
    predicates: list[Expression] = []
    expression: Expression | None = None
    variables: dict[str, Any] = {}
    branches: dict[str, Expressions] = {}  # each with its result
    delays: list[float] = []
    parameters: dict[str, Parameter] = {}
    allows_undeclared: bool = True

    @property
    def expressions(self) -> list[Expression]:
        results = (each for result in self.branches.values() for each in result.values())
        defaults = (each.value for each in self.parameters.values())
        return [each for each in (*self.predicates, self.expression, *results, *defaults) if each]


class Site(Struct, omit_defaults=True):
    workflow: str = ""  # its path
    version: str = ""
    position: str = "0"
    label: str = ""
    attempt: str | None = None  # the position of the Try that it lies in
    max_tries: int | None = None
    resources: dict[str, Resource] = {}
    job: JobDefinition | None = None
    control: Control | None = None

    def as_options(self) -> dict[str, Any]:
        return {OPTION: msgspec.json.encode(self).decode()}


def site_of(script: Script) -> Site | None:
    """None outside a workflow."""
    return _decode(script.options[OPTION]) if OPTION in script.options else None


@cache
def _decode(text: str) -> Site:
    return msgspec.json.decode(text, type=Site)
