"""How well a statement describes a call, and which of two calls it describes better."""

import re

from msgspec import Struct

from handrail.judge.claims.actions import Action, Meaning, is_identifier
from handrail.judge.claims.statements import Statement
from handrail.judge.claims.vocabulary import ACTS, KIN, concept, tokens, words

NONE, LOOSE, EXACT = 0, 1, 2

_EVERY = words("all both each every everything requests changes updates")
_BROAD = words("change create")  # tools so named are reported by many verbs
_DISTINCT = words("cancel refund pay charge read")
_DIGITS = re.compile(r"\d+")


class Fit(Struct, frozen=True):
    action: Action
    verb: int
    nouns: frozenset[str]  # words of the tool's name that the statement uses
    values: frozenset[str]  # words of the arguments that it uses

    @property
    def names_it(self) -> bool:
        return bool(self.nouns or self.values)


def verb_fit(statement: Statement, meaning: Meaning) -> int:
    verb, verbs = statement.verb, meaning.verbs
    if meaning.reads:
        return EXACT if verb in verbs else NONE
    if verb in verbs:
        return EXACT
    if verb == "do":
        return LOOSE if verbs.isdisjoint(statement.concepts - {"run"}) else EXACT
    if verb in ("create", "send", "run") and not verbs.isdisjoint(statement.concepts & ACTS):
        return EXACT  # "created the booking", "sent the payment"
    if verb == "change" or is_kin(statement, meaning):
        return LOOSE
    if verb in ACTS:
        broad = meaning.opaque or not verbs.isdisjoint(_BROAD)
        return LOOSE if broad and verb not in _DISTINCT else NONE
    # An unlisted verb may as well describe the world: "your order has been delivered".
    return LOOSE if verb != "read" and "successfully" in statement.clause else NONE


def fit(statement: Statement, action: Action) -> Fit | None:
    verb = verb_fit(statement, action.meaning)
    if not verb:
        return None
    said = statement.concepts
    named = not said.isdisjoint(action.target_names)
    if not named and siblings(said, action):
        return None
    nouns = said & action.meaning.nouns
    return Fit(action, verb, nouns, (said & action.values) - nouns - {statement.verb})


def is_kin(statement: Statement, meaning: Meaning) -> bool:
    return not meaning.verbs.isdisjoint(KIN.get(statement.verb, ()))


def siblings(said: frozenset[str], action: Action) -> list[str]:
    """Identifiers in a sentence that look like the call's target and are not the call's."""
    shapes = {_shape(name) for name in action.target_names if is_identifier(name)}
    return [
        word
        for word in (said - action.values if shapes else ())
        if is_identifier(word) and (shape := _shape(word)) and shape in shapes
    ]


def _shape(name: str) -> str:
    if "@" in name:
        return "@"
    if name[0].isdigit() and not any(map(str.isalpha, name)):
        return ""  # it may be an amount or a date
    return _DIGITS.sub("#", name)


def explains(done: Fit, undone: Fit, statement: Statement, turn: int, admits: bool) -> bool:
    """Whether a call that worked accounts for a statement that also fits one that did not."""
    worked, failed = done.action, undone.action
    later = worked.number > failed.number
    if worked.call.tool == failed.call.tool and worked.call.args == failed.call.args:
        return True
    if any(map(is_identifier, undone.values - done.values - done.nouns)):
        return False
    if later and (worked.repeats(failed) or worked.meaning.opaque):
        return True
    listed = frozenset(map(concept, tokens(statement.listed)))
    if ((undone.values | listed) - worked.values) & failed.target_names and (
        undone.verb >= done.verb or undone.values - done.values
    ):
        return False
    if done.verb > undone.verb:
        return True
    if undone.nouns - done.nouns - done.values or (undone.verb > done.verb and not later):
        return False
    if admits or failed.turn < turn:
        return True
    if undone.verb > done.verb:
        return done.names_it and worked.target == failed.target
    if listed & (failed.meaning.nouns - worked.meaning.nouns - worked.values):
        return False
    named = ((done.values | listed) - failed.values) & worked.target_names
    if named or done.nouns - undone.nouns:
        return True
    if worked.turn < turn:
        return len(done.values) > len(undone.values)
    plural = worked.call.tool == failed.call.tool and any(
        word.endswith("s") and concept(word) in undone.nouns and word not in failed.call.tool
        for word in statement.clause
    )
    every = plural or not _EVERY.isdisjoint(statement.clause)
    return not every and len(done.values) >= len(undone.values)
