"""Wait for asynchronous work from ordinary code."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def wait_for(work: Coroutine[Any, Any, None]) -> None:
    """Run to the end, also where this thread already has an event loop, as a notebook does."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(work)
        return
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    finished = threading.Event()

    def drive() -> None:
        with suppress(BaseException):  # raised again below, in the caller's thread
            loop.run_until_complete(task)
        finished.set()

    threading.Thread(target=drive).start()
    try:
        finished.wait()
    except KeyboardInterrupt:
        loop.call_soon_threadsafe(task.cancel)
        finished.wait()
        raise
    finally:
        loop.close()
    task.result()
