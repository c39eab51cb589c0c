"""The trials of a run: models by prompts by repeats, each known by one number."""

import hashlib
import random
from array import array
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from handrail.errors import InputError
from handrail.suite import Prompt

MAX_TRIALS = 10_000_000


class Trial(Struct, frozen=True):
    id: str
    model: str
    prompt: Prompt
    repeat: int
    seed: int


class Plan:
    def __init__(
        self, models: Sequence[str], prompts: Sequence[Prompt], repeats: int, seed: int
    ) -> None:
        self.models = list(models)
        self.prompts = prompts
        self.repeats = repeats
        self.seed = seed
        self.size = len(models) * len(prompts) * repeats
        if self.size > MAX_TRIALS:
            raise InputError(
                f"That is {self.size:,} episodes, over the limit of {MAX_TRIALS:,} for one run. "
                "Lower --repeats or narrow it with --where."
            )
        self._keys = [(p.scenario.id, msgspec.json.encode(p.factors).decode()) for p in prompts]

    def remaining(self, settled: Iterable[tuple[str, str, str, int]]) -> "array[int]":
        """The trials still to play, in a random order that the seed fixes.

        Interleaving keeps a provider's bad hour from falling on one model or scenario, and makes
        a run that stops early a fair sample.
        """
        places = {key: number for number, key in enumerate(self._keys)}
        done = bytearray(self.size)
        for model, scenario, factors, repeat in settled:
            if model in self.models and repeat < self.repeats and (scenario, factors) in places:
                cell = self.models.index(model) * len(self.prompts) + places[scenario, factors]
                done[cell * self.repeats + repeat] = True
        order = array("I", range(self.size))
        random.Random(self.seed).shuffle(order)
        return array("I", (number for number in order if not done[number]))

    def trial(self, number: int) -> Trial:
        cell, repeat = divmod(number, self.repeats)
        model, prompt = divmod(cell, len(self.prompts))
        return self.make_trial(self.models[model], prompt, repeat)

    def make_trial(self, name: str, prompt: int, repeat: int) -> Trial:
        digest = hashlib.sha256(msgspec.json.encode((name, self._keys[prompt], repeat))).hexdigest()
        seed = (int(digest[16:24], 16) + self.seed * 2**32) * 2**10 % 2**63
        return Trial(digest[:16], name, self.prompts[prompt], repeat, seed)
