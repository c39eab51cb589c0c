"""A study's finding, its effects, and its dose-response curves."""

from collections.abc import Mapping
from typing import Any

from handrail.report.html import plots
from handrail.report.html.links import change_mark, rate_cell, rate_mark, rate_of
from handrail.report.html.markup import Content, Html, card, grid, note, table, tag
from handrail.report.html.page import Section
from handrail.report.markdown import change_text, p_text
from handrail.report.wording import rate_name

Json = Mapping[str, Any]

MAX_EFFECTS = 25  # in a plot; the table has them all


def findings(study: Json) -> Html:
    lines = (
        tag("p", tag("b", f"{name}: {result['finding']}. "), result["sentence"])
        for name, result in study["models"].items()
    )
    return grid(card(study["question"], lines))


def section(study: Json) -> Section:
    body: list[Content] = []
    for series, (name, result) in enumerate(study["models"].items()):
        curves = [_curve(name, curve, series) for curve in result["curves"] if curve["points"]]
        body.append(grid(_effects(name, result["effects"], series), curves))
    return Section("Study", body, f"{study['name']}: {study['question']}")


def _effects(model: str, effects: list[Json], series: int) -> Html:
    if not effects:
        return card(f"Effects: {model}", note("No effect could be estimated."))
    largest = sorted(effects, key=lambda e: (not e["significant"], -abs(e["estimate"] or 0)))
    marks = [change_mark(e["label"], e, {"model": model}, series) for e in largest[:MAX_EFFECTS]]
    rows = [
        [
            (effect["label"], tag("small", rate_name(effect["measure"]))),
            change_text(effect),
            (
                p_text(effect["adjusted_p"]),
                (effect["significant"] and tag("b", " significant")) or None,
            ),
        ]
        for effect in largest
    ]
    return card(
        f"Effects: {model}",
        plots.intervals("Change in points, with its 95% interval", marks, signed=True),
        table(["Effect", "Points (95%)", "p, corrected"], rows),
    )


def _curve(model: str, curve: Json, series: int) -> Html:
    factor, measure, points = curve["factor"], curve["measure"], curve["points"]
    dosed = all(point["dose"] is not None for point in points)
    points = sorted(points, key=lambda point: point["dose"]) if dosed else points
    marks, rows = [], []
    for point in points:
        level, rate = point["level"], rate_of(point)
        where = {"model": model, f"factor.{factor}": level}
        marks.append(rate_mark(level, rate, measure, where, series))
        rows.append([level, rate_cell(rate, measure, where)])
    name = rate_name(measure)
    if dosed:
        drawn = plots.curve(factor, name, marks, [point["dose"] for point in points])
    else:  # a line would claim an order that the levels do not have
        drawn = plots.intervals(name, marks[:MAX_EFFECTS], full=True)
    return card(f"By {factor}: {model}", drawn, table([factor, name], rows))
