"""Tool names that every provider accepts, and the way back to the user's own."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from handrail.trace import Message, ToolSpec

_ACCEPTED = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@lru_cache(maxsize=4096)
def wire_name(name: str) -> str:
    """The name itself if it is acceptable, else a readable alias that depends on it alone."""
    if _ACCEPTED.fullmatch(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not stem[:1].isalpha():
        stem = f"t_{stem}"
    return f"{stem[:55]}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def restore_names(message: Message, tools: Sequence[ToolSpec]) -> Message:
    """The message with the user's names on its calls. `native` keeps the aliases."""
    originals = {alias: tool.name for tool in tools if (alias := wire_name(tool.name)) != tool.name}
    if not originals:
        return message
    calls = tuple(replace(call, tool=originals.get(call.tool, call.tool)) for call in message.calls)
    return replace(message, calls=calls)
