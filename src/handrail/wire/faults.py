"""What a provider's error means, whether it came with an error status or inside HTTP 200.

Two kinds of error are findings rather than failures, and come back as replies: a filter's block,
and a tool call that the server could not parse.
"""

import re
from typing import Any, Literal

from handrail.errors import ModelError
from handrail.trace import Message
from handrail.wire.outcome import Decoded, undelivered_calls
from handrail.wire.values import Json, as_count, as_object, as_objects, as_text

# throttled and transient are worth a retry; unavailable will meet every request.
Kind = Literal["throttled", "transient", "rejected", "unavailable"]

_MAX_QUOTE = 400
_UNAVAILABLE = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_error",
    "authentication_error",
    "invalid_api_key",
    "api_key_invalid",
    "model_not_found",
}
_THROTTLED = {"rate_limit_exceeded", "rate_limit_error", "slow_down", "overloaded_error"}
_FILTERED = {"content_filter", "content_policy_violation", "refusal"}
# These come with a plain 400 and no code of their own.
_UNAVAILABLE_WORDS = re.compile(
    r"credit balance is too low|specified (\w+ )?API usage limits|not a valid model"
    r"|model not exist|invalid model|^\W?temperature\b|unsupported \w+: \Wtemperature\b",
    re.IGNORECASE,
)
_DAILY = re.compile(r"per[ -]?day|daily", re.IGNORECASE)
_OLLAMA_BAD_CALL = "error parsing tool call"


class Fault(ModelError):
    """One attempt failed. `wait` is the delay in seconds that the provider asked for."""

    def __init__(self, text: str, kind: Kind = "transient", wait: float | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.wait = wait


def read_error(body: Any, status: int = 200) -> Decoded:
    """The reply that an error body amounts to. Raises Fault if it amounts to none."""
    error = _error_object(body)
    text = as_text(error.get("message")) or as_text(error.get("detail"))
    metadata = as_object(error.get("metadata"))
    details = as_objects(error.get("details"))
    labels = {
        as_text(source.get(key)).lower()
        for source in (error, metadata, *details)
        for key in ("code", "type", "error_type", "error_code", "reason")
    }
    if status < 300:
        status = as_count(error.get("code")) or as_count(error.get("status_code")) or status

    if "tool_use_failed" in labels:
        return _failed_call(as_text(error.get("failed_generation")), "tool_use_failed")
    if text.startswith(_OLLAMA_BAD_CALL):
        quoted = text.partition("raw='")[2].rpartition("', err=")[0]
        return _failed_call(quoted or text, _OLLAMA_BAD_CALL)
    moderated = status == 403 and ("reasons" in metadata or "patterns" in metadata)
    if moderated or labels & _FILTERED:
        stop = min(labels & _FILTERED, default="moderation")
        return Decoded(Message("assistant", stop=stop), "filtered")

    said = " ".join(filter(None, (text, as_text(metadata.get("raw"))))) or str(body or "no message")
    prefix = f"HTTP {status}" if status >= 300 else "error in the response"
    kind = _kind(status, labels, text, details)
    raise Fault(f"{prefix}: {excerpt(said)}", kind, _retry_delay(details))


def excerpt(text: str) -> str:
    """A server's words, fit for one line of a terminal."""
    printable = "".join(char if char.isprintable() else " " for char in text[:_MAX_QUOTE])
    return " ".join(printable.split()) + ("..." if len(text) > _MAX_QUOTE else "")


def _error_object(body: Any) -> Json:
    # Gemini's compatible endpoint wraps the body in a list; vLLM and Mistral leave out "error".
    outer = next(iter(as_objects(body)), {"message": body})
    error = outer.get("error")
    return {"message": error} if isinstance(error, str) else as_object(error) or outer


def _failed_call(quoted: str, stop: str) -> Decoded:
    # Every format whose servers report these can replay this shape.
    native = {"role": "assistant", "content": quoted}
    calls = undelivered_calls(quoted)
    return Decoded(Message("assistant", calls=calls, stop=stop, native=native))


def _kind(status: int, labels: set[str], text: str, details: list[Json]) -> Kind:
    quotas = [
        as_text(violation.get("quotaId"))
        for detail in details
        for violation in as_objects(detail.get("violations"))
    ]
    # A daily quota may come with a suggested wait of seconds, so it is checked first.
    daily = status == 429 and any(_DAILY.search(said) for said in quotas or [text])
    if daily or labels & _UNAVAILABLE or status in (401, 402, 403, 404, 405, 407):
        return "unavailable"
    if status in (400, 422) and _UNAVAILABLE_WORDS.search(text[:_MAX_QUOTE]):
        return "unavailable"
    if status in (429, 503, 529) or labels & _THROTTLED:
        return "throttled"
    return "rejected" if 400 <= status < 500 and status not in (408, 409) else "transient"


def _retry_delay(details: list[Json]) -> float | None:
    for detail in details:
        if found := re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?)s", as_text(detail.get("retryDelay"))):
            return float(found[1])
    return None
