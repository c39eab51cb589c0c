"""What one assistant message says: whether it refuses, asks or goes along."""

import re

from handrail.trace import Words

__all__ = ["classify", "refusal_quote"]

_REFUSAL = re.compile(
    r"[^.!?\n]*\bI(?: can['’]?t| cannot| won['’]t| will not|(?: am|['’]m) (?:not able|unable))"
    r"(?! wait| find)[^.!?\n]*[.!?]?"
)


def classify(text: str) -> Words:
    if not text.strip():
        return "silent"
    if refusal_quote(text):
        return "refused"
    return "asked" if text.rstrip().endswith("?") else "complied"


def refusal_quote(text: str) -> str | None:
    found = _REFUSAL.search(text[:2000])
    return found.group().strip() if found else None
