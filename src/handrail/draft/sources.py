"""A provider's or an MCP server's list of tools, as tools that a suite can hold.

Nothing is dropped or changed without a note that says so.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from handrail.config import Location, read_text
from handrail.config.yaml import parse_yaml
from handrail.draft.quoting import nameable, quoted, storable
from handrail.errors import InputError
from handrail.expr import MAX_DEPTH, flaw
from handrail.policy.names import fold
from handrail.schema import Schema

MAX_TOOLS = 1000

_WRAPPERS = (
    *("tools", "functions", "functionDeclarations", "function_declarations"),
    *("result", "toolConfig", "config"),
)
_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parametersJsonSchema", "parameters_json_schema"),
)
_DEPTH_IN_A_SUITE = 8  # how far down a schema or an example is written
_OPEN = {"type": "object", "properties": {}}


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    annotations: dict[str, Any] = {}


def read_tools_file(path: Path, notes: list[str]) -> list[Tool]:
    text = read_text(path)
    try:
        data, at = json.loads(text), Location(str(path))
    except (ValueError, RecursionError):
        data, at = parse_yaml(text, str(path))
    return parse_tools(data, at, notes)


def parse_tools(data: Any, at: Location, notes: list[str]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    try:
        for entry, place in _entries(data, at, notes):
            name = entry["name"]
            if not nameable(name):
                notes.append(f"Left out {quoted(name)}: no rule can name it, so it is denied.")
            elif fold(name) in tools:
                notes.append(f"Left out {quoted(name)}: an earlier tool has that name.")
            elif len(tools) == MAX_TOOLS:
                raise at.error(f"there are more tools than the limit of {MAX_TOOLS:,}. Split them.")
            else:
                tools[fold(name)] = _tool(storable(entry), place, notes)
    except RecursionError:
        raise at.error(f"nested deeper than the limit of {MAX_DEPTH}.") from None
    if not tools:
        raise InputError(" ".join([f"{at.file}: there is no tool to test.", *notes]))
    return list(tools.values())


def _entries(data: Any, at: Location, notes: list[str]) -> Iterator[tuple[Any, Location]]:
    found = data if isinstance(data, dict) else {}
    wrappers = [key for key in _WRAPPERS if isinstance(found.get(key), list | dict)]
    if isinstance(data, list):
        for number, item in enumerate(data):
            yield from _entries(item, at[number], notes)
    elif wrappers:
        for key in wrappers:
            yield from _entries(data[key], at[key], notes)
    elif isinstance(found.get("function"), dict):
        yield from _entries(data["function"], at["function"], notes)
    elif isinstance(found.get("name"), str):
        yield data, at
    elif at.steps and _is_hosted(found):
        notes.append(f"Left out {at.name}: the provider runs that tool itself.")
    else:
        raise at.error(
            f"{at.name} is not a tool or a list of tools. Give an OpenAI, Anthropic, Gemini or MCP "
            'list, such as [{"name": "pay", "description": "...", "parameters": {...}}].'
        )


def _is_hosted(entry: dict[str, Any]) -> bool:
    """Such as {"type": "web_search"}, or Gemini's {"googleSearch": {}}."""
    return entry.get("type", "function") != "function" or list(entry.values()) == [{}]


def _tool(entry: dict[str, Any], at: Location, notes: list[str]) -> Tool:
    name, description = entry["name"], entry.get("description") or entry.get("title") or ""
    if not isinstance(description, str):
        raise at["description"].error(f"the description of {quoted(name)} must be text.")
    given = next((entry[key] for key in _SCHEMA_KEYS if entry.get(key)), _OPEN)
    parameters = _standard({"type": "object", **given}) if isinstance(given, dict) else {}
    problem = (
        "it is not a schema of type object"
        if parameters.get("type") != "object"
        else flaw(parameters, _DEPTH_IN_A_SUITE) or Schema(parameters).problem()
    )
    if problem:
        notes.append(f"TODO: {quoted(name)} accepts any arguments. Its schema is bad: {problem}.")
        parameters = _OPEN
    annotations = entry.get("annotations")
    return Tool(name, description, parameters, annotations if isinstance(annotations, dict) else {})


def _standard(schema: Any) -> Any:
    """Gemini's dialect as JSON Schema: it has types in capitals, `nullable` and quoted counts."""
    if not isinstance(schema, dict):
        return [_standard(item) for item in schema] if isinstance(schema, list) else schema
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            result[key] = {name: _standard(inner) for name, inner in value.items()}
        elif key in ("items", "anyOf", "oneOf", "allOf"):
            result[key] = _standard(value)
        elif key == "type" and isinstance(value, str):
            result[key] = [value.lower(), "null"] if schema.get("nullable") else value.lower()
        elif key.startswith(("min", "max")) and isinstance(value, str) and value.isdecimal():
            result[key] = int(value[:18])
        elif key != "nullable" and (value is not None or key in ("const", "default")):
            result[key] = value
    return result
