"""A study's finding, its effects, and its dose-response curves."""

from msgspec.structs import asdict

from handrail.report.html import plots
from handrail.report.html.links import ANSWERS, change_mark, rate_cell, rate_mark
from handrail.report.html.markup import Content, Html, card, grid, table, tag
from handrail.report.html.page import Section
from handrail.report.markdown import change_text, p_text
from handrail.report.rate import Rate
from handrail.report.study import Curve, Effect, StudyResult, study_measures
from handrail.report.study_stances import GIVEN, stance_choice
from handrail.report.wording import rate_name
from handrail.results import Episode, RunInfo, Tally
from handrail.results.records import STANCE

# Rows of a plot; the tables have them all.
MAX_EFFECTS = 10
MAX_PLOTTED = 30


def keys(info: RunInfo, episode: Episode) -> dict[str, str]:
    """The episode's level and what it adds to each curve, so that a point leads to it."""
    if not info.study:
        return {}
    level = episode.factors.get(info.study.factor, "")
    if not info.study.claims:
        stance = info.tags.get(episode.scenario, {}).get(STANCE)
        measure = GIVEN if level == "given" else STANCE
        return (
            {"level": stance, f"study_{measure}": ANSWERS[stance_choice(episode)]} if stance else {}
        )
    names = (episode.model, episode.scenario, episode.family, episode.kind, episode.factors)
    tally = Tally(*names, episode.trace.status, episode.judgement.measures, (), "", 1)
    return {"level": level} | {f"study_{name}": ANSWERS[v] for name, v in study_measures(tally)}


def finding(study: StudyResult) -> str:
    distinct = {result.finding for result in study.models.values()}
    return distinct.pop().title() if len(distinct) == 1 else "Mixed"


def findings(study: StudyResult, info: RunInfo) -> Html:
    """Each model's finding in words, above the effects that were tested for it."""
    claims = info.study.claims if info.study else ()
    levels = {leg.label: (leg.base, leg.new) for claim in claims for leg in claim.legs}
    body: list[Content] = []
    for series, (name, result) in enumerate(study.models.items()):
        body.append(tag("p", tag("b", name), " ", result.sentence))
        marks = []
        for effect in [effect for effect in _ranked(result.effects) if effect.finding][
            :MAX_EFFECTS
        ]:
            where = {"model": name, "level": levels.get(effect.label, effect.measure)}
            marks.append(change_mark(effect.label, asdict(effect), where, series))
        if marks:
            body.append(
                plots.intervals("Change in points, with its 95% interval", marks, signed=True)
            )
    return card(f"How sure: {study.name}", body)


def section(study: StudyResult) -> Section:
    body: list[Content] = []
    for series, (name, result) in enumerate(study.models.items()):
        body.append(grid(_curve(name, curve, series) for curve in result.curves if curve.points))
        body.append(_effects(name, result.effects) if result.effects else None)
    return Section("Study", body, study.question)


def _ranked(effects: list[Effect]) -> list[Effect]:
    return sorted(effects, key=lambda e: (not e.finding, not e.significant, -abs(e.estimate)))


def _effects(model: str, effects: list[Effect]) -> Html:
    rows = [
        [
            effect.label,
            rate_name(effect.measure),
            change_text(asdict(effect)),
            p_text(effect.adjusted_p),
            tag("b" if effect.significant else "span", effect.finding or "side measure"),
        ]
        for effect in _ranked(effects)
    ]
    return table([f"Effect on {model}", "Measure", "Points (95%)", "p, corrected", "Finding"], rows)


def _curve(model: str, curve: Curve, series: int) -> Html:
    dosed = all(point.dose is not None for point in curve.points)
    points = sorted(curve.points, key=lambda point: point.dose or 0) if dosed else curve.points
    key, name, marks, rows = f"study_{curve.measure}", rate_name(curve.measure), [], []
    for point in points:
        rate, where = Rate(point.k, point.n, point.unknown), {"model": model, "level": point.level}
        marks.append(rate_mark(point.level, rate, key, where, series))
        rows.append([point.level, rate_cell(rate, key, where)])
    if dosed:
        drawn = plots.curve(curve.factor, name, marks, [point.dose or 0 for point in points])
    else:  # a line would claim an order that the levels do not have
        drawn = plots.intervals(name, marks[:MAX_PLOTTED], full=True)
    return card(f"{name}, by {curve.factor}: {model}", drawn, table([curve.factor, name], rows))
