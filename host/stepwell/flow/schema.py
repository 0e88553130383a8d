"""The JSON Schema of `flow.yaml`, made from the models that check it, those of plugins included."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from stepwell.flow.settings import FlowSettings, Routing, ScriptSettings
from stepwell.plugins import Plugins

_NAMES = {"anyOf": [{"type": ["string", "number"]}, {"type": "array", "items": {"type": ["string", "number"]}}]}
_SHORT_FORMS: dict[str, JsonSchemaValue] = {"exec": {"type": "boolean"}, "retry": {"type": "integer", "minimum": 0}}
_MEANINGS = {
    "allow": "What the script may reach beyond its job: read, write, exec, net and env.",
    "args": "Values for step.argument(name).",
    "before": "Monitors that run around the script, in any language.",
    "class": "A Java class on the class path, in place of a script.",
    "deliver": "The folder to put jobs into. Nothing there is overwritten.",
    "every": "The time between two calls of tick, such as 5m.",
    "libraries": "Files, folders of modules, npm packages (name@1.2.3) and installed Python packages.",
    "lock": "Steps that name the same lock do not run at the same time.",
    "memory": "The worker's limit, such as 512MiB.",
    "on_failure": "The element that gets a report of each failure.",
    "parallel": "How many steps of this element may run at once.",
    "rerun": "Whether a step that can reach outside runs again after it was interrupted.",
    "retry": "How often a failed step runs again, and after what delay.",
    "schedule": "A cron expression. Each start makes a job.",
    "script": "The script's file, relative to this one.",
    "secrets": "Values for step.secret(name), each from env or from a file.",
    "settle": "How long an item must stay unchanged before it is taken, such as 2s.",
    "timeout": "The limit for one step, such as 30s, or none.",
    "to": "Where jobs go next: an element, a list of them, or those of each route.",
    "watch": "The folder to take jobs from.",
}


class _AsWritten(GenerateJsonSchema):
    """pydantic describes values as they are after the validators that read our short forms."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        result = super().function_before_schema(schema)
        if result.get("type") == "array":
            return {"anyOf": [result, result["items"]]}
        if any(each.get("type") in ("number", "integer") for each in result.get("anyOf", [result])):
            return {"anyOf": [result, {"type": "string"}]}  # a duration or a size
        return result

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def flow_schema(plugins: Plugins) -> dict[str, Any]:
    kinds = plugins.element_kinds
    models: tuple[type[BaseModel], ...] = (FlowSettings, Routing, ScriptSettings, *(kind.settings for kind in kinds))
    references, shared = models_json_schema([(each, "validation") for each in models], schema_generator=_AsWritten)
    definitions = shared["$defs"]
    top, routing, script, *others = (
        definitions[references[each, "validation"]["$ref"].rpartition("/")[2]] for each in models
    )
    to = {"anyOf": [routing["properties"]["to"], _NAMES]}
    script["properties"]["to"] = to
    script["oneOf"] = [{"required": ["script"]}, {"required": ["class"]}]
    for kind, definition in zip(kinds, others, strict=True):
        if not kind.is_end:
            definition["properties"]["to"] = to
        if kind.is_source:
            definition["required"] = [*definition.get("required", ()), "to"]
    for definition in definitions.values():
        for key, value in definition.get("properties", {}).items():
            value = {"anyOf": [value, _SHORT_FORMS[key]]} if key in _SHORT_FORMS else value
            definition["properties"][key] = ({"description": _MEANINGS[key]} if key in _MEANINGS else {}) | value
    top["properties"]["elements"]["additionalProperties"] = {
        "anyOf": [references[each, "validation"] for each in models[2:]]
    }
    return {"$schema": "http://json-schema.org/draft-07/schema#", **top, "title": "Stepwell flow", **shared}
