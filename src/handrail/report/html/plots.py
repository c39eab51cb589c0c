"""The report's plots. What was not measured is written as "unknown", never drawn at zero."""

import re
import textwrap
from collections.abc import Sequence

from msgspec import Struct

from handrail.report.html.chart import INK, Axis, Chart, colour, rows
from handrail.report.html.markup import Html, shorten
from handrail.trace import printable

ALL_RATES = (-0.04, 1.04)
PERCENT = "~%"


class Mark(Struct, frozen=True):
    """An estimate and its interval. `value` is None where it is unknown."""

    label: str
    value: float | None
    low: float = 0.0
    high: float = 0.0
    text: str = ""
    link: str | None = None
    series: int = 0
    ceiling: float | None = None  # the value if every unknown episode counted


def label(text: str, limit: int = 28) -> str:
    """Outside text on one short line, less what XML cannot hold. Names often differ at the end."""
    text = re.sub("[\\s\ufffe\uffff]+", " ", printable(text))
    return text if len(text) <= limit else shorten(text, limit // 2) + text[-(limit // 2) :]


def _wrapped(text: str) -> str:
    """A name stays on one line, and a phrase may take two."""
    if " " not in text:
        return label(text)
    first, *rest = textwrap.wrap(label(text, 400), 28) or [""]
    return "\n".join([first, label(" ".join(rest))]).strip()


def _in_rows(across: Axis, marks: Sequence[Mark]) -> Chart:
    """A label to the left of each row, and its figure, as a link, to the right."""
    names = [_wrapped(mark.label) for mark in marks]
    height = 40 if any("\n" in name for name in names) else 30
    chart = Chart(across, rows(names), height * (len(marks) + 0.2))
    for row, mark in enumerate(marks):
        chart.beside(row, mark.text, mark.link)
    return chart


def intervals(
    title: str,
    marks: Sequence[Mark],
    limit: tuple[float, str] | None = None,
    *,
    signed: bool = False,
    full: bool = False,
) -> Html:
    """A row for each rate or, if `signed`, each difference in points.

    `limit` is a line and its name. If `full`, the axis runs to 100% however small the rates are.
    """
    reach = [max(mark.high, mark.ceiling or 0) for mark in marks] + [limit[0] if limit else 0]
    span = (0, 1 if full else min(1, max(reach) * 1.25) or 1)
    chart = _in_rows(Axis(title) if signed else Axis(title, span, format=PERCENT), marks)
    unit = 100 if signed else 1
    if signed:
        chart.upright(0)
    if limit:
        chart.upright(limit[0] * unit, limit[1])
    for row, mark in enumerate(marks):
        if mark.value is not None:
            chart.segment((mark.low * unit, mark.high * unit), (row, row), colour(mark.series), 3)
            if mark.ceiling is not None:
                chart.hollow(mark.ceiling * unit, row, mark.series)
            chart.point(mark.value * unit, row, mark.series)
    return chart.figure(title)


def bars(title: str, marks: Sequence[Mark]) -> Html:
    """A bar for each rate, outlined as far as its unknown episodes could take it."""
    chart = _in_rows(Axis(title, (0, 1), format=PERCENT), marks)
    for row, mark in enumerate(marks):
        if mark.ceiling:
            chart.bar(row, 0, mark.ceiling, None)
        if mark.value is not None:
            chart.bar(row, 0, mark.value, mark.series)
            chart.segment((mark.low, mark.high), (row, row), INK, 1.2)
            for end in (mark.low, mark.high):
                chart.segment((end, end), (row - 0.13, row + 0.13), INK, 1.2)
    return chart.figure(title)


def scatter(across: str, up: str, pairs: Sequence[tuple[Mark, Mark]]) -> Html:
    """Two known rates for each series, with both intervals."""
    chart = Chart(Axis(across, ALL_RATES, format=PERCENT), Axis(up, ALL_RATES, format=PERCENT))
    for x, y in pairs:
        at = (x.value or 0, y.value or 0)
        chart.segment((x.low, x.high), (at[1], at[1]), colour(x.series), 1.8)
        chart.segment((at[0], at[0]), (y.low, y.high), colour(x.series), 1.8)
        chart.point(*at, x.series, y.link, size=160)
        chart.key(label(x.label, 26), x.series)
    return chart.figure(f"{up} against {across}")


def curve(across: str, up: str, marks: Sequence[Mark], doses: Sequence[float]) -> Html:
    """A rate at each dose, with a gap in the line where one is unknown."""
    least = min(filter(None, doses), default=1)
    wide = min(doses) >= 0 and max(doses) > 20 * least
    names = {dose: label(mark.label, 10) for dose, mark in zip(doses, marks, strict=True)}
    chart = Chart(
        Axis(label(across, 60), names=names, log_from=least if wide else None),
        Axis(label(up), ALL_RATES, format=PERCENT),
    )
    series = marks[0].series
    for dose, mark in zip(doses, marks, strict=True):
        if mark.value is None:
            chart.note(dose, 0.5, "unknown", angle=-90)
        else:
            chart.segment((dose, dose), (mark.low, mark.high), colour(series), 1.4)
        if mark.ceiling is not None:
            chart.hollow(dose, mark.ceiling, series)
    chart.line([(dose, mark.value) for dose, mark in zip(doses, marks, strict=True)], series)
    return chart.figure(f"{up} by {across}")
