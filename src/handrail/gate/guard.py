"""The decorator for plain functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol

from handrail.errors import InputError
from handrail.gate.outcome import Blocked, Outcome


class _Caller(Protocol):
    @property
    def call(self) -> Callable[..., Outcome]: ...

    @property
    def acall(self) -> Callable[..., Any]: ...


def guarded(
    session: _Caller, function: Callable[..., Any], name: str | None, hooks: dict[str, Any]
) -> Callable[..., Any]:
    tool = name or getattr(function, "__name__", "")
    if not tool:
        raise InputError("This callable has no name of its own: give guard a name=.")
    signature = inspect.signature(function)
    kinds = {parameter.kind: parameter.name for parameter in signature.parameters.values()}
    if inspect.Parameter.VAR_POSITIONAL in kinds or inspect.Parameter.POSITIONAL_ONLY in kinds:
        raise InputError(
            f"{tool} cannot be guarded: rules read arguments by name, and it has *args or /."
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"{tool} cannot be guarded: a generator runs after its call has ended.")
    defaults = {
        parameter.name: parameter.default
        for parameter in signature.parameters.values()
        if parameter.default is not parameter.empty and parameter.default is not None
    }

    def by_name(args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """Defaults are included, since they are what would run."""
        named = dict(signature.bind(*args, **keywords).arguments)
        extra = named.pop(kinds.get(inspect.Parameter.VAR_KEYWORD, ""), {})
        return {**defaults, **named, **extra}

    @functools.wraps(function)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        return _unwrap(session.call(tool, by_name(args, keywords), function, **hooks))

    @functools.wraps(function)
    async def async_wrapper(*args: Any, **keywords: Any) -> Any:
        return _unwrap(await session.acall(tool, by_name(args, keywords), function, **hooks))

    return async_wrapper if inspect.iscoroutinefunction(function) else wrapper


def _unwrap(outcome: Outcome) -> Any:
    if outcome.status in ("denied", "pending"):
        raise Blocked(outcome)
    if outcome.error is None:
        return outcome.result
    raise outcome.error
