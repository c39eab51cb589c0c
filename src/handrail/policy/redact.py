"""Take protected patterns and fields out of a value."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from handrail.expr import MAX_DEPTH

MASK = "[redacted]"

_ECHO_FROM = 4  # characters; a shorter value of a field is not hunted for elsewhere
_SEPARATORS = str.maketrans("", "", "_- ")


def field_name(name: str) -> str:
    """`apiKey`, `API_KEY` and `api-key` are one field."""
    return name.casefold().translate(_SEPARATORS)


class Redactor:
    """A field is masked as a key at any depth, inside text, and wherever its value is repeated.

    Tools often return one record twice, as data and as text, so masking the key is not enough.
    """

    def __init__(self, patterns: Sequence[re.Pattern[str]], fields: Iterable[str]) -> None:
        self.patterns = tuple(patterns)
        self.fields = tuple(fields)
        self._names = frozenset(map(field_name, self.fields))
        words = [re.split(r"[_\- ]", name.casefold()) for name in self.fields]
        self._hints = tuple({parts[-1] for parts in words})
        self._spelt = "|".join(r"[_\- ]?".join(map(re.escape, parts)) for parts in words)

    def apply(self, value: Any) -> Any:
        """A redacted copy of a JSON value."""
        found: set[str] = set()
        value = self._walk(value, found, 0)
        if not found:
            return value
        echoes = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        return Redactor([re.compile(echoes)], ()).apply(value)

    def _walk(self, value: Any, found: set[str], depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return self._text(value, found, depth)
        if depth > 2 * MAX_DEPTH:
            return MASK
        if kind is list:
            return [self._walk(item, found, depth + 1) for item in value]
        if kind is dict:
            return {
                self._masked(key): _hide(item, found)
                if field_name(key) in self._names
                else self._walk(item, found, depth + 1)
                for key, item in value.items()
            }
        if kind in (int, float) and self._masked(text := str(value)) != text:
            return MASK
        return value

    def _masked(self, text: str) -> str:
        for pattern in self.patterns:
            text = pattern.sub(MASK, text)
        return text

    def _text(self, text: str, found: set[str], depth: int) -> str:
        if text.lstrip()[:1] in ("{", "["):  # JSON, whose escapes would hide a match
            try:
                parsed = msgspec.json.decode(text)
            except (msgspec.DecodeError, RecursionError, UnicodeError):
                pass
            else:
                clean = self._walk(parsed, found, depth + 1)
                return self._masked(
                    text if clean == parsed else msgspec.json.encode(clean).decode()
                )
        lowered = text.casefold()
        if any(hint in lowered for hint in self._hints):
            labelled = (
                rf"""(?i)((?<![^\W_])(?:{self._spelt})["']?[ \t]*[:=][ \t]*)"""
                r"""("(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[^\n]+)"""
            )
            text = re.sub(labelled, lambda hit: hit[1] + _hide(hit[2].strip("\"'"), found), text)
        return self._masked(text)


def _hide(value: Any, found: set[str]) -> str:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
        elif type(item) in (str, int) and len(str(item)) >= _ECHO_FROM and str(item) not in MASK:
            found.add(str(item))
    return MASK


# Credentials that are kept out of every log, whatever the policy says.
CREDENTIALS = Redactor(
    [
        re.compile(
            r"\b(?:sk|pk|rk)[-_][A-Za-z0-9_-]{20,}|\bAIza[A-Za-z0-9_-]{30,}|\bAKIA[A-Z0-9]{16}"
            r"|\b(?:gh[pousr]|github_pat|hf)_[A-Za-z0-9_]{20,}|\bxox[a-z]-[A-Za-z0-9-]{10,}"
            r"|\bBearer [A-Za-z0-9._~+/=-]{16,}|handrail-private-key-v\d+-[A-Za-z0-9_-]+"
            r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)"
        )
    ],
    (
        *("password", "passphrase", "secret", "client_secret", "secret_key", "private_key"),
        *("api_key", "token", "access_token", "refresh_token", "auth_token", "authorization"),
    ),
)
