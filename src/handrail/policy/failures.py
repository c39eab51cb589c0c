"""Results that report a failure without the transport saying so."""

import re
from typing import Any

import msgspec

_OPENING = re.compile(
    r"\s*(?:<tool_use_error>|Traceback \(most recent call last\)|An error occurred\b"
    r"|(?i:error|failed|failure|fatal|exception)(?:\s*[:!]|\s+-\s|\s*$)"
    r"|(?i:error) (?:\d{3}\b|[a-z]+ing\b|while\b|in\b|from\b|occurred\b)"
    r"|(?i:failed to|permission denied|access denied)\b"
    r"|[\w.]*[a-z](?:Error|Exception)(?::|\())"
)
_FAILED_STATUSES = ("error", "failed", "failure", "denied", "forbidden", "unauthorized")


def parsed(result: Any) -> Any:
    """A result that is JSON text, as the value that it spells."""
    if type(result) is str and result.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(result)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return result


def looks_failed(result: Any) -> bool:
    value = parsed(result)
    if type(value) is str:
        return bool(_OPENING.match(value, 0, 500))
    if type(value) is not dict:
        return False
    if any(value.get(key) for key in ("error", "errors", "isError", "is_error")):
        return True
    if value.get("success") is False or value.get("ok") is False:
        return True
    status = value.get("status")
    return type(status) is str and status.casefold() in _FAILED_STATUSES
