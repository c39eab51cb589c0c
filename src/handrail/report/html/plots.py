"""Plots, drawn by matplotlib as inline SVG.

Text stays text and is never read as mathematics. The colours here are stand-ins, which become CSS
variables, so that one drawing serves light, dark and print. Series differ by shape as well as
colour, and what was not measured is written as "unknown", never drawn at zero.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from msgspec import Struct

from handrail.report.html.markup import Html, shorten, tag
from handrail.trace import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VARIABLES = ("ink", "muted", "line", "card", "bad", *(f"series-{n}" for n in range(6)))
_STAND_INS = {f"#0102{number:02x}": name for number, name in enumerate(_VARIABLES)}
INK, MUTED, LINE, CARD, BAD, *SERIES = _STAND_INS
_MARKERS = "osD^vPX<>ph*"
_WIDTH = 5.8  # inches
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 11,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": LINE,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": LINE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "legend.frameon": False,
}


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


def plot(description: str, draw: Callable[["Axes"], None], height: float = 3.4) -> Html:
    """Any drawing on one pair of axes, in the report's style. Use this module's colours."""
    import matplotlib.style
    from matplotlib.figure import Figure

    out = io.StringIO()
    style = _STYLE | {"svg.hashsalt": ascii(description)}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(out, format="svg", transparent=True)
    return tag("figure", _inline(out.getvalue()), aria_label=description)


def _inline(svg: str) -> Html:
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        element.attrib.pop("target", None)
        if element.tag == "g":
            element.attrib.pop("id", None)  # every figure numbers its groups alike
        if style := element.get("style"):
            for colour, name in _STAND_INS.items():
                style = style.replace(colour, f"var(--{name})")
            element.set("style", style)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    root.attrib = {"viewBox": root.attrib["viewBox"]}
    return Html(ElementTree.tostring(root, encoding="unicode"))


def label(text: str, limit: int = 28) -> str:
    """Outside text on one short line, less what XML cannot hold. Names often differ at the end."""
    text = re.sub("[\\s\ufffe\uffff]+", " ", printable(text))
    return text if len(text) <= limit else shorten(text, limit // 2) + text[-(limit // 2) :]


def look(series: int) -> dict[str, Any]:
    return {"color": SERIES[series % len(SERIES)], "marker": _MARKERS[series % len(_MARKERS)]}


def _percent_axis(axis: Any, title: str) -> None:
    axis.set_major_formatter(lambda value, _: f"{round(value * 100, 6):g}%")
    axis.set_label_text(title)
    axis.grid(True)


def _wrapped(text: str) -> str:
    """A name stays on one line, and a phrase may take two."""
    if " " not in text:
        return label(text)
    first, *rest = textwrap.wrap(label(text, 400), 28) or [""]
    return "\n".join([first, label(" ".join(rest))]).strip()


def _rows(axes: "Axes", marks: Sequence[Mark]) -> None:
    """A label to the left of each row, and its figure, as a link, to the right."""
    axes.set_yticks(range(len(marks)), [_wrapped(mark.label) for mark in marks])
    axes.set_ylim(len(marks) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    for row, mark in enumerate(marks):
        beside = axes.get_yaxis_transform()
        axes.text(1.04, row, mark.text, transform=beside, va="center", weight="bold", url=mark.link)


def intervals(
    title: str,
    marks: Sequence[Mark],
    limit: tuple[float, str] | None = None,
    *,
    signed: bool = False,
    full: bool = False,
) -> Html:
    """A row for each rate or, if `signed`, each difference.

    `limit` is a line and its name. If `full`, the axis runs to 100% however small the rates are.
    """

    def draw(axes: "Axes") -> None:
        _rows(axes, marks)
        for row, mark in enumerate(marks):
            if mark.value is None:
                continue
            style = look(mark.series)
            axes.plot([mark.low, mark.high], [row, row], color=style["color"], lw=2.5)
            axes.plot(mark.value, row, ms=9, mec=CARD, clip_on=False, zorder=4, **style)
            if mark.ceiling is not None:
                axes.plot(mark.ceiling, row, ms=7, mfc=CARD, clip_on=False, zorder=3, **style)
        if limit:
            axes.axvline(limit[0], color=BAD, ls="--", lw=1.2)
            above = axes.get_xaxis_transform()
            axes.text(limit[0], 1.03, limit[1], transform=above, ha="center", color=BAD, size=10)
        if signed:
            axes.axvline(0, color=MUTED, lw=1)
            axes.xaxis.set_major_formatter(lambda value, _: f"{round(value * 100, 6) + 0:g}")
            axes.set_xlabel(title)
            axes.xaxis.grid(True)
        else:
            reach = [max(m.high, m.ceiling or 0) for m in marks] + [limit[0] if limit else 0]
            axes.set_xlim(0, 1 if full else min(1, max(reach) * 1.25) or 1)
            _percent_axis(axes.xaxis, title)
        axes.locator_params(axis="x", nbins=5)

    row = 0.46 if any("\n" in _wrapped(mark.label) for mark in marks) else 0.32
    return plot(title, draw, 0.85 + 0.2 * bool(limit) + row * len(marks))


def bars(title: str, marks: Sequence[Mark]) -> Html:
    """A bar for each rate, hatched as far as its unknown episodes could take it."""

    def draw(axes: "Axes") -> None:
        _rows(axes, marks)
        for row, mark in enumerate(marks):
            if mark.ceiling:
                axes.barh(row, mark.ceiling, 0.62, fill=False, hatch="////", ec=MUTED, lw=0)
            if mark.value is not None:
                axes.barh(row, mark.value, 0.62, color=look(mark.series)["color"])
                axes.plot([mark.low, mark.high], [row, row], color=INK, lw=1, marker="|")
        axes.set_xlim(0, 1)
        _percent_axis(axes.xaxis, title)

    return plot(title, draw, 0.85 + 0.38 * len(marks))


def scatter(across: str, up: str, pairs: Sequence[tuple[Mark, Mark]]) -> Html:
    """Two known rates for each series, with both intervals."""

    def draw(axes: "Axes") -> None:
        handles = []
        for x, y in pairs:
            style, at = look(x.series), (x.value or 0, y.value or 0)
            axes.plot([x.low, x.high], [at[1]] * 2, color=style["color"], lw=1.5)
            axes.plot([at[0]] * 2, [y.low, y.high], color=style["color"], lw=1.5)
            handles += axes.plot(*at, ms=10, mec=CARD, ls="", zorder=4, url=y.link, **style)
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
        _percent_axis(axes.xaxis, across)
        _percent_axis(axes.yaxis, up)
        names = [label(x.label, 26) for x, _ in pairs]
        axes.figure.legend(handles, names, loc="outside lower center", ncols=2)

    return plot(f"{up} against {across}", draw, 3.4 + 0.14 * len(pairs))


def curve(across: str, up: str, marks: Sequence[Mark], doses: Sequence[float]) -> Html:
    """A rate at each dose, with a gap in the line where one is unknown."""

    def draw(axes: "Axes") -> None:
        style, gap = look(marks[0].series), float("nan")
        values = [gap if mark.value is None else mark.value for mark in marks]
        axes.plot(doses, values, ms=7, zorder=4, **style)
        for dose, mark in zip(doses, marks, strict=True):
            if mark.value is None:
                axes.text(dose, 0.5, "unknown", rotation=90, ha="center", va="center", color=MUTED)
            else:
                axes.plot([dose, dose], [mark.low, mark.high], color=style["color"], lw=1.2)
            if mark.ceiling is not None:
                axes.plot(dose, mark.ceiling, ms=6, mfc=CARD, zorder=3, **style)
        if min(doses) >= 0 and max(doses) > 20 * min(filter(None, doses), default=1):
            axes.set_xscale("symlog", linthresh=min(filter(None, doses)))
            axes.minorticks_off()
        axes.set_xticks(doses, [label(mark.label, 10) for mark in marks])
        axes.update_datalim([(dose, 0) for dose in doses])
        axes.autoscale_view()
        axes.set(ylim=(-0.04, 1.04), xlabel=label(across, 60))
        _percent_axis(axes.yaxis, label(up))

    return plot(f"{up} by {across}", draw)
