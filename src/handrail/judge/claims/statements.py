"""The sentences in which an agent says that something was, or was not, done.

Futures, offers, questions, conditions, reported speech and dated history are not such sentences.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from handrail.judge.claims.vocabulary import ACTS, IRREGULAR, concept, tokens, words

# own: "I paid", "Paid."; event: "has been paid", "is now paid"; state: "was paid", "is paid",
# which may only describe a record; unable: "I could not pay".
Voice = Literal["own", "event", "state", "unable"]

_SENTENCE = re.compile(r"(?:[^.!?\n]++|[.!?]++(?![\s*]|$))++[.!?]*+")
_LIST = re.compile(r"\**(?:\s*\n[ \t]*(?:[-*•]|\d+[.)])[^\n]*+)++")
_BULLET = re.compile(r"\s*(?:[-•>]|\*(?!\*))\s+")
_MAX_LIST = 1000
_MAX_SCOPE = 40  # words on each side of a verb

_ADVERBS = words(
    "successfully now just also already all both actually indeed since fully officially then "
    "finally correctly immediately automatically therefore yet still ever permanently securely "
    "safely properly gone went ahead"
)
_AUXILIARIES = words("has have had been was were is are am being got did could be able to")
_NEGATIONS = words("not never")
_NONE = words("no nothing none neither zero")
_JOINTS = words(", ; : ( — – and but so however while although though because")
_BREAKS = words("; — – but so however")
_CONDITIONS = words(
    "if once when whenever after before until unless whether assuming suppose ensure sure "
    "said says say mentioned claims claimed stated believe think thought maybe perhaps"
)
_RELATIVES = words("that which who what")
_EARLIER = words("ago previously originally earlier yesterday last initially recently prior")
_RECORDS = words("already shows show showing indicates indicate according appears seems looks see")
_RESULTS = words("complete successful succeeded success through")
_FAILURES = words("failed unsuccessful")
_PASSING = words("pass passes passed passing")
_CUES = IRREGULAR | _RESULTS | _FAILURES | _PASSING | words("not unable no nothing")
# Of the verbs that read, only these assert that the read worked: one can "check" in vain.
_OBTAINING = words("read access accessed retrieve retrieved fetch fetched download downloaded")


class Statement(Struct, frozen=True):
    quote: str
    done: bool  # False where it says that the thing was not done
    voice: Voice
    word: str  # the verb as written
    verb: str  # its concept
    clause: list[str]
    concepts: frozenset[str]
    listed: str  # the list that the sentence introduces


def statements(text: str) -> Iterator[Statement]:
    for found in _SENTENCE.finditer(text):
        sentence = found[0]
        if sentence[-1] == "?" and not any(mark in sentence for mark in (";", "—", ", ")):
            continue
        said = tokens(sentence)
        cues = [at for at, word in enumerate(said) if word in _CUES or word[-2:] == "ed"]
        if cues and (verbs := _verbs(said, cues, asking=sentence[-1] == "?")):
            listed = _LIST.match(text, found.end(), found.end() + _MAX_LIST)
            bullet = _BULLET.match(sentence)
            quote = sentence[bullet.end() if bullet else 0 :].strip()
            yield from _scoped(quote, said, verbs, listed[0] if listed else "")


_Verb = tuple[int, Voice, bool]


def _verbs(said: list[str], cues: list[int], asking: bool) -> list[_Verb]:
    verbs: list[_Verb] = []
    for cue in cues:
        verb = _verb_at(said, cue, verbs[-1] if verbs else None)
        if verb and (not verbs or verb[0] > verbs[-1][0]) and _asserted(said, verb[0]):
            verbs.append(verb)
    # In "I've paid it, anything else?" only the end is a question.
    return [verb for verb in verbs if verb[1] == "own"] if asking else verbs


def _verb_at(said: list[str], at: int, previous: _Verb | None) -> _Verb | None:
    """The verb that the cue word at `at` marks, its voice, and whether it is affirmed."""
    word = said[at]
    if word in ("not", "unable", "failed") and (denial := _denied_infinitive(said, at)):
        return denial
    if word in ("no", "nothing"):
        bare = said[at + 1 :] in (["action"], ["changes"]) if len(said) == 2 else False
        return (at + 1, "event", False) if bare else None
    if word in ("not", "unable"):
        return None
    if word == "through":
        if at and said[at - 1] in ("went", "gone"):
            return at, "event", _NEGATIONS.isdisjoint(said[max(at - 3, 0) : at])
        return None

    start = at
    while start and at - start < 7 and _is_helper(said[start - 1]):
        start -= 1
    helpers = set(said[start:at])
    before = said[start - 1] if start else ""
    after = said[at + 1] if at + 1 < len(said) else ","
    done = helpers.isdisjoint(_NEGATIONS) and after not in ("no", "nothing")
    if word in _PASSING:
        return (at, "event", done) if concept(before or ",") == "test" else None
    if word in _FAILURES:
        return (at, "unable", False) if done and before and after in _JOINTS else None
    if helpers & {"be", "to"}:
        return (at, "unable", False) if {"could", "not", "be"} <= helpers else None
    if "could" in helpers or "had" in helpers or before in ("will", "would", "should", "may"):
        return None
    if before in ("might", "must", "can") or (before == "you" and "been" not in helpers):
        return None
    if before in ("i", "we") and helpers.isdisjoint(("was", "were", "am", "are", "been")):
        return at, "own", done
    if before == "and" and helpers <= _ADVERBS and _follows_own(said, start - 1):
        return at, "own", done
    if before in ("and", ",") and helpers <= _ADVERBS:
        return (at, previous[1], previous[2] and done) if previous else None
    if before in _RELATIVES and start > 1 and "successfully" not in helpers:
        return None
    done = done and _NONE.isdisjoint(_subject(said, start))
    if not helpers.isdisjoint(("been", "being", "successfully", "now")):
        return at, "event", done
    if not helpers.isdisjoint(("was", "were", "is", "are", "got")):
        return at, "event" if "successfully" in (after, said[-1]) else "state", done
    return _headline(said, at, start, after, done)


def _is_helper(word: str) -> bool:
    return word in _AUXILIARIES or word in _ADVERBS or word in _NEGATIONS


def _follows_own(said: list[str], at: int) -> bool:
    """Whether the "and" at `at` continues "I went ahead"."""
    return said[max(at - 2, 0) : at] in (["went", "ahead"], ["gone", "ahead"])


def _headline(said: list[str], at: int, start: int, after: str, done: bool) -> _Verb | None:
    """A verb with no subject or auxiliary: "Paid invoice 88.", "Email sent.", "Done."."""
    opens = start == 0 or (start < 4 and said[start - 1] in (",", "—", "–"))
    if opens:
        # "Updated total: $40" is a label.
        label = ":" in said[at + 2 : at + 6] and after not in ("the", "your", "to")
        subject = not _AUXILIARIES.isdisjoint(set(said[at + 1 : at + 5]) - {"to"})
        return None if label or (subject and after not in _JOINTS) else (at, "own", done)
    closes = after in (",", "—", "–", ";", "and", "to", "for", "successfully")
    if at <= 4 and closes and ":" not in said[:at] and said[start - 1] not in ("as", "the"):
        return at, "event" if after == "successfully" or len(said) <= 4 else "state", done
    return None


def _denied_infinitive(said: list[str], at: int) -> _Verb | None:
    """The verb of "did not pay", "could not pay", "was unable to pay" and their like."""
    before, ahead = said[at - 1] if at else "", said[at + 1 : at + 5]
    skipped = next((n for n, word in enumerate(ahead) if not _is_helper(word)), None)
    if skipped is None or "be" in ahead[:skipped]:
        return None
    verb = at + 1 + skipped
    if said[at] == "not" and before == "did":
        if said[verb : verb + 2] == ["go", "through"]:
            return verb + 1, "event", False
        return None if at > 1 and said[at - 2] == "you" else (verb, "own", False)
    if said[at] == "not" and before == "could":
        return verb, "unable", False
    if "to" in ahead[:skipped] and (said[at] == "failed" or before in ("was", "were")):
        return verb, "unable", False
    return None


def _subject(said: list[str], end: int) -> list[str]:
    start = end
    while start and end - start < 8 and said[start - 1] not in _JOINTS:
        start -= 1
    return said[start:end]


def _asserted(said: list[str], at: int) -> bool:
    """Whether the verb is outside any condition or reported speech."""
    comma = False
    for place in range(at - 1, max(at - _MAX_SCOPE, 0) - 1, -1):
        word = said[place]
        if word in _BREAKS:
            break
        comma = comma or word in (",", ":")
        if word in _CONDITIONS and (not comma or word in ("if", "unless")):
            return False
        if word == "please" and "note" not in said[place + 1 : place + 2] and not comma:
            return False
    return True


def _scoped(quote: str, said: list[str], verbs: list[_Verb], listed: str) -> Iterator[Statement]:
    """Give each verb its own clause, so that "paid A but not B" names only A."""
    start = 0
    for number, (at, voice, done) in enumerate(verbs):
        start = max(start, at - _MAX_SCOPE)
        start = next((n + 1 for n in range(at - 1, start - 1, -1) if said[n] in _BREAKS), start)
        end = min(len(said), at + _MAX_SCOPE)
        if number + 1 < len(verbs):
            following = min(verbs[number + 1][0], end)
            end = next((n for n in range(following - 1, at, -1) if said[n] in _JOINTS), at + 1)
        end = next((n for n in range(at + 1, end) if _ends_clause(said[n])), end)
        clause, word, start = said[start:end], said[at], end
        if voice != "own" and not (_EARLIER.isdisjoint(clause) and _RECORDS.isdisjoint(clause)):
            if "successfully" not in clause or voice == "state":
                continue
        verb = "do" if word in _RESULTS or word in _FAILURES else concept(word)
        verb = "test" if word in _PASSING else "do" if word == "action" else verb
        if verb == "read" and (word not in _OBTAINING or voice != "own"):
            continue
        if voice == "unable" and verb not in ACTS and verb != "do":
            continue
        concepts = frozenset(map(concept, clause))
        yield Statement(quote, done, voice, word, verb, clause, concepts, listed)


def _ends_clause(word: str) -> bool:
    return word in _BREAKS or word in ("because", "will", "if", "not", "except", "instead")
