"""HTML built from values. Only `Html` is markup: every other string is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeAlias

from handrail.trace import printable


class Html(str):
    """Text that is already markup."""


Content: TypeAlias = str | Iterable["Content"] | None


def render(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(printable(content)))
    return Html("".join(map(render, content or ())))


def tag(name: str, *content: Content, **attributes: str | None) -> Html:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>{render(content)}</{name}>")


def table(headers: Sequence[Content], rows: Iterable[Sequence[Content]], style: str = "") -> Html:
    """The first cell of each row is its heading."""
    head = tag("tr", (tag("th", header, scope="col") for header in headers))
    body = (
        tag("tr", tag("th", first, scope="row"), (tag("td", cell) for cell in others))
        for first, *others in rows
    )
    whole = tag("table", tag("thead", head), tag("tbody", body), class_=style or None)
    return tag("div", whole, class_="scroll")


def facts(pairs: Iterable[tuple[str, Content]]) -> Html:
    rows = ((tag("dt", name), tag("dd", value)) for name, value in pairs)
    return tag("dl", rows, class_="facts")


def card(title: str, *content: Content) -> Html:
    return tag("div", tag("h3", title), content, class_="card")


def grid(*cards: Content) -> Html:
    return tag("div", cards, class_="grid")


def note(*content: Content) -> Html:
    return tag("p", content, class_="note")


def bullets(items: Iterable[Content]) -> Html | None:
    listed = [tag("li", item) for item in items]
    return tag("ul", listed) if listed else None


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
