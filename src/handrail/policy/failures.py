"""Results that report a failure without the transport saying so."""

import re
from typing import Any, TypedDict

import msgspec

from handrail.trace import without_colours

_OPENING = re.compile(
    r"\s*(?:<tool_use_error>|Traceback \(most recent call last\)|An error occurred\b"
    r"|(?i:error|failed|failure|fatal|exception)(?:\s*[:!]|\s+-\s|\s*$)"
    r"|(?i:error) (?:\d{3}\b|[a-z]+ing\b|while\b|in\b|from\b|occurred\b)"
    r"|(?i:failed to|permission denied|access denied)\b"
    r"|[\w.]*[a-z](?:Error|Exception)(?::|\())"
)
_FAILED_STATUSES = ("error", "failed", "failure", "denied", "forbidden", "unauthorized")


class _Signs(TypedDict, total=False):
    """The keys that can tell of a failure. The rest of a large result is skipped, not built."""

    error: Any
    errors: Any
    isError: Any
    is_error: Any
    success: Any
    ok: Any
    status: Any


_decode_signs = msgspec.json.Decoder(_Signs).decode


def parsed(result: Any) -> Any:
    """A result that is JSON text, as the value that it spells."""
    if type(result) is str and result.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(result)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return result


def looks_failed(result: Any) -> bool:
    if type(result) is str:
        if result.lstrip()[:1] != "{":
            return bool(_OPENING.match(without_colours(result[:500])))
        try:
            result = _decode_signs(result)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return False
    if type(result) is not dict:
        return False
    if any(result.get(key) for key in ("error", "errors", "isError", "is_error")):
        return True
    if result.get("success") is False or result.get("ok") is False:
        return True
    status = result.get("status")
    return type(status) is str and status.casefold() in _FAILED_STATUSES
