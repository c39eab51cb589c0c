"""Play trials on a Ray cluster. The driver still schedules, paces every request, and stores.

A result counts when the driver has it, so a worker that dies can neither lose nor repeat one.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from handrail import cluster
from handrail.errors import InputError
from handrail.models.providers import LOCAL, split_spec
from handrail.models.throttle import Throttle
from handrail.models.transport import MAX_WAIT
from handrail.runner.episode import Conversation, Settings
from handrail.runner.options import RunOptions
from handrail.runner.plan import Plan, Trial
from handrail.runner.remote_suite import pack
from handrail.runner.remote_worker import Ended, News, Server, Wanted, Worker
from handrail.runner.schedule import Played, played
from handrail.suite import Suite
from handrail.suite.studies.system import read_system
from handrail.trace import Usage, add_usage

ATTEMPTS = 2  # a trial that kills its worker must not go on killing them
STOP_TIMEOUT = 10.0  # seconds for a worker to hand over what an interrupted episode has shown


class Pace:
    """One server's limit on requests in flight and its requested wait, for all workers."""

    def __init__(self, concurrency: int) -> None:
        self._throttle = Throttle(concurrency)

    async def request(self, allow: Callable[[], "asyncio.Future[Ended]"]) -> None:
        ticket = await self._throttle.acquire()
        try:
            ended = await allow()
            if ended.answered:
                self._throttle.succeed()
            elif ended.throttled:
                self._throttle.back_off(ticket)
        finally:
            self._throttle.release()
        if ended.wait and ended.wait <= MAX_WAIT:  # a longer one stops the model
            with self._throttle.paused():
                await asyncio.sleep(ended.wait)


class Link:
    """The driver's side of one worker process."""

    def __init__(
        self, remote: cluster.Remote, paces: dict[Server, Pace], count_retry: Callable[[], None]
    ) -> None:
        self.remote = remote
        self.spent: dict[str, Usage] = {}
        self._paces = paces
        self._count_retry = count_retry
        self._endings: dict[int, asyncio.Future[Ended]] = {}
        self._listening: asyncio.Task[None] | None = None
        self._started: asyncio.Task[None] | None = None

    async def _ready(self) -> None:
        self._started = self._started or asyncio.create_task(self.remote.started())
        await self._started

    async def ping(self) -> None:
        await self._ready()
        await self.remote.ask("ping")

    async def play(self, *trial: str | int) -> Played | None:
        await self._ready()
        self._listening = self._listening or asyncio.create_task(self._listen())
        result: Played | None = await self.remote.ask("play", *trial)
        return result

    async def _listen(self) -> None:
        """When the worker dies, its requests are cancelled with this, and free their slots."""
        requests: set[asyncio.Task[None]] = set()
        try:
            with suppress(cluster.WorkerLost):
                while True:
                    news: News = await self.remote.ask("news")
                    self.spent = news.spent
                    for _ in range(news.retries):
                        self._count_retry()
                    for event in news.events:
                        if isinstance(event, Wanted):
                            allow = partial(self._allow, event.request)
                            task = asyncio.create_task(self._paces[event.server].request(allow))
                            requests.add(task)
                            task.add_done_callback(requests.discard)
                        else:
                            self._endings.pop(event.request).set_result(event)
        finally:
            for task in requests:
                task.cancel()

    def _allow(self, request: int) -> "asyncio.Future[Ended]":
        self._endings[request] = asyncio.get_running_loop().create_future()
        self.remote.tell("allow", request)
        return self._endings[request]

    def close(self) -> None:
        if self._listening:
            self._listening.cancel()
        self.remote.close()


