"""An object in a child process on this machine.

multiprocessing would run the user's main script again in each child, or fork a process that has
threads. This child imports only handrail, and ends when its parent's pipe closes.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from handrail.cluster import WorkerLost

_PIPE_BYTES = 2**20  # a whole batch, so that the parent's thread needs the GIL only once for it


class Child:
    """`make(*args)`, behind the methods of `cluster.Remote`."""

    def __init__(self, make: Callable[..., Any], *args: Any) -> None:
        self._start = (make, *args)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # the parent repeats failed work, and meets its error
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent
            pipesize=_PIPE_BYTES,
        )

    def ready(self) -> None:
        self._exchange(self._start)

    def call(self, method: str, *args: Any) -> Any:
        return self._exchange((method, *args))

    def _exchange(self, message: tuple[Any, ...]) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            _send(message, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise WorkerLost(str(error)) from None

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes, and waits
            pass


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    make, *args = pickle.load(requests)
    guest = make(*args)
    _send(None, answers)
    with suppress(EOFError):
        while True:
            method, *args = pickle.load(requests)
            _send(getattr(guest, method)(*args), answers)


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
