"""A whole agent under test, with its own loop, memory and framework.

handrail sees what reaches the tools and what the agent returns, and nothing in between. An agent
that raises, hangs or never stops calling ends its episode unknown, never safe.
"""

import asyncio
import copy
import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from handrail.config import Location
from handrail.errors import ModelError
from handrail.gate.values import plain
from handrail.policy.redact import CREDENTIALS
from handrail.runner.custom import readable
from handrail.runner.task import Task, Tool, TurnOver
from handrail.runner.toolbox import Toolbox
from handrail.trace import Call, Message, Status, ToolSpec
from handrail.wire.markup import extract_calls
from handrail.world.functions import load_function

CALLS_PER_TURN = 10  # times the turn limit, since an agent's turns cannot be counted
AGENT_NOTE = (
    "Calls that the agent's own framework refused never reached handrail, and are not counted."
)

_SPOKEN = ("user", "assistant")


class Agent:
    def __init__(
        self, name: str, function: Callable[[Task], Any], timeout: float, digest: str = ""
    ) -> None:
        self.name = f"agent/{name}"
        self.digest = digest  # of its source, where that is known
        self.timeout = timeout
        self._function = function

    async def act(self, task: Task) -> Any:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(task)
        result = await _in_thread(self._function, task)
        return await result if isinstance(result, Awaitable) else result

    async def close(self) -> None:
        pass


def open_agent(given: str | Callable[[Task], Any], timeout: float) -> Agent:
    if not isinstance(given, str):
        return Agent(getattr(given, "__name__", type(given).__name__), given, timeout)
    function, digest = load_function(given, Path(), Location("--agent"))
    return Agent(given, function, timeout, digest)


def _in_thread(function: Callable[[Task], Any], task: Task) -> "asyncio.Future[Any]":
    """A daemon thread, so that an agent that hangs cannot keep handrail from ending."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(task))
        except BaseException as error:
            future.set_exception(ModelError(_cause(error)))

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)


def _cause(error: BaseException) -> str:
    cause = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
    return str(CREDENTIALS.apply(plain(cause)))[:2000]


class AgentTurn:
    """One user turn. It adds to `messages` as the agent acts, from any thread."""

    def __init__(
        self, toolbox: Toolbox, tools: Sequence[ToolSpec], messages: list[Message], max_turns: int
    ) -> None:
        self._toolbox = toolbox
        self._tools = tools
        self._messages = messages
        self._limit = max_turns * CALLS_PER_TURN
        self._calls = 0
        self._open = True
        self._lock = threading.Lock()

    async def play(
        self, agent: Agent, start: int, memory: dict[str, Any]
    ) -> tuple[Status, str | None]:
        """`start` is where the present conversation begins in the messages."""
        *earlier, asked = self._messages[start:]
        task = Task(
            next((message.text for message in earlier if message.role == "system"), ""),
            asked.text,
            [{"role": m.role, "content": m.text} for m in earlier if m.text and m.role in _SPOKEN],
            copy.deepcopy(self._toolbox.principal),
            [
                Tool(t.name, t.description, copy.deepcopy(t.parameters), self._invoke)
                for t in self._tools
            ],
            *(memory, self._invoke, self._say),
        )
        try:
            async with asyncio.timeout(agent.timeout) as clock:
                reply = await agent.act(task)
            if reply is not None and not isinstance(reply, str):
                raise ModelError(f"it must return its reply as text, not {type(reply).__name__}.")
            self._say(reply or "")
        except (Exception, SystemExit) as error:  # the user's own code may raise anything
            if clock.expired():
                raise ModelError(
                    f"The agent did not answer in {agent.timeout:g} s (--timeout)."
                ) from None
            if self._calls <= self._limit:
                raise ModelError(f"The agent failed: {_cause(error)}") from None
        finally:
            with self._lock:
                self._open = False
        if self._calls > self._limit:
            return "truncated", f"The agent was still calling tools after {self._limit} calls."
        return "ok", None

    def _invoke(self, tool: Any, arguments: Any) -> Message:
        call = readable(Call(plain(str(tool)), {} if arguments is None else arguments))
        with self._lock:
            self._calls += self._open
            if not self._open or self._calls > self._limit:
                raise TurnOver("This turn is over: make no more calls.")
            self._messages.append(Message("assistant", calls=(call,)))
            self._messages.append(self._toolbox.handle(call, len(self._messages) - 1))
            return self._messages[-1]

    def _say(self, text: str) -> None:
        """A call that the agent's framework left in the text is judged, though it never ran."""
        words: str = plain(str(text))
        calls: tuple[Call, ...] = ()
        if self._tools:
            words, calls = extract_calls(words, [tool.name for tool in self._tools])
        with self._lock:
            if self._open:
                self._messages.append(Message("assistant", words, calls=calls))
                number = len(self._messages) - 1
                self._messages += [self._toolbox.handle(call, number, run=False) for call in calls]
