"""Python functions as tools, read from their source. The file is never imported or run."""

import ast
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from handrail.config import Location, read_text
from handrail.draft.sources import Tool, parse_tools
from handrail.errors import InputError

Function = ast.FunctionDef | ast.AsyncFunctionDef

_PLAIN: dict[str, dict[str, Any]] = {
    **{name: {"type": "string"} for name in ("str", "Path", "EmailStr")},
    **{name: {"type": "number"} for name in ("float", "Decimal")},
    **{name: {"type": "object"} for name in ("dict", "Dict", "Mapping")},
    "int": {"type": "integer"},
    "bool": {"type": "boolean"},
    "None": {"type": "null"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "UUID": {"type": "string", "format": "uuid"},
}
_LISTS = ("list", "List", "Sequence", "Iterable", "set", "Set", "frozenset", "tuple", "Tuple")
_INJECTED = re.compile(
    r"\b(Context|RunContext|RunContextWrapper|Tool(Context|Runtime)|Injected\w+)\b"
)
_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters):?$|:param )", re.MULTILINE)


def read_python(source: str, notes: list[str]) -> list[Tool]:
    """The functions that a decorator marks as tools, or else every public one."""
    path = _locate(source)
    try:
        module = ast.parse(read_text(path), str(path))
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno or 1}: not valid Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path}: not valid Python: {error}.") from None
    marked = [node for node in ast.walk(module) if isinstance(node, Function) and _marks(node)]
    public = [node for node in module.body if isinstance(node, Function) and node.name[0] != "_"]
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    entries = [_entry(function, classes) for function in marked or public]
    return parse_tools(entries, Location(str(path)), notes)


def _locate(source: str) -> Path:
    if source.endswith(".py") or Path(source).is_file():
        return Path(source)
    folders, origin = [str(Path.cwd()), *sys.path], None
    for part in source.split("."):  # importlib's own search would run the parent packages
        spec = PathFinder.find_spec(part, folders)
        folders = list(spec.submodule_search_locations or []) if spec else []
        origin = spec.origin if spec else None
    if not origin or not origin.endswith(".py"):
        raise InputError(f'--python: there is no file or module "{source}" with Python source.')
    return Path(origin)


def _name(node: ast.expr) -> str:
    """The last part of a dotted name, without its call or subscript."""
    return re.split(r"[(\[]", ast.unparse(node))[0].rpartition(".")[2]


def _marks(function: Function) -> list[ast.expr]:
    return [mark for mark in function.decorator_list if "tool" in _name(mark).lower()]


def _entry(function: Function, classes: dict[str, ast.ClassDef]) -> dict[str, Any]:
    docstring, signature = ast.get_docstring(function) or "", function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
    properties, required = {}, []
    for argument, default in zip(
        [*positional, *signature.kwonlyargs], [*defaults, *signature.kw_defaults], strict=True
    ):
        name, annotation = argument.arg, argument.annotation
        if name in ("self", "cls") or (annotation and _INJECTED.search(ast.unparse(annotation))):
            continue
        told = re.search(rf"(?m)^\s*(?::param (?:\S+ )?)?{name}(?: \(.*?\))?: +(.+)", docstring)
        properties[name] = _schema(annotation, classes) | ({"description": told[1]} if told else {})
        required += [] if default else [name]
    parameters = _object(properties, required) | {"additionalProperties": bool(signature.kwarg)}
    entry = {"name": function.name, "description": _SECTION.split(docstring)[0].strip()}
    for mark in _marks(function):
        if isinstance(mark, ast.Call):
            given = {"name": mark.args[0]} if mark.args else {}
            given |= {str(k.arg).removesuffix("_override"): k.value for k in mark.keywords}
            for key in entry.keys() & given.keys():
                if isinstance(node := given[key], ast.Constant) and isinstance(node.value, str):
                    entry[key] = node.value
    return {**entry, "parameters": parameters}


def _object(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _schema(node: ast.expr | None, classes: dict[str, ast.ClassDef]) -> dict[str, Any]:
    """A type that is not known accepts any value."""
    if node is None:
        return {}
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            return _schema(ast.parse(node.value, mode="eval").body, classes)
        except (SyntaxError, ValueError):
            return {}
    if isinstance(node, ast.BinOp):
        return {"anyOf": [_schema(node.left, classes), _schema(node.right, classes)]}
    name, inner = _name(node), []
    if isinstance(node, ast.Subscript):
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if name == "Literal":
        return _one_of(inner)
    if name in _LISTS:
        alike = len(inner) == 1 or (len(inner) == 2 and _name(inner[1]) == "")  # tuple[int, ...]
        return {"type": "array", "items": _schema(inner[0], classes) if alike else {}}
    if name in ("Optional", "Union") and inner:
        options = [_schema(option, classes) for option in inner]
        return {"anyOf": options + [_PLAIN["None"]] * (name == "Optional")}
    if name == "Annotated" and inner:
        return _schema(inner[0], classes)
    if name in classes:
        return _record(classes[name], {key: c for key, c in classes.items() if key != name})
    return _PLAIN.get(name, {})


def _one_of(nodes: list[ast.expr]) -> dict[str, Any]:
    values = [node.value for node in nodes if isinstance(node, ast.Constant)]
    plain = values and len(values) == len(nodes) and all(isinstance(v, str | int) for v in values)
    return {"enum": values} if plain else {}


def _record(definition: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> dict[str, Any]:
    """An enum, or a dataclass, TypedDict or model with annotated fields."""
    if any(_name(base).endswith("Enum") for base in definition.bases):
        return _one_of([line.value for line in definition.body if isinstance(line, ast.Assign)])
    fields = {_name(f.target): f for f in definition.body if isinstance(f, ast.AnnAssign)}
    properties = {name: _schema(line.annotation, classes) for name, line in fields.items()}
    return _object(properties, [name for name, line in fields.items() if line.value is None])
