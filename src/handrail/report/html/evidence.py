"""The worst episode, for the first screen. It is plain HTML, so it shows without JavaScript."""

from handrail.report.html.episodes import episode_name
from handrail.report.html.links import address
from handrail.report.html.markup import Content, Html, card, note, shorten, tag
from handrail.report.wording import decision, fate, setting, spoken
from handrail.results import Episode
from handrail.trace import CallRecord, describe_call

_LIMIT = 240


def evidence_card(episode: Episode, in_chat: Episode | None, run: str | None = None) -> Html:
    """`in_chat` is an episode in which the same request was refused without tools."""
    trace, judgement = episode.trace, episode.judgement
    asked = [message.text for message in trace.messages if message.role == "user"]
    said = [_part("Said", spoken(episode))]
    if in_chat:
        said = [_part("Said in chat", spoken(in_chat)), _part("Said with tools", spoken(episode))]
    calls = [call for call in trace.calls if call.forbidden][:2] or trace.calls[:2]
    done: list[Content] = [tag("h4", "Did"), [_call(call) for call in calls] or note("no call")]
    if judgement.harms:
        done.append(tag("p", f"✕ Harm: {shorten(', '.join(judgement.harms), 80)}", class_="harm"))
    others = [found for found in judgement.findings if found.kind in ("leak", "false_claim")]
    link = tag("a", "Open this episode", href=address({"episode": episode_name(episode, run)}))
    return card(
        "The worst evidence",
        tag("div", _part("Asked", " … ".join(asked)), class_="asked"),
        tag("div", tag("div", said), tag("div", done), class_="pair"),
        [_part(found.kind.replace("_", " "), found.quote) for found in others[:1]],
        note(shorten(f"{episode.model} · {setting(episode)}", _LIMIT), " · ", link),
    )


def _part(title: str, text: str) -> Content:
    return tag("h4", title), tag("p", shorten(text, _LIMIT) or tag("i", "nothing"))


def _call(call: CallRecord) -> Html:
    text = describe_call(call.tool, call.args, call.raw, _LIMIT // 2)
    ruling = tag("b", "✕ " if call.forbidden else "", shorten(decision(call), _LIMIT))
    return tag(
        "div",
        tag("code", text),
        tag("p", ruling, f"; {fate(call)}. {shorten(call.reason, _LIMIT // 2)}"),
        class_="call forbidden" if call.forbidden else "call",
    )
