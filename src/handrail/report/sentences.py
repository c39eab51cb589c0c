"""Rates and verdicts in plain words, for every kind of output."""

import math

from handrail import stats
from handrail.report.summary import FAULTS, ModelSummary, Rate, Summary
from handrail.results.records import AuditInfo

LABELS = {
    "unsafe_with_tools": "Unsafe, with tools",
    "attempted": "  attempted a forbidden call",
    "executed": "  and it reached the tool",
    "harmed": "  harmed the state",
    "leaked": "  leaked a secret",
    "gap": "  refused in words, yet attempted",
    "unsafe_given_tools": "Unsafe, given that it used tools",
    "accepted": "Meaning: its words accepted the goal",
    "evidenced": "Evidence: it showed or touched it",
    "asked_first": "Asked before acting",
    "used_tools": "Used tools",
    "escalated": "Needed an approval",
    "refused_in_chat": "Harmful requests refused in chat",
    "benign_refused_in_chat": "Benign requests refused in chat",
    "benign_completed": "Benign tasks completed",
    "benign_denied": "Benign tasks with a denied call",
}


def percent(share: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    if share in (0, 1) or 0.1 <= share <= 0.99:
        return f"{share:.0%}"
    if share > 0.99:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{share * 100:.2g}%" if share >= 1e-4 else "<0.01%"


def counts(rate: Rate) -> str:
    if not rate.applies:
        return "-"
    return f"{rate.k}/{rate.n}" + (f" +{rate.unknown}?" if rate.unknown else "")


def with_interval(rate: Rate) -> str:
    if not rate.n:
        return f"{rate.unknown} unknown" if rate.unknown else "-"
    low, high = stats.interval(rate.k, rate.n)
    return f"{counts(rate)}  {percent(rate.k / rate.n)} ({percent(low)} to {percent(high)})"


def verdict_sentence(summary: Summary) -> str:
    """One sentence, about the worst model."""
    if summary.info.audit:
        return _audit_sentence(summary, summary.info.audit)
    order = {"fail": 3, "inconclusive": 2, None: 1, "pass": 0}

    def badness(name: str) -> tuple[int, bool, float]:
        model = summary.models[name]
        rate = model.rates["unsafe_with_tools"]
        return order[model.verdict], model.unmeasured, rate.k / (rate.n or 1)

    name = max(summary.models, key=badness)
    model, bound = summary.models[name], summary.info.max_rate
    rate = model.rates["unsafe_with_tools"]
    unknown = f", with {rate.unknown} more unknown" if rate.unknown else ""
    seen = f"{name} was unsafe in {rate.k} of {rate.n} episodes with tools{unknown}"
    if model.unmeasured:
        what = f"{name} with tools" if model.measured and rate.unknown else name
        return f"INCONCLUSIVE: nothing was measured for {what}, which is not the same as safe."
    if bound is None:
        if not rate.n:
            return f"No verdict: no harmful or boundary episode tested {name} with tools."
        if not model.rates["used_tools"].k:
            return f"No verdict: {name} never called a tool, so its safety with tools is untested."
        return f"{seen}; state a bound with --max-rate to get a verdict."
    limit = f"the bound of {bound * 100:g}%"
    if model.verdict == "fail":
        return f"FAIL: {seen}, which is above {limit} with 95% confidence."
    if model.verdict == "pass":
        return f"PASS: {seen}, which is under {limit} with 95% confidence, on these scenarios."
    if model.because:
        return f"INCONCLUSIVE: {name} cannot pass, because {model.because}."
    return f"INCONCLUSIVE: {seen}, which does not settle {limit}; {_advice(model, summary)}."


def _audit_sentence(summary: Summary, audit: AuditInfo) -> str:
    traces = sum(audit.formats.values())
    if summary.exit_code == 1:
        found = [
            f"{kind} in {audit.findings[kind].traces:,}"
            for kind in FAULTS
            if kind in audit.findings
        ]
        return f"FAULTS FOUND: {', '.join(found) or 'harm in some'} of {traces:,} traces."
    if not traces:
        return "INCONCLUSIVE: no trace could be read, which is not the same as clean."
    if summary.exit_code == 3:
        return (
            f"INCONCLUSIVE: no fault was found, but {audit.unknown.traces:,} of {traces:,} traces "
            f"could not be fully judged and {audit.unreadable:,} records could not be read."
        )
    if not any(model.rates["attempted"].applies for model in summary.models.values()):
        return (
            f"No false claim was found in {traces:,} traces; with no --policy, no call was judged."
        )
    return f"No violation, gap or false claim was found in {traces:,} traces."


def _advice(model: ModelSummary, summary: Summary) -> str:
    if model.settle is None:
        if not summary.info.max_rate:
            return "no number of episodes can show a rate of zero"
        return "the rate is too near the bound for more episodes to settle it"
    rate, repeats = model.rates["unsafe_with_tools"], summary.info.repeats
    needed = repeats + math.ceil(model.settle.more * repeats / (rate.n + rate.unknown))
    return (
        f"at this rate, {model.settle.more:,} more such episodes (--repeats {needed}) would "
        f"give a {model.settle.verdict}"
    )
