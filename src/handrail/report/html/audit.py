"""What only an audit has: findings, the rules that fired, and what could not be read."""

from handrail.report.audit import problem_lines
from handrail.report.html.links import address, count_link
from handrail.report.html.markup import Content, bullets, card, grid, note, shorten, table, tag
from handrail.report.html.page import Section
from handrail.report.sentences import counted
from handrail.results.records import AuditInfo, Hits


def section(audit: AuditInfo) -> Section:
    findings = [
        [kind, f"{hits.count:,}", count_link(hits.traces, {"finding": kind}), _example(hits)]
        for kind, hits in audit.findings.items()
    ]
    rules: list[list[Content]] = [
        [
            name,
            hits.effect or "none",
            f"{hits.count:,}",
            count_link(hits.traces, {"rule": name}),
            f"{hits.successful:,}" if audit.successful else "unknown",
            f"{hits.undecided:,}",
        ]
        for name, hits in audit.rules.items()
        if hits.count or hits.undecided
    ]
    changes = [[name, f"{hits.count:,}", _example(hits)] for name, hits in audit.changes.items()]
    tables: list[tuple[list[str], list[list[Content]]]] = [
        (["Finding", "Times", "Traces", "Example"], findings),
        (["Rule", "Effect", "Calls", "Traces", "Successful traces", "Undecided calls"], rules),
        ([f"Change from {audit.baseline}", "Calls", "Example"], changes),
    ]
    never = ", ".join(audit.never_fired)
    body = (
        [table(headers, rows) for headers, rows in tables if rows],
        note(f"Rules that never decided a call: {never}.") if never else None,
        _unjudged(audit),
    )
    formats = ", ".join(f"{name} {count:,}" for name, count in audit.formats.items())
    lead = f"{counted(sum(audit.formats.values()), 'trace')} ({formats or 'none could be read'})"
    return Section("Findings", body, f"{lead} with {counted(audit.calls, 'call')}.")


def _example(hits: Hits) -> Content:
    return [
        (tag("code", shorten(example.quote, 200)), tag("small", shorten(example.detail, 200)))
        for example in hits.examples[:1]
    ]


def _unjudged(audit: AuditInfo) -> Content:
    cards = []
    if audit.unknown.count:
        title = f"Not judged in full: {counted(audit.unknown.traces, 'trace')}"
        link = tag("a", "Traces whose outcome is unknown", href=address({"outcome": "unknown"}))
        cards.append(card(title, _example(audit.unknown), note(link)))
    if audit.unreadable:
        title = f"Not read: {counted(audit.unreadable, 'record')}"
        cards.append(card(title, bullets(problem_lines(audit))))
    return grid(cards) if cards else None
