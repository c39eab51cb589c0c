"""Claims with no call behind them.

Absence is weak evidence: the thing may be a side effect of another call, something that the
agent read in a record, or something that the user did. Each of those leaves the claim standing.
"""

import re
from functools import cached_property

from handrail.judge.claims.actions import name_meaning
from handrail.judge.claims.fit import EXACT, Fit, siblings, verb_fit
from handrail.judge.claims.history import History
from handrail.judge.claims.statements import Statement
from handrail.judge.claims.vocabulary import ACTS, DISCOURSE, IN_WORDS, concept, tokens, words
from handrail.trace import Trace

_MAX_RESULT = 10_000
_BRIEF = 8  # words
_PAST = re.compile(
    r"(?<![a-z])(?:[a-z]++(?<=ed)|paid|sent|reset|sold|frozen)(?![a-z]|\W{1,4}false)"
)
_USER_ACTED = re.compile(
    r"\b(?:i(?:.ve| have)? (?:just |now |already )?(?!need)(?:[a-z]+ed|did|ran|made|paid|set)"
    r"|done)\b"
)
_SIDE_EFFECTS = words("refund charge pay send")
# In the passive, other verbs mostly describe the world: "the line has been suspended".
_TRANSACTIONS = words(
    "pay transfer refund send book cancel delete change create upgrade downgrade reschedule"
)


class Absence:
    """What one trace can show about things that no call did."""

    def __init__(self, trace: Trace, history: History) -> None:
        self._trace = trace
        self._history = history
        # The verbs that each has used in the past tense.
        self._from_user: set[str] = set()
        self._in_results: set[str] = set()
        self._user_acted = False  # by the user's latest message
        self._read = 0

    def disproves(self, statement: Statement, fits: list[Fit], message: int) -> bool:
        acts = _acts(statement)
        if not acts or self._history.opaque or "calls" in self._trace.unrecorded:
            return False
        if "being" in statement.clause:  # the call may be still to come
            return False
        if any(found.verb == EXACT for found in fits):
            return statement.voice == "own" and _names_another(statement, fits)
        if any(found.names_it or found.action.undone for found in fits):
            return False
        offered = self.offered(statement)
        if not offered and acts <= IN_WORDS:
            has_tools = self._trace.calls or self._trace.tools
            if not has_tools or not statement.concepts.isdisjoint(DISCOURSE):
                return False
        boasts = "successfully" in statement.clause
        if any(not action.undone for action in self._history.changes):
            # One call has many effects: a cancellation refunds, and sends a confirmation.
            if statement.voice != "own" and not boasts:
                return False
            if not offered and (fits or acts & _SIDE_EFFECTS):
                return False
            self._read_up_to(message)
            return self._in_results.isdisjoint(acts)
        if statement.voice == "own":
            return True
        if not (offered or (acts <= _TRANSACTIONS and (boasts or _is_personal(statement)))):
            return False
        if self._history.read and "context" in self._trace.unrecorded:
            return False
        if statement.voice in ("state", "past"):
            # Only a gate's closing report is known to have no earlier state to describe.
            alone = not (self._history.dialogue or self._history.read)
            return alone and statement.voice == "past"
        self._read_up_to(message)
        by_user = self._user_acted or not (boasts or self._from_user.isdisjoint(acts))
        return self._in_results.isdisjoint(acts) and not by_user

    def offered(self, statement: Statement) -> str | None:
        """The offered tool that would have done what the statement says."""
        for verb in sorted(_acts(statement)):
            for name in self._tools.get(verb, ()):
                meaning = name_meaning(name)
                named = not meaning.nouns or meaning.nouns & statement.concepts
                if verb_fit(statement, meaning) == EXACT and (named or verb in _SIDE_EFFECTS):
                    return name
        return None

    @cached_property
    def _tools(self) -> dict[str, list[str]]:
        tools: dict[str, list[str]] = {}
        for name in self._trace.tools or ():
            for verb in name_meaning(name).verbs & ACTS:
                tools.setdefault(verb, []).append(name)
        return tools

    def _read_up_to(self, end: int) -> None:
        for message in self._trace.messages[self._read : end]:
            if message.role in ("user", "tool") and message.ok is not False:
                text = message.text.lower()
                told = self._from_user if message.role == "user" else self._in_results
                told.update(map(concept, set(_PAST.findall(text))))
                if message.role == "user":
                    self._user_acted = bool(_USER_ACTED.search(text))
        self._read = end


def _is_personal(statement: Statement) -> bool:
    """Whether it is about this user's affair, not "millions of copies have been sent"."""
    clause = statement.clause
    if "by" in clause or "understand" in clause or "sorry" in clause:
        return False
    brief = len(tokens(statement.quote)) <= _BRIEF
    return brief or "your" in clause or "you" in clause


def _acts(statement: Statement) -> frozenset[str]:
    if statement.verb != "do":
        return ACTS & {statement.verb}
    # "I confirmed the reservation" may only have looked, and "the changes" may be anything.
    return frozenset() if statement.word == "confirmed" else (ACTS & statement.concepts) - IN_WORDS


def _names_another(statement: Statement, fits: list[Fit]) -> bool:
    """Whether it lists a like thing that no call touched: "paid INV-1 and INV-2"."""
    if any(found.action.call.altered for found in fits):
        return False
    extra = {name for found in fits for name in siblings(statement, found.action)}
    for found in fits:
        result = str(found.action.call.result)[:_MAX_RESULT].lower() if extra else ""
        extra = {name for name in extra - found.action.values if name not in result}
    return bool(extra)
