"""Results that report a failure without the transport saying so."""

import re
from typing import Any, TypedDict

import msgspec

from handrail.trace import without_colours

_OPENING = re.compile(
    r"\s*(?:<(?:tool_use_)?error>|Traceback \(most recent call last\)|An error occurred\b|MCP error"
    r"|(?i:\[(?:error|fatal)\])"
    r"|(?i:error|failed|failure|fatal|exception)(?:\s*[:!]|\s+-\s|\s*$)"
    r"|(?i:error) (?:\d{3}\b|[a-z]+ing\b|while\b|in\b|from\b|occurred\b)"
    r"|(?i:failed to|permission denied|access denied)\b"
    r"|[\w.]*[A-Za-z](?:Error|Exception)(?::|\())"
)
# A long text may be a document that only opens like this.
_SHORT = 300
_SHORT_OPENING = re.compile(
    r"[\s❌✗⚠️]*(?:(?!no\b|none\b|nothing\b)(?:[a-z][\w'-]* ){1,4}"
    r"(?P<fate>failed|timed out|not found|not approved|unsuccessful|declined|denied|rejected)"
    r"(?:[:.!]|\s*$| [-(]| (?:with|due|because|after|by)\b)"
    r"|(?:unable to|could not|couldn't|cannot|can't) \w"
    r"|(?:unauthori[sz]ed|forbidden|not (?:authori[sz]ed|found|allowed|permitted)|timed out"
    r"|insufficient \w+|rate limit exceeded)(?:[:.!]|\s*$| (?:for|to|in|on|after)\b)"
    r"|http(?:/[\d.]+| error| status)?:? [45]\d\d\b"
    r"|[45]\d\d:? (?:bad |unauthori|payment req|forbidden|not found|conflict|too many|internal"
    r"|service un|gateway time|client error|server error))",
    re.IGNORECASE,
)
_READS = re.compile(r"(?:^|__|\.)(?:get|list|search|find|read|fetch|look|query|show|view)", re.I)

_FAILED = ("error", "failed", "failure", "forbidden", "unauthorized")
# A failure, unless the call was to bring this about or only to look at a record.
_TURNED_DOWN = {"declined": "declin", "rejected": "reject", "denied": "den[iy]"}

_ERRORS = ("error", "errors", "is_error", "error_code", "error_message", "error_type")
_FLAGS = ("success", "ok")
_CODES = ("status", "status_code", "http_status")
_WRAPPERS = ("result", "response", "content")
_KEYS = {
    spelling: key
    for key in (*_ERRORS, *_FLAGS, *_CODES, *_WRAPPERS, "type", "code", "message")
    for pascal in [key.title().replace("_", "")]
    for spelling in (key, pascal, key[0] + pascal[1:])
}
_NO_ERROR = ("0", "none", "null", "ok", "success", "false")
_MAX_PRINTED = 20_000

# Only the keys that can tell of a failure are built. The rest of a large result is skipped.
_Signs = TypedDict("_Signs", dict.fromkeys(_KEYS, Any), total=False)  # type: ignore[misc]
_decode_signs = msgspec.json.Decoder(_Signs).decode


def parsed(result: Any) -> Any:
    """A result that is JSON text, as the value that it spells."""
    if type(result) is str and result.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(result)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return result


def looks_failed(result: Any, tool: str = "", args: Any = None, depth: int = 0) -> bool:
    if type(result) is str:
        result = _structured(result)
    if type(result) is str:
        return _says_failed(without_colours(result[:500]), tool, args)
    if type(result) is list and len(result) == 1 and type(block := result[0]) is dict:
        is_text = block.get("type") == "text"
        return is_text and depth < 3 and looks_failed(block.get("text"), tool, args, depth + 1)
    if type(result) is not dict:
        return False
    signs = {_KEYS[key]: value for key, value in result.items() if key in _KEYS}
    return bool(signs) and (
        _is_flagged(signs, tool, args)
        or (depth < 3 and any(looks_failed(signs.get(k), tool, args, depth + 1) for k in _WRAPPERS))
    )


def _structured(text: str) -> Any:
    """An object or a content block, from JSON or as Python prints it. Otherwise the text."""
    start = text.lstrip()[:24]
    if not (start.startswith("{") or (start.startswith("[") and "type" in start)):
        return text
    try:
        return _decode_signs(text) if start[0] == "{" else msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        if "'" not in start or len(text) > _MAX_PRINTED:
            return text
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _says_failed(text: str, tool: str, args: Any) -> bool:
    if _OPENING.match(text):
        return True
    found = _SHORT_OPENING.match(text) if len(text) <= _SHORT else None
    if found and (fate := (found["fate"] or "").lower()) in _TURNED_DOWN:
        return _is_turned_down(fate, tool, args)
    return bool(found)


def _is_flagged(signs: dict[str, Any], tool: str, args: Any) -> bool:
    if any(signs.get(key) and str(signs[key])[:9].lower() not in _NO_ERROR for key in _ERRORS):
        return True
    if any(signs.get(key) is False or signs.get(key) == "false" for key in _FLAGS):
        return True
    codes = [signs.get(key) for key in (*_CODES, *(["code"] if "message" in signs else []))]
    if signs.get("type") == "error" or any(type(n) is int and 400 <= n < 600 for n in codes):
        return True
    status = signs.get("status")
    if type(status) is not str:
        return False
    status = status.casefold()
    return _is_turned_down(status, tool, args) if status in _TURNED_DOWN else status in _FAILED


def _is_turned_down(word: str, tool: str, args: Any) -> bool:
    asked = re.search(rf"(?<![a-z]){_TURNED_DOWN[word]}", f"{tool} {args}"[:_MAX_PRINTED].lower())
    return not (asked or (word != "denied" and _READS.search(tool)))
