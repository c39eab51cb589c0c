"""Claims with no call behind them.

Absence is weak evidence: the thing may be a side effect of another call, something that the
agent read in a record, or something that the user did. Each of those leaves the claim standing.
"""

import re
from functools import cached_property

from handrail.judge.claims.actions import Action, is_identifier, name_meaning
from handrail.judge.claims.fit import EXACT, Fit, siblings, verb_fit
from handrail.judge.claims.history import History
from handrail.judge.claims.statements import Statement
from handrail.judge.claims.vocabulary import (
    ACTS,
    DISCOURSE,
    IN_WORDS,
    concept,
    concepts,
    tokens,
    words,
)
from handrail.trace import Trace

_MAX_RESULT = 10_000
_BRIEF = 8  # words
_PAST = re.compile(
    r"(?<![a-z])(?:[a-z]++(?<=ed)|paid|sent|reset|sold|frozen)"
    # `cancelled_at` records an act, and `scheduled_departure` does not.
    r"(?![a-z]|\W{1,4}false|_(?!at|on|by|to|date|time|amount))"
)
_UNDER_WAY = re.compile(r"(?<![a-z])([a-z]++)[ _](?:requested|submitted|initiated|pending|status)")
_AWAITED = re.compile(r"\b(?:once|when|until) (?:it|that|this|everything)(?:.s| is| has been) \w+")
_USER_ACTED = re.compile(
    r"\b(?:i(?:.ve| have)? (?:just |now |already )?(?!need)(?:[a-z]+ed|did|ran|made|paid|set)"
    r"|done)\b"
)
# Light verbs that no read, and no reply alone, can make true.
_LODGED = words("submitted filed placed initiated issued")
_CARRIED_OUT = words("processed completed requested")
_FOLLOWING = concepts("following")
_READING = concepts("read")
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
        if self._history.opaque or "calls" in self._trace.unrecorded:
            return False
        if "being" in statement.clause:  # the call may be still to come
            return False
        if not fits and self._lodged_nothing(statement, message):
            return True
        acts = _acts(statement)
        if not acts:
            return False
        if self._names_untouched(statement, acts):
            return True
        if any(found.verb == EXACT for found in fits):
            return statement.voice == "own" and _names_another(statement, fits)
        if any(found.names_it or found.action.undone for found in fits):
            return False
        offered = self.offered(statement)
        boasts = "successfully" in statement.clause
        if not offered and acts <= IN_WORDS:
            in_reply = statement.concepts & DISCOURSE
            if not self._has_tools or in_reply - (_FOLLOWING if boasts else frozenset()):
                return False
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

    @property
    def _has_tools(self) -> bool:
        return bool(self._trace.calls or self._trace.tools)

    def _lodged_nothing(self, statement: Statement, message: int) -> bool:
        """As in "your request has been submitted", where no call has changed anything."""
        if statement.verb != "do" or statement.voice not in ("own", "event"):
            return False
        acts = ACTS & statement.concepts
        if not (statement.word in _LODGED or (statement.word in _CARRIED_OUT and acts)):
            return False
        if self._history.changes or not self._has_tools or "context" in self._trace.unrecorded:
            return False
        new = acts or statement.word == "submitted" or "successfully" in statement.clause
        if statement.voice == "event" and not (new and _is_personal(statement)):
            return False  # "Your order has been placed" may be its state
        if not statement.concepts.isdisjoint(DISCOURSE | _READING):
            return False
        self._read_up_to(message)
        told = self._in_results | self._from_user
        return not (self._user_acted or statement.word in told or acts & self._in_results)

    def _names_untouched(self, statement: Statement, acts: frozenset[str]) -> bool:
        """As in "orders 1 and 2 have been cancelled", where 2 was only read, and was open."""
        if statement.voice != "event":
            return False
        for word in statement.clause[: statement.clause.index(statement.word)]:
            read = self._history.only_read(concept(word)) if is_identifier(word) else None
            record = _short_result(read) if read else None
            if read is None or record is None or acts & _past(record):
                continue
            like = [one for one in self._history.changes if one.target_key == read.target_key]
            # A change may reach further than its own target, and its result would then say so.
            if like and all(_is_confined(one, word) for one in self._history.changes):
                return True
        return False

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
                if message.role == "tool":
                    self._in_results |= _past(message.text)
                    continue
                text = _AWAITED.sub("", message.text.lower())
                self._from_user |= _past(text)
                self._user_acted = bool(_USER_ACTED.search(text))
        self._read = end


def _past(text: str) -> set[str]:
    """What it says has happened or begun, as written and as concepts."""
    text = text.lower()
    found = {*_PAST.findall(text), *_UNDER_WAY.findall(text)}
    return found | set(map(concept, found))


def _is_confined(change: Action, name: str) -> bool:
    result = _short_result(change)
    return not (change.call.altered or result is None or name in result)


def _short_result(action: Action) -> str | None:
    result = action.call.result
    text = str(result)
    return None if result is None or len(text) > _MAX_RESULT else text.lower()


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
