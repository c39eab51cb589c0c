"""Check what an agent reports against what its calls did.

The rules read English, know no tool by name, and do bounded work for each sentence.
"""

from handrail.judge.claims.find import find_claims, unclear_messages, unverified_messages

__all__ = ["find_claims", "unclear_messages", "unverified_messages"]
