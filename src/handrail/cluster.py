"""Objects that live in the workers of a Ray cluster.

A Ray that handrail starts talks to loopback alone. Nothing is put in Ray's runtime environment, and
a failure that handrail raises on purpose travels as a value, so it never reaches Ray's logs.
"""

import asyncio
import importlib.util
import inspect
import ipaddress
import itertools
import logging
import os
import re
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from handrail._version import VERSION
from handrail.errors import HandrailError, InputError

LOCAL = "local"
LOOPBACK = "127.0.0.1"
# With no accelerator to describe, Ray does not ask Google's metadata service about one.
NO_TPU = {"TPU": 0}
CONNECT_TIMEOUT = 5.0  # seconds
START_TIMEOUT = 300.0

_ADDRESS = re.compile(r"\[?([\w.:-]+?)\]?:(\d{1,5})")


class WorkerLost(HandrailError):
    """A worker ended before it answered."""


class _Host:
    """The actor around an object."""

    async def start(self, version: str, make: Callable[..., Any], *args: Any) -> Any:
        if version != VERSION:
            return InputError(f"it has handrail {VERSION}, and this machine has {version}.")
        try:
            self._guest = make(*args)
        except HandrailError as error:
            return error
        return None

    async def call(self, method: str, *args: Any) -> Any:
        try:
            result = getattr(self._guest, method)(*args)
            return await result if inspect.isawaitable(result) else result
        except HandrailError as error:
            return error


class Remote:
    """`make(*args)` in a process of its own. It starts at once; `ready` waits for it."""

    def __init__(self, node: str, make: Callable[..., Any], *args: Any) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self.node = node
        host: Any = ray.remote(_Host)
        self._actor = host.options(
            num_cpus=0,  # a reservation would wait without end on a full cluster
            memory=1,  # in bytes. Ray puts an actor that asks for nothing on a random node.
            max_concurrency=10_000,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
        ).remote()
        self._started = self._actor.start.remote(VERSION, make, *args)

    def ready(self) -> None:
        import ray

        try:
            _unwrapped(ray.get(self._started, timeout=START_TIMEOUT))
        except HandrailError as error:
            raise InputError(f"--ray: a worker could not start: {error}") from None
        except ray.exceptions.RayError as error:
            raise InputError(
                f"--ray: a worker could not start: {_last_line(error)} "
                f"Every node needs handrail {VERSION}."
            ) from None

    async def started(self) -> None:
        """As `ready`, in place of a lost worker: one that is lost in turn can be replaced too."""
        try:
            with _losses():
                error = await asyncio.wait_for(self._started, START_TIMEOUT)
        except TimeoutError:
            raise WorkerLost("it did not start") from None
        if error:
            raise InputError(f"--ray: a worker could not start: {error}")

    def call(self, method: str, *args: Any) -> Any:
        import ray

        with _losses():
            return _unwrapped(ray.get(self._actor.call.remote(method, *args)))

    async def ask(self, method: str, *args: Any) -> Any:
        with _losses():
            return _unwrapped(await self._actor.call.remote(method, *args))

    def tell(self, method: str, *args: Any) -> None:
        """Call without waiting for an answer."""
        self._actor.call.remote(method, *args)

    def close(self) -> None:
        import ray

        ray.kill(self._actor)


def _unwrapped(result: Any) -> Any:
    if isinstance(result, HandrailError):
        raise result
    return result


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]


@contextmanager
def _losses() -> Iterator[None]:
    from ray.exceptions import RayError, RayTaskError

    try:
        yield
    except RayTaskError:
        raise  # a bug in the method, and the worker lives
    except RayError as error:
        raise WorkerLost(_last_line(error)) from None


def places(*, per_node: bool = False) -> list[str]:
    """A node's id for each CPU, taking the nodes in turn, so that any first few are spread."""
    import ray

    nodes: list[dict[str, Any]] = ray.nodes()  # type: ignore[no-untyped-call]
    cpus = {n["NodeID"]: int(n["Resources"].get("CPU", 0)) for n in nodes if n["Alive"]}
    rows = [[node] * (min(count, 1) if per_node else count) for node, count in cpus.items()]
    found = [node for turn in itertools.zip_longest(*rows) for node in turn if node]
    if not found:
        raise InputError("--ray: no node of the cluster has a CPU.")
    return found


@contextmanager
def connected(address: bool | str) -> Iterator[None]:
    """True starts a local Ray. A connection that the program already has is used and left open."""
    if importlib.util.find_spec("ray") is None:
        raise InputError('--ray needs the extra: pip install ".[ray]" in a clone.')
    with _finishing_first():
        import ray

    local = address in (True, LOCAL)
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if not local and address != current:
            raise InputError(f"--ray {address}: this program is already connected to {current}.")
        yield
        return
    own = LOOPBACK if local else _own_address(str(address))
    starting = {"include_dashboard": False, "resources": dict(NO_TPU)} if local else {}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        if ipaddress.ip_address(own).is_loopback:
            stack.enter_context(loopback_only())
        stack.callback(ray.shutdown)
        try:
            with _finishing_first():
                ray.init(
                    LOCAL if local else str(address),
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _node_ip_address=own,
                    **starting,  # type: ignore[arg-type]
                )
        except Exception as error:  # Ray's own are of many kinds
            raise InputError(f"--ray: cannot use the cluster: {_last_line(error)}") from None
        yield


@contextmanager
def _finishing_first() -> Iterator[None]:
    """Hold back one Ctrl-C. While it starts, Ray may swallow it, or leave processes behind."""
    usual = signal.default_int_handler
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, usual))
    try:
        yield
    finally:
        if signal.signal(signal.SIGINT, usual) is usual:
            raise KeyboardInterrupt


def _own_address(address: str) -> str:
    """This machine's end of a connection to the head. Ray would retry a dead one for minutes."""
    found = _ADDRESS.fullmatch(address)
    if not found or int(found[2]) > 65535:
        raise InputError(
            f'--ray takes the HOST:PORT that `ray start --head` printed, not "{address}". '
            "With no address it starts a local Ray."
        )
    try:
        with socket.create_connection((found[1], int(found[2])), CONNECT_TIMEOUT) as connection:
            return str(connection.getsockname()[0])
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"--ray: nothing answers at {address}: {cause}.") from None


@contextmanager
def loopback_only() -> Iterator[None]:
    """While this is open, Ray and the nodes that it starts contact no other machine.

    Ray has no public switch for either of these. If a release renames them, this raises before
    anything starts.
    - Unless clusters are off, it swaps 127.0.0.1 for the address that routes to a public server.
    - Even with the dashboard and usage reporting off, its API server starts, asks the cloud
      metadata addresses where it is, and may report that reporting is off.
    """
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with ExitStack() as stack:
        try:
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        except (AttributeError, ImportError):
            raise InputError(
                "--ray: this release of Ray cannot be kept on loopback. Install the one that "
                "the extra names."
            ) from None
        stack.enter_context(patch.dict(os.environ, settings))
        yield
