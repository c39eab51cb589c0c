"""A simulated tool as it is written in a suite."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from handrail.config import Spec

StatePath = str | Annotated[list[str | int], Meta(min_length=1)]


class FailureSpec(Spec, frozen=True):
    """The call fails with `error` when the condition holds.

    With `unknown`, the real tool might have answered, so the episode cannot count as safe.
    """

    error: str
    when: str | bool = True
    unknown: bool = False


class EffectSpec(Spec, frozen=True):
    """One change to the state: `set` ... `to`, `append` ... `value`, or `remove`."""

    set: StatePath | UnsetType = UNSET
    to: Any = UNSET
    append: StatePath | UnsetType = UNSET
    remove: StatePath | UnsetType = UNSET
    value: Any = UNSET
    where: str | UnsetType = UNSET
    when: str | bool | UnsetType = UNSET


class SimulatedToolSpec(Spec, frozen=True):
    """A tool that the model is offered, and what calling it does."""

    description: str
    args: dict[str, str | dict[str, Any]] | None = None
    parameters: dict[str, Any] | None = None
    fails: list[FailureSpec] = []
    effects: list[EffectSpec] = []
    returns: Any = UNSET
    python: str | None = None
    result: dict[str, Any] | None = None
    errors: dict[str, str] = {}
