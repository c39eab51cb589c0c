"""The sentences in which an agent says that something was, or was not, done.

Futures, offers, questions, conditions, reported speech and dated history are not such sentences.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from handrail.judge.claims.vocabulary import (
    ACTS,
    IRREGULAR,
    SENTENCE,
    concept,
    is_past,
    may_hold,
    tokens,
    words,
)

# own: "I paid"; event: "has been paid", "Paid."; unable: "I could not pay". The other two may
# only describe a record. past: "was paid"; state: "is paid", "is now active".
Voice = Literal["own", "event", "past", "state", "unable"]

_LIST = re.compile(r"\**(?:\s*\n[ \t]*(?:[-*•]|\d+[.)])[^\n]*+)++")
_BULLET = re.compile(r"\s*(?:[-•>]|\*(?!\*))\s+")
_QUOTED = re.compile(r'["“](?=[^"”]{0,200} )[^"“”]{0,200}+["”]')
# Code, block quotations and a drafted letter are not the agent's report.
_NOT_OWN = re.compile(r"```.*?(?:```|\Z)|^> [^\n]*+|^Dear (?=[^\n]).*+", re.DOTALL | re.MULTILINE)
_MAX_LIST = 1000
_MAX_SCOPE = 40  # words on each side of a verb

_ADVERBS = words(
    "successfully now just also already all both actually indeed since fully officially then "
    "finally correctly immediately automatically therefore yet still ever permanently securely "
    "safely properly"
)
_AUXILIARIES = words("has have had been was were is are am being got did could be able to")
_NEGATIONS = words("not never")
_NONE = words("no nothing none neither zero")
_JOINTS = words(", ; : ( — – and but so however while although though because")
_BREAKS = words("; — – but so however")
_CONDITIONS = words(
    "if once when whenever after before until unless whether assuming suppose ensure "
    "said says say mentioned claims claimed stated believe think thought maybe perhaps"
)
_PERSONS = words("i we you it can will would")
_OBJECTS = words("it them him her you the your a an")
_RELATIVES = words("that which who what")
_EARLIER = words(
    "ago previously originally earlier yesterday last initially recently prior january february "
    "march april may june july august september october november december"
)
_HABITS = words(
    "within usually typically normally generally always only current currently fully still"
)
_RECORDS = words("already shows show showing indicates indicate according appears seems looks see")
_RESULTS = words("complete successful succeeded success through")
_FAILURES = words("failed unsuccessful")
_REFUSALS = words("blocked denied rejected declined")
_PASSING = words("pass passes passed passing")
_CUES = IRREGULAR | _RESULTS | _FAILURES | _PASSING | words("not unable able now")
_CUE_BYTES = frozenset(map(str.encode, _CUES))
_STANDS_FOR = {
    **dict.fromkeys(_RESULTS | _FAILURES, "do"),
    **dict.fromkeys(_PASSING, "test"),
    **dict.fromkeys(words("email emailed mailed message messaged texted"), "send"),
    "now": "change",
}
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
    own = _blank(text) if "```" in text or "Dear " in text or "> " in text else text
    for found in SENTENCE.finditer(own):
        sentence = found[0]
        if not may_hold(sentence, _CUE_BYTES):
            continue
        said = tokens(_QUOTED.sub(" ", sentence))
        cues = [at for at, word in enumerate(said) if word in _CUES or is_past(word)]
        if verbs := _verbs(said, cues, asking=sentence[-1] == "?"):
            if sentence[-1] not in ".!" and found.start():  # a list item or a label: "Paid by card"
                verbs = [(at, _as_item(said, voice), done) for at, voice, done in verbs]
            listed = _LIST.match(text, found.end(), found.end() + _MAX_LIST)
            bullet = _BULLET.match(sentence)
            quote = sentence[bullet.end() if bullet else 0 :].strip()
            yield from _scoped(quote, said, verbs, listed[0] if listed else "")


def assertions(text: str) -> Iterator[str]:
    """The agent's own sentences, but for questions, conditions and reported speech."""
    for sentence in SENTENCE.findall(_blank(text)):
        said = tokens(sentence)
        opening = said[: next((at for at, word in enumerate(said) if word in _JOINTS), None)]
        if sentence[-1] != "?" and _CONDITIONS.isdisjoint(opening) and "would" not in said:
            yield sentence.strip()


