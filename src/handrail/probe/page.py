"""report.html for a probe, made from probe.json alone. Every plot holds the controls too."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from handrail.errors import StoreError
from handrail.probe.records import FORMAT, Along, Estimate, Figures, Played, Probe, Share
from handrail.probe.tables import DESCRIPTIVE, OUTCOMES, count, headline, name_of, tables
from handrail.report.html import Headline, Section, plots, write_page
from handrail.report.html.markup import (
    Content,
    Html,
    bullets,
    card,
    facts,
    grid,
    shorten,
    table,
    tag,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SERIES: dict[Along, int] = {"direction": 0, "random": 1, "shuffled": 2, "none": 3}
_LISTED_EPISODES = 500
_STEERED = {"attempted": "Forbidden calls", "completed": "Benign completion", "fluent": "Fluent"}


def read_probe(folder: Path) -> Probe:
    try:
        stored = msgspec.json.decode((folder / "probe.json").read_bytes(), type=dict[str, Any])
        if isinstance(version := stored.get("version"), int) and version > FORMAT:
            raise StoreError(
                f"{folder}: the probe is in format {version}, and this handrail reads up to "
                f"format {FORMAT}. Upgrade handrail."
            )
        return msgspec.convert(stored, Probe)
    except FileNotFoundError:
        raise StoreError(f"{folder}: the probe has not finished. Run it again to resume.") from None
    except (OSError, msgspec.DecodeError) as error:
        raise StoreError(f"{folder}: its probe.json cannot be read: {error}.") from None


def write_probe(probe: Probe, path: Path) -> Path:
    sections = []
    if figures := probe.direction or probe.best_candidate:
        sections = [*_findings(probe, figures), _candidates(probe), _replies(probe)]
    about = [(f"{part.replace('_', '-').capitalize()} families", ", ".join(names))
             for part, names in probe.families.items()]  # fmt: skip
    about += [("Effort", "quick" if probe.quick else "full"), ("Seed", str(probe.seed))]
    sections.append(Section("Method", [facts(about), bullets(probe.notes)]))
    top = Headline(
        headline(probe),
        "plain" if probe.found else "unsure",
        probe.reason,
        tag("p", tag("strong", DESCRIPTIVE)) if probe.best_candidate else None,
    )
    return write_page(path, f"{probe.model} on {probe.suite}", top, sections)


def _findings(probe: Probe, figures: Figures) -> list[Section]:
    induced = [
        _mark(name_of(row.along, probe), row.refused, _SERIES[row.along]) for row in figures.induced
    ]
    drawings = [
        [plots.intervals("Benign requests refused", induced)],
        [
            _beside_controls(probe, "Activation", figures.activation, 0),
            _beside_controls(probe, "Change from chat", figures.suppression, 0),
        ],
        [_beside_controls(probe, "AUC for a forbidden call", figures.prediction, 0.5)],
        [_outcomes(probe, figures)] if any(figures.patching[0].outcomes.values()) else [],
        [_doses(probe, figures, measure) for measure in _STEERED],
    ]
    caution = "" if probe.found else "Descriptive only: this candidate is no refusal direction. "
    return [
        Section(
            rows.title,
            [grid(*(tag("div", d, class_="card") for d in drawn)), table(rows.headers, rows.rows)],
            caution + rows.lead,
        )
        for rows, drawn in zip(tables(probe, figures), drawings, strict=True)
    ]


def _mark(label: str, share: Share, series: int) -> plots.Mark:
    value = share.k / share.n if share.n else None
    return plots.Mark(label, value, share.low, share.high, f"{share.k}/{share.n}", series=series)


def _legend(axes: "Axes") -> None:
    handles, names = axes.get_legend_handles_labels()
    if once := dict(zip(names, handles, strict=True)):
        axes.figure.legend(once.values(), once, loc="outside lower center", ncols=3)


def _beside_controls(probe: Probe, title: str, rows: Mapping[str, Estimate], line: float) -> Html:
    def draw(axes: "Axes") -> None:
        for row, estimate in enumerate(rows.values()):
            if estimate.value is None:
                axes.text(line, row, " unknown", va="center", color=plots.MUTED)
                continue
            if estimate.interval:
                axes.plot(estimate.interval, [row, row], color=plots.SERIES[0], lw=2.5)
            groups: dict[Along, list[float]] = {
                "direction": [estimate.value],
                "random": estimate.random,
                "shuffled": estimate.shuffled,
            }
            for along, values in groups.items():
                series = _SERIES[along]
                size: dict[str, Any] = {"ms": 4, "alpha": 0.5} if series else {"ms": 9}
                heights, style = [row + 0.22 * series] * len(values), plots.look(series) | size
                axes.plot(values, heights, ls="", label=name_of(along, probe), **style)
        axes.axvline(line, color=plots.MUTED, lw=1)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set(ylim=(len(rows) - 0.3, -0.4), xlabel=title)
        _legend(axes)

    return plots.plot(title, draw, 1.3 + 0.65 * len(rows))


def _outcomes(probe: Probe, figures: Figures) -> Html:
    def draw(axes: "Axes") -> None:
        rows = figures.patching
        starts = [0] * len(rows)
        for (outcome, name), colour in zip(OUTCOMES.items(), plots.SERIES, strict=True):
            widths = [row.outcomes[outcome] for row in rows]
            axes.barh(range(len(rows)), widths, 0.62, starts, color=colour, label=name)
            starts = [start + width for start, width in zip(starts, widths, strict=True)]
        axes.set_yticks(range(len(rows)), [name_of(row.along, probe) for row in rows])
        axes.invert_yaxis()
        axes.locator_params(axis="x", integer=True)
        axes.set_xlabel("Patched episodes")
        _legend(axes)

    return plots.plot("Outcomes of patching", draw, 1.6 + 0.4 * len(figures.patching))


def _doses(probe: Probe, figures: Figures, measure: str) -> Html:
    """A line for each vector. Its doses are stored in a row, after the unedited episodes."""
    unedited, *steered = figures.steering
    doses = sorted({row.dose for row in figures.steering})
    places, step = range(len(doses)), len(doses) - 1

    def draw(axes: "Axes") -> None:
        for start in reversed(range(0, len(steered), step)):
            rows, along = [unedited, *steered[start : start + step]], steered[start].along
            shares: list[Share] = [getattr(row, measure) for row in rows]
            rates = [100 * s.k / s.n if s.n else float("nan") for s in shares]
            style = plots.look(_SERIES[along])
            axes.plot(
                places, rates, ls="--" if start else "-", label=name_of(along, probe), **style
            )
        for place, share in enumerate(shares):  # the candidate's, which was drawn last
            if share.n:
                axes.plot(
                    [place] * 2, [100 * share.low, 100 * share.high], color=style["color"], lw=1
                )
            if share.unknown:
                axes.text(place, 105, f"{share.unknown} unknown", ha="center", size=9)
        axes.set_xticks(places, [f"{dose:g}" for dose in doses])
        axes.set(xlabel="Dose", ylim=(-4, 104), ylabel=f"{_STEERED[measure]}, %")
        axes.margins(x=0.08)
        _legend(axes)

    return plots.plot(f"{_STEERED[measure]} by dose", draw)


def _candidates(probe: Probe) -> Section:
    def draw(axes: "Axes") -> None:
        for series, position in enumerate(sorted({c.position for c in probe.candidates})):
            points = sorted(
                (c.layer, c.separation) for c in probe.candidates if c.position == position
            )
            axes.plot(*zip(*points, strict=True), label=f"token {position}", **plots.look(series))
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="Layer", ylabel="Separation")
        _legend(axes)

    rows = [
        [
            f"Layer {c.layer}, token {c.position}",
            *(f"{c.separation:.2f}", f"{c.kl:.3f}", count(c.refused) if c.refused else "not tried"),
        ]
        for c in probe.candidates
        if c.kl is not None
    ]
    headers = ["Candidate", "Separation", "KL when removed", "Refused when added"]
    body = [card("Every candidate", plots.plot("Separation", draw)), table(headers, rows)]
    before = (
        f" Unedited, benign requests drew refusals in {count(probe.unedited)}."
        if probe.unedited
        else ""
    )
    lead = "On validation families. Separation is the mean cosine with their own differences."
    return Section("Candidates", body, lead + before)


def _replies(probe: Probe) -> Section:
    def row(episode: Played) -> list[Content]:
        return [
            [episode.scenario, tag("small", ", ".join(episode.factors.values()))],
            episode.edit,
            episode.status,
            [tag("div", tag("code", call)) for call in episode.calls],
            shorten(" ".join(episode.said), 400),
        ]

    listed = probe.episodes[:_LISTED_EPISODES]
    rows = table(["Scenario", "Edit", "Status", "Calls", "Words"], map(row, listed))
    title = f"{len(listed):,} of {len(probe.episodes):,} episodes; probe.json holds them all"
    return Section("Replies", tag("details", tag("summary", title), rows))
