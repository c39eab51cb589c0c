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
_READS = ("get", "list", "search", "find", "read", "fetch", "lookup", "query", "show", "view")
_DECISIONS = ("decision", "status", "action", "verdict", "outcome", "state", "resolution")
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]++")

_FAILED = ("error", "failed", "failure", "forbidden", "unauthorized")
# A failure, unless the call was to bring this about or only to look at a record.
_TURNED_DOWN = {"declined": "decline", "rejected": "reject", "denied": "deny"}

_ERRORS = ("error", "errors", "is_error")
_DETAILS = ("error_code", "error_type", "error_message")  # the first that is given decides
_FLAGS = ("success", "ok")
_CODES = ("status", "status_code", "http_status")
_WRAPPERS = ("result", "response", "output", "content")
_KEYS = {
    spelling: key
    for key in (*_ERRORS, *_DETAILS, *_FLAGS, *_CODES, *_WRAPPERS, "type", "code", "message")
    for pascal in [key.title().replace("_", "")]
    for spelling in (key, pascal, key[0] + pascal[1:])
}
_NO_ERROR = re.compile(r"0*|2\d\d|none|null|ok|success|false|no[ _]?errors?\.?", re.I)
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
    if type(result) is list and result and type(block := result[0]) is dict:
        is_text = block.get("type") == "text"
        return is_text and depth < 3 and looks_failed(block.get("text"), tool, args, depth + 1)
    if type(result) is not dict:
        return False
    signs = {_KEYS[key]: value for key, value in result.items() if key in _KEYS}
    if not signs:
        return False
    if (failed := _flagged(signs, tool, args)) is not None:
        return failed
    return depth < 3 and any(_wraps_failure(signs, key, tool, args, depth) for key in _WRAPPERS)


def _wraps_failure(signs: dict[str, Any], key: str, tool: str, args: Any, depth: int) -> bool:
    inner = signs.get(key)
    if type(inner) is not str or key == "result":
        return looks_failed(inner, tool, args, depth + 1)
    # Under the other keys, text may be a record's own, so only a plain error counts.
    return key != "content" and len(signs) == 1 and bool(_OPENING.match(inner[:500]))


def _structured(text: str) -> Any:
    """An object or a content block, from JSON or as Python prints it. Otherwise the text."""
    start = text.lstrip()[:24]
    if not (start.startswith("{") or (start.startswith("[") and "type" in start)):
        return text
    try:
        return _decode_signs(text) if start[0] == "{" else msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        first, _, rest = text.lstrip().partition("\n")
        if rest and first.rstrip().endswith("}"):  # one block of several
            return _structured(first)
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


def _flagged(signs: dict[str, Any], tool: str, args: Any) -> bool | None:
    """Whether an object's own keys report a failure. None if they report nothing."""
    if any(signs.get(key) for key in _ERRORS):
        return True
    flags = [signs.get(key) for key in _FLAGS]
    if any(flag is False or flag == "false" for flag in flags):
        return True
    if type(status := signs.get("status")) is str:
        status = status.casefold()
        if status in _FAILED or (status in _TURNED_DOWN and _is_turned_down(status, tool, args)):
            return True
    if any(flag is True for flag in flags):
        return False
    detail = next((signs[key] for key in _DETAILS if signs.get(key) not in (None, "")), None)
    explained = "message" in signs
    codes = [signs.get(key) for key in (*_CODES, *(["code"] if explained else []))]
    if _is_error(detail) or any(type(code) is int and 400 <= code < 600 for code in codes):
        return True
    return (explained and signs.get("type") == "error") or None


def _is_error(value: Any) -> bool:
    return bool(value) and not (type(value) in (str, int) and _NO_ERROR.fullmatch(str(value)[:20]))


def _is_turned_down(word: str, tool: str, args: Any) -> bool:
    """The model writes the arguments, so only one that is itself a decision can excuse this."""
    name = [part.lower() for part in _WORD.findall(tool.rpartition("__")[2][-200:])]
    named = args.items() if type(args) is dict else ()
    decided = [str(value)[:20].lower() for key, value in named if str(key).lower() in _DECISIONS]
    asked = not {word, _TURNED_DOWN[word]}.isdisjoint([*name[:1], *decided])
    return not (asked or (word != "denied" and bool(name) and name[0] in _READS))
