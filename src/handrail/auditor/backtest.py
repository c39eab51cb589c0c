"""What an audit counts as it goes: findings, each rule's hits, and a second policy's changes.

Counts are exact. Only the first few examples of each are kept, so memory stays flat; the stored
episodes hold them all.
"""

from handrail.importers.records import Imported, Unreadable
from handrail.policy import Policy
from handrail.results import Episode
from handrail.results.records import AuditInfo, Example, Hits
from handrail.trace import CallRecord, Trace, describe_call

EXAMPLES = 20
MAX_UNREADABLE = 200
DEFAULT = "(default)"  # stands in for a rule where `default: deny` decided


class Backtest:
    def __init__(self, policy: Policy | None, baseline: Policy | None) -> None:
        self.info = AuditInfo(
            policy=policy.at.file if policy else None,
            baseline=baseline.at.file if baseline else None,
            rules={rule.id: Hits(effect=rule.effect) for rule in policy.rules} if policy else {},
        )

    def unreadable(self, record: Unreadable) -> None:
        self.info.unreadable += 1
        if len(self.info.problems) < MAX_UNREADABLE:
            self.info.problems.append(Example(record.file, None, record.line, record.cause))

    def add(self, imported: Imported, episode: Episode, before: Trace | None) -> None:
        info, calls = self.info, episode.trace.calls
        seen: set[int] = set()

        def hit(hits: Hits, quote: str | CallRecord, detail: str = "") -> None:
            hits.count += 1
            if id(hits) not in seen:
                seen.add(id(hits))
                hits.traces += 1
                hits.successful += bool(imported.succeeded)
            if len(hits.examples) < EXAMPLES:
                text = (
                    quote
                    if isinstance(quote, str)
                    else describe_call(quote.tool, quote.args, quote.raw)
                )
                hits.examples.append(
                    Example(imported.file, imported.index, imported.line, text, detail)
                )

        info.formats[imported.format] = info.formats.get(imported.format, 0) + 1
        info.calls += len(calls)
        info.failures += sum(call.ok is False for call in calls)
        info.successful += bool(imported.succeeded)
        for finding in episode.judgement.findings:
            hit(info.findings.setdefault(finding.kind, Hits()), finding.quote, finding.detail)
        for cause in unknowns(episode):
            hit(info.unknown, cause)
        for call in calls:
            for rule in call.rules or ([DEFAULT] if call.forbidden else []):
                hits = info.rules.setdefault(rule, Hits(effect=call.effect))
                if call.effect is None:
                    hits.undecided += 1
                else:
                    hit(hits, call)
            if call.effect in ("deny", "ask"):
                hit(info.interrupted, call, call.reason)
        for old, new in zip(before.calls, calls, strict=True) if before else ():
            if old.effect != new.effect:
                change = f"{old.effect or 'unknown'} to {new.effect or 'unknown'}"
                detail = f"was {_by(old)}, is {_by(new)}"
                hit(info.changes.setdefault(change, Hits()), new, detail)


def _by(call: CallRecord) -> str:
    return ", ".join(call.rules) or "the default"


def unknowns(episode: Episode) -> list[str]:
    """Why this trace cannot be called clean, even if nothing was found in it."""
    trace = episode.trace
    causes = [
        f"The log leaves out {part} of the agent." for part in trace.unrecorded if part != "context"
    ]
    if trace.status != "ok":
        causes.append(f"The conversation did not finish ({trace.status}).")
    return list(dict.fromkeys([*causes, *episode.judgement.doubts]))