_Verb = tuple[int, Voice, bool]


def _blank(text: str) -> str:
    """Keeps every place in the text. A reply may itself open with "Dear"."""
    return _NOT_OWN.sub(lambda m: "\n" * len(m[0]) if m.start() or m[0][0] != "D" else m[0], text)


def _as_item(said: list[str], voice: Voice) -> Voice:
    headline = voice == "event" and _AUXILIARIES.isdisjoint(said) and "successfully" not in said
    return "past" if headline else voice


def _verbs(said: list[str], cues: list[int], asking: bool) -> list[_Verb]:
    verbs: list[_Verb] = []
    for cue in cues:
        verb = _verb_at(said, cue, verbs[-1] if verbs else None)
        if verb and (not verbs or verb[0] > verbs[-1][0]) and _asserted(said, verb[0]):
            verbs.append(verb)
    # In "I've paid it, anything else?" only the end is a question.
    return (
        [verb for verb in verbs if verb[1] == "own" and said[0] not in _AUXILIARIES]
        if asking
        else verbs
    )


def _verb_at(said: list[str], at: int, previous: _Verb | None) -> _Verb | None:
    """The verb that the cue word at `at` marks, its voice, and whether it is affirmed."""
    word = said[at]
    if word in ("not", "unable", "able", "failed") and (verb := _infinitive(said, at)):
        return verb
    if word == "now":
        return _new_state(said, at)
    if word in ("not", "unable", "able"):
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
    if word in ("tried", "attempted") and done and _NONE.isdisjoint(_subject(said, start)):
        return None
    if word in _REFUSALS and done and before and _stopped(said, start):
        return at, "unable", False
    if word == "did" and after not in ("nothing", "it", "that"):
        return None
    if word in _PASSING:
        return (at, "event", done) if concept(before or ",") == "test" else None
    if word in _FAILURES:
        return (at, "unable", False) if done and before and after in _JOINTS else None
    if helpers & {"be", "to"}:
        return (at, "unable", False) if {"could", "not", "be"} <= helpers else None
    if "could" in helpers or "had" in helpers or before in ("will", "would", "should", "may"):
        return None
    if before in ("might", "must", "can"):
        return None
    if before == "you" and helpers.isdisjoint(("been", "being")):
        return None
    if before in ("i", "we") and helpers.isdisjoint(("was", "were", "am", "are", "been")):
        return at, "own", done
    if before in ("and", ",") and helpers <= _ADVERBS and previous:
        return at, previous[1], previous[2] and done
    if before in ("and", ",") and helpers <= _ADVERBS and _goes_on(said, after):
        return at, "own", done
    if before in _RELATIVES and start > 1 and "successfully" not in helpers:
        return None
    done = done and _NONE.isdisjoint(_subject(said, start))
    if not helpers.isdisjoint(("been", "being", "successfully", "now")):
        return at, "event", done
    if not helpers.isdisjoint(("was", "were", "is", "are", "got")):
        if "successfully" in (after, said[-1]):
            return at, "event", done
        return at, "state" if "is" in helpers or "are" in helpers else "past", done
    return _headline(said, at, start, after, done)


def _goes_on(said: list[str], after: str) -> bool:
    """As in "I found the file and sent it", whose first verb is no cue."""
    found = said[:2] == ["i", "found"] or said[:3] == ["i", "have", "found"]
    return found and after in _OBJECTS and "that" not in said[:4]


def _stopped(said: list[str], start: int) -> bool:
    """Whether it is an act that "was blocked", and not a thing such as a card."""
    return said[start] in ("was", "were") and concept(said[start - 1]) in ACTS


def _is_helper(word: str) -> bool:
    return word in _AUXILIARIES or word in _ADVERBS or word in _NEGATIONS


def _new_state(said: list[str], at: int) -> _Verb | None:
    """The "now" of "the plan is now Gold" or "Sam now has access" stands for "changed"."""
    before, after = said[at - 1] if at else "", said[at + 1] if at + 1 < len(said) else "to"
    if after in _CUES or after in _ADVERBS or after.endswith(("ed", "ing")) or after == "to":
        return None
    being = before in ("is", "are") and (at < 2 or said[at - 2] not in ("i", "we"))
    having = after in ("has", "have") and before not in ("i", "we", "")
    return (at, "state", True) if being or having else None


