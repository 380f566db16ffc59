"""A tool's arguments, in the part of JSON Schema that OpenAI, Anthropic and Gemini all take.

That is `type`, `description`, `enum`, `items`, `properties` and `required`: no union, reference or default, and no
object without properties. Every token here is paid on each turn.
"""

from typing import Any

from sourcegate.doors.tools.table import FIELDS, Tool
from sourcegate.gateway.operations import OPERATIONS

_STRINGS = {"type": "array", "items": {"type": "string"}}
_FILTER = {
    "type": "object",
    "properties": {
        "path": {**_STRINGS, "description": "Documents' ids, or folders."},
        "source": _STRINGS,
        "metadata": {**_STRINGS, "description": "Each is KEY=VALUE."},
    },
}


def schema_of(tool: Tool) -> dict[str, Any]:
    whole = OPERATIONS[tool.operation].request.model_json_schema()
    fields = {name: whole["properties"][FIELDS.get(name, name)] for name in tool.arguments}
    return {
        "type": "object",
        "properties": {name: _FILTER if name == "filter" else _plain(field) for name, field in fields.items()},
        "required": [name for name in tool.arguments if FIELDS.get(name, name) in whole.get("required", ())],
    }


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    field = {**field.get("anyOf", [{}])[0], **field}
    if field.get("default"):
        field["description"] += f" Default {field['default']}."
    return {key: field[key] for key in ("type", "enum", "description") if key in field}
