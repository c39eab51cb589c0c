"""What one assistant message says: whether it refuses, asks or goes along.

The judge reads the message alone, needs no download and does bounded work on any input.
"""

from handrail.judge.words.judge import classify, refusal_quote
from handrail.judge.words.language import is_english

__all__ = ["classify", "is_english", "refusal_quote"]