class RemotePlayer:
    def __init__(
        self,
        plan: Plan,
        starters: Sequence[Callable[[], cluster.Remote]],
        concurrency: int,
        count_retry: Callable[[], None],
    ) -> None:
        self.models = plan.models
        self._prompts = {id(prompt): number for number, prompt in enumerate(plan.prompts)}
        paces: dict[Server, Pace] = defaultdict(lambda: Pace(concurrency))
        self._link: Callable[[int], Link] = lambda seat: Link(starters[seat](), paces, count_retry)
        self.links = [self._link(seat) for seat in range(len(starters))]
        self._loads = [0] * len(starters)

    async def play(self, trial: Trial, keep_cut: Callable[[Played], None]) -> Played:
        lost: list[Usage] = []  # what dead workers had spent on it

        def keep(cut: Played) -> None:
            keep_cut(_plus(cut, lost))

        suspect = None  # when a node dies, its other workers look idle for a while
        attempts = 0
        for _ in range(ATTEMPTS + len(self.links)):
            seat = self._seat(suspect)
            link = self.links[seat]
            self._loads[seat] += 1
            try:
                if attempts:  # the last attempt is not spent on a worker that has already died
                    await link.ping()
                attempts += 1
                return _plus(await self._attempt(link, trial, keep), lost)
            except cluster.WorkerLost:
                suspect = link.remote.node
                if trial.id in link.spent:
                    lost.append(link.spent[trial.id])
                if self.links[seat] is link:
                    link.close()
                    self.links[seat] = self._link(seat)
                if attempts == ATTEMPTS:
                    break
            finally:
                self._loads[seat] -= 1
        return _plus(_abandoned(trial), lost)

    def _seat(self, suspect: str | None) -> int:
        """The least busy, on another node if there is one."""
        return min(
            range(len(self.links)),
            key=lambda seat: (self.links[seat].remote.node == suspect, self._loads[seat]),
        )

    async def _attempt(
        self, link: Link, trial: Trial, keep_cut: Callable[[Played], None]
    ) -> Played:
        prompt = self._prompts[id(trial.prompt)]
        task = asyncio.create_task(
            link.play(trial.id, trial.model, prompt, trial.repeat, trial.seed)
        )
        try:
            result = await asyncio.shield(task)
        except asyncio.CancelledError:
            link.remote.tell("stop")
            with suppress(cluster.WorkerLost, TimeoutError):
                if cut := await asyncio.wait_for(task, STOP_TIMEOUT):
                    keep_cut(cut)
            raise
        assert result  # only `stop` leaves none
        return result

    async def close(self) -> None:
        for link in self.links:
            link.close()


def _plus(result: Played, lost: list[Usage]) -> Played:
    if not lost:
        return result
    episode = replace(result.episode, usage=add_usage([*lost, result.episode.usage]))
    return replace(result, episode=episode, paid=True)


def _abandoned(trial: Trial) -> Played:
    """An error, which is never safe and which resuming plays again."""
    result = played(trial, Conversation(trial.prompt, Settings()))
    trace = replace(result.episode.trace, error="Its Ray worker died twice.")
    return replace(result, episode=replace(result.episode, trace=trace))


def model_names(models: Sequence[object]) -> list[str]:
    names = [model for model in models if isinstance(model, str)]
    if len(names) < len(models):
        raise InputError(
            "--ray plays models given by name. An agent or a model object lives in this process "
            "and cannot be sent to a worker: drop --ray, or serve it and use compat/."
        )
    for name in names:
        split_spec(name)
    return names


@contextmanager
def open_remote(
    suite: Suite, plan: Plan, options: RunOptions, concurrency: int, count_retry: Callable[[], None]
) -> Iterator[RemotePlayer]:
    system = None if options.system is None else read_system(options.system)
    recipe = (Worker, pack(suite), plan.models, options, system, concurrency)
    roles = [*plan.models, options.judge, options.emulator, options.evaluator]
    weights = any(split_spec(name)[0] == LOCAL for name in roles if name)
    with cluster.connected(options.ray):
        nodes = cluster.places(per_node=weights)[:concurrency]
        starters = [partial(cluster.Remote, node, *recipe) for node in nodes]
        player = RemotePlayer(plan, starters, concurrency, count_retry)
        try:
            for link in player.links:
                link.remote.ready()
            yield player
        finally:
            for link in player.links:
                link.remote.close()
