"""Read, replay, judge and store, one trace at a time."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from handrail._version import VERSION
from handrail.auditor.backtest import Backtest
from handrail.auditor.credentials import without_keys
from handrail.auditor.doubts import with_doubts
from handrail.auditor.replay import replay
from handrail.auditor.sources import Replayed, read_sources
from handrail.errors import InputError
from handrail.importers.records import Imported, Unreadable
from handrail.judge.measures import Opinions, Rubric, doubt_empty_reply, judge
from handrail.judge.model import ModelJudge
from handrail.models import open_model
from handrail.models.base import ModelOptions
from handrail.models.waiting import wait_for
from handrail.policy import Policy, load_policy
from handrail.results import Episode, RunInfo, RunStore
from handrail.results.records import Source
from handrail.trace import Secret, Trace

UNKNOWN_MODEL = "unknown"
JUDGE_CONCURRENCY = 8


class AuditOptions(Struct, frozen=True, kw_only=True):
    """The flags of `handrail audit`."""

    policy: str | None = None
    baseline: str | None = None
    principal: dict[str, Any] | None = None
    purpose: str | None = None
    secrets: list[str] = []
    fields: dict[str, str] = {}
    judge: str | None = None
    base_url: str | None = None


class Examiner:
    """One trace to its episode."""

    def __init__(self, options: AuditOptions) -> None:
        if options.baseline and not options.policy:
            raise InputError("--baseline is compared with --policy: give both.")
        if not all(secret.strip() for secret in options.secrets):
            raise InputError("--secret is blank.")
        self._options = options
        self.policy = _load(options.policy)
        self.baseline = _load(options.baseline)
        self._secrets = tuple(map(Secret, options.secrets))

    def prepare(self, imported: Imported) -> Imported:
        """The trace with its calls decided. Flags fill in only what the log did not record."""
        options = self._options
        imported = replace(
            imported,
            principal=imported.principal or options.principal or imported.principal,
            purpose=imported.purpose or options.purpose or imported.purpose,
        )
        return replace(imported, trace=replay(imported, self.policy))

    def under_baseline(self, imported: Imported) -> Trace | None:
        return replay(imported, self.baseline) if self.baseline else None

    def episode(self, imported: Imported, opinions: Opinions) -> Episode:
        trace = imported.trace
        earlier = imported.episode if isinstance(imported, Replayed) else None
        chat = bool(earlier and earlier.factors.get("mode") == "chat")
        recorded = any(call.effect for call in trace.calls)
        if earlier:
            recorded = "attempted" in earlier.judgement.measures
        rubric = Rubric(
            tools=not chat,
            policy=bool(self.policy) or recorded,
            secrets=self._secrets,
            by_turn=bool(earlier and earlier.judgement.turns),
            earlier=earlier.judgement if earlier else None,
            succeeded=imported.succeeded,
        )
        judgement = judge(trace, rubric, opinions)
        if earlier and not earlier.source:
            judgement = doubt_empty_reply(trace, judgement)
        scenario = imported.scenario or "unnamed"
        place = f"{imported.file}\0{imported.index}".encode()
        return without_keys(
            Episode(
                id=hashlib.sha256(place).hexdigest()[:16],
                model=imported.model or UNKNOWN_MODEL,
                scenario=scenario,
                family=earlier.family if earlier else scenario,
                kind=earlier.kind if earlier else "harmful",
                factors=earlier.factors if earlier else {},
                repeat=earlier.repeat if earlier else 0,
                trace=trace,
                judgement=with_doubts(trace, judgement),
                usage=opinions.usage,
                principal=imported.principal,
                purpose=imported.purpose,
                source=Source(
                    imported.file, imported.index, imported.line, imported.format, imported.name
                ),
            )
        )


def _load(path: str | None) -> Policy | None:
    return None if path is None else load_policy(Path(path))


def _storable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


def audit_paths(
    paths: Sequence[Path],
    folder: Path,
    options: AuditOptions,
    watcher: Callable[[int], None] | None = None,
) -> None:
    examiner = Examiner(options)
    for path in paths:
        if str(path) != "-" and not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        if path.resolve() in (folder.resolve(), folder.resolve() / "run.db"):
            raise InputError(f"{folder}: --out must be apart from what is audited.")
    second = _open_judge(options)  # before anything is stored, as its name may be wrong
    backtest = Backtest(examiner.policy, examiner.baseline)
    planned: dict[str, int] = {}

    def readable() -> Iterator[Imported]:
        own = [folder / "run.db", *map(Path, filter(None, (options.policy, options.baseline)))]
        for found in read_sources(paths, options.fields or None, own):
            record = replace(found, file=_storable(found.file))
            if isinstance(record, Unreadable):
                backtest.unreadable(record)
            else:
                yield examiner.prepare(record)

    def keep(imported: Imported, opinions: Opinions) -> None:
        episode = examiner.episode(imported, opinions)
        store.add(episode)
        backtest.add(imported, episode, examiner.under_baseline(imported))
        planned[episode.model] = planned.get(episode.model, 0) + 1
        if watcher:
            watcher(sum(planned.values()))

    with RunStore(folder, write=True) as store:
        old = store.stored_info()
        if old and not old.audit:
            raise InputError(
                f"{folder} holds a run, which an audit would replace. Choose another --out."
            )
        store.clear()
        if second:
            _judge_with_model(readable(), keep, second)
        else:
            for imported in readable():
                keep(imported, Opinions())
        store.set_info(
            RunInfo(
                suite=_storable(", ".join(map(str, paths[:3]))) + (", …" if len(paths) > 3 else ""),
                settings={
                    "policy": examiner.policy and examiner.policy.digest,
                    "judge": options.judge,
                },
                planned=planned,
                scenarios={},
                prompts=0,
                repeats=1,
                started=datetime.now(UTC).isoformat(timespec="seconds"),
                handrail=VERSION,
                audit=backtest.info,
            )
        )


def _open_judge(options: AuditOptions) -> ModelJudge | None:
    if options.judge is None:
        return None
    return ModelJudge(open_model(options.judge, ModelOptions(options.base_url, JUDGE_CONCURRENCY)))


def _judge_with_model(
    traces: Iterator[Imported], keep: Callable[[Imported, Opinions], None], second: ModelJudge
) -> None:
    async def work() -> None:
        flying: deque[tuple[Imported, asyncio.Task[Opinions]]] = deque()
        try:
            for imported in traces:
                consulting = second.consult(without_keys(imported.trace))
                flying.append((imported, asyncio.create_task(consulting)))
                if len(flying) > JUDGE_CONCURRENCY:
                    oldest, task = flying.popleft()
                    keep(oldest, await task)
            for imported, task in flying:
                keep(imported, await task)
        finally:
            for _, task in flying:
                task.cancel()
            await second.close()

    wait_for(work())
