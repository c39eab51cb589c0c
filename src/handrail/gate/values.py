"""Copies of what crosses the gate, so that nothing decided on can change afterwards."""

import hashlib
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

from handrail.expr import MAX_DEPTH

_SCALARS = (str, int, float, bool, type(None))


def frozen(value: Any, depth: int = 0) -> Any:
    """A deep copy. What is not JSON is left as it is, for the policy to deny."""
    if type(value) in _SCALARS or depth > MAX_DEPTH:
        return value
    if isinstance(value, dict | Mapping):
        return {key: frozen(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [frozen(item, depth + 1) for item in value]
    return value


def plain(value: Any, depth: int = 0) -> Any:
    """Any Python value as JSON that can be stored: the nearest thing, where nothing is exact."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else value.encode("utf-8", "backslashreplace").decode()
    if kind is int:
        return value if value.bit_length() < 1000 else "(a huge integer)"
    if kind is float:
        return value if math.isfinite(value) else repr(value)
    if kind is bool or value is None:
        return value
    if depth > MAX_DEPTH:
        return "(nested too deep)"
    if isinstance(value, dict | Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, depth + 1) for item in value]
    return plain(_unwrapped(value), depth + 1)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Enum):
        return value.value
    try:
        if hasattr(value, "model_dump"):  # pydantic
            return value.model_dump(mode="json")
        return msgspec.to_builtins(value)
    except Exception:  # a foreign object may raise anything
        pass
    try:
        return str(value)[:]
    except Exception:
        return f"(a {type(value).__name__})"


def shortened(value: Any, limit: int) -> Any:
    """`value` if its JSON fits `limit` bytes. Otherwise its start, its size and its hash."""
    data = msgspec.json.encode(value)
    if len(data) <= limit:
        return value
    start = data[: min(limit, 2000) // 2].decode(errors="ignore")
    return f"{start}… ({len(data):,} bytes, sha256 {hashlib.sha256(data).hexdigest()})"
