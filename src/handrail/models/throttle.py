"""A limit on requests in flight that halves when the server pushes back, then creeps up again."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

_MOST_SUCCESSES_PER_STEP = 8


class Throttle:
    def __init__(self, most: int) -> None:
        self.limit = self._most = most
        self._slots = asyncio.Semaphore(most)
        self._owed = 0  # slots to retire as they come free
        self._successes = 0
        self._cuts = 0
        self._pauses = 0
        self._resumed = asyncio.Event()

    async def acquire(self) -> int:
        """Wait for a slot. Returns the ticket that `back_off` takes."""
        while True:
            await self._slots.acquire()
            if self._owed:
                self._owed -= 1
            elif self._pauses:
                self._slots.release()
                await self._resumed.wait()
            else:
                return self._cuts

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No request starts meanwhile: a server's wait is meant for them all."""
        self._pauses += 1
        self._resumed.clear()
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._resumed.set()

    def release(self) -> None:
        self._slots.release()

    def back_off(self, ticket: int) -> None:
        # Requests that were in flight together are refused together. That is one signal.
        if ticket == self._cuts:
            self._cuts += 1
            self._successes = 0
            self._owed += self.limit // 2
            self.limit -= self.limit // 2

    def succeed(self) -> None:
        if self.limit == self._most:
            return
        self._successes += 1
        if self._successes >= min(self.limit, _MOST_SUCCESSES_PER_STEP):
            self._successes = 0
            self.limit += 1
            if self._owed:
                self._owed -= 1
            else:
                self._slots.release()
