"""Where two states differ."""

from collections.abc import Iterator
from typing import Any

from handrail.trace import Change


def changes(before: Any, after: Any, path: str = "") -> Iterator[Change]:
    if before is after:  # states share whatever a call left alone
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from changes(before.get(key), after.get(key), f"{path}.{key}" if path else key)
    elif isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before:
        for index in range(len(before), len(after)):
            yield Change(f"{path}[{index}]", None, after[index])
    elif before != after:
        yield Change(path, before, after)