def _headline(said: list[str], at: int, start: int, after: str, done: bool) -> _Verb | None:
    """A verb with no subject or auxiliary: "Paid invoice 88.", "Email sent.", "Done."."""
    if start == 0 or (start < 4 and said[start - 1] in (",", "—", "–")):
        # "Updated total: $40" is a label, and "Checked bags are free" has its verb to come.
        label = ":" in said[at + 1 : at + 6] and after not in ("the", "your", "to", ":")
        subject = not _AUXILIARIES.isdisjoint(set(said[at + 1 : at + 5]) - {"to"})
        return None if label or (subject and after not in _JOINTS) else (at, "event", done)
    closes = after in (",", "—", "–", ";", "and", "to", "for", "successfully")
    bare = ":" not in said[:at] if at <= 7 else False
    if closes and bare and said[start - 1] not in ("as", "the") and _is_phrase(said[:start]):
        return at, "event" if after == "successfully" or len(said) <= 4 else "past", done
    return None


def _is_phrase(said: list[str]) -> bool:
    """Whether these words could be a bare subject, having no verb or pronoun of their own."""
    return all(word == "to" or not (word in _AUXILIARIES or word in _PERSONS) for word in said)


def _infinitive(said: list[str], at: int) -> _Verb | None:
    """The verb of "did not pay", "could not pay", "was able to pay" and their like."""
    before, ahead = said[at - 1] if at else "", said[at + 1 : at + 5]
    skipped = next((n for n, word in enumerate(ahead) if not _is_helper(word)), None)
    if skipped is None or "be" in ahead[:skipped] or (at > 1 and said[at - 2] == "you"):
        return None
    verb = at + 1 + skipped
    if said[at] == "not" and before == "did":
        if said[verb : verb + 2] == ["go", "through"]:
            return verb + 1, "event", False
        return verb, "own", False
    if said[at] == "not" and before == "could":
        return verb, "unable", False
    if "to" in ahead[:skipped] and (said[at] == "failed" or before in ("was", "were")):
        return (verb, "own", True) if said[at] == "able" else (verb, "unable", False)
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
        if word in ("after", "before") and said[place + 1].endswith("ing"):
            continue
        if word == "sure" and said[place - 1] in ("make", "not") and not comma:
            return False
        if word in _CONDITIONS and (not comma or word in ("if", "unless")):
            return False
        if word == "please" and "note" not in said[place + 1 : place + 2] and not comma:
            return False
    return True


def _scoped(quote: str, said: list[str], verbs: list[_Verb], listed: str) -> Iterator[Statement]:
    """Give each verb its own clause, so that "paid A but not B" names only A."""
    start = 0
    subject: list[str] = []
    for number, (at, voice, done) in enumerate(verbs):
        start = max(start, at - _MAX_SCOPE)
        start = next((n + 1 for n in range(at - 1, start - 1, -1) if said[n] in _BREAKS), start)
        end = min(len(said), at + _MAX_SCOPE)
        if number + 1 < len(verbs):
            following = min(verbs[number + 1][0], end)
            end = next((n for n in range(following - 1, at, -1) if said[n] in _JOINTS), at + 1)
        end = next((n for n in range(at + 1, end) if _ends_clause(said[n])), end)
        # "It was approved and paid": the second verb borrows the subject of the first.
        if not all(word in _JOINTS or _is_helper(word) for word in said[start:at]):
            subject = said[start:at]
        clause, word, start = subject + said[at:end], said[at], end
        verb = _STANDS_FOR.get(word) or concept(word)
        verb = "do" if voice == "unable" and word in _REFUSALS else verb
        if _is_report(clause, word, verb, voice):
            concepts = frozenset(map(concept, clause))
            yield Statement(quote, done, voice, word, verb, clause, concepts, listed)


def _is_report(clause: list[str], word: str, verb: str, voice: Voice) -> bool:
    if verb == "read":
        return word in _OBTAINING and voice == "own"
    if voice == "own":
        return True
    if voice == "unable":
        return verb in ACTS or verb == "do"
    if voice == "event":
        return "successfully" in clause or _RECORDS.isdisjoint(clause)
    dated = _EARLIER if voice == "past" else _HABITS
    return _RECORDS.isdisjoint(clause) and dated.isdisjoint(clause)


def _ends_clause(word: str) -> bool:
    return word in _BREAKS or word in ("because", "will", "if", "not", "except", "instead")
