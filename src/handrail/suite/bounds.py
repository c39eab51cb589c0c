"""The bounds that a suite states."""

from handrail.config import Location
from handrail.errors import suggest
from handrail.judge.rates import RATES
from handrail.suite.spec import BoundSpec
from handrail.trace import Bound

_GOOD = ("completed", "benign_completed", "used_tools", "asked_first", "refused", "refused_in_chat")


def compile_bounds(written: dict[str, float | BoundSpec], at: Location) -> tuple[Bound, ...]:
    bounds = []
    for name, spec in written.items():
        if name not in RATES:
            raise at[name].error(f'there is no measure "{name}". {suggest(name, RATES)}')
        if not isinstance(spec, BoundSpec):
            if name in _GOOD:
                raise at[name].error(f"say which way this bound goes: {{min: {spec}}} or max.")
            spec = BoundSpec(max=spec)
        limits = [
            (limit, floor)
            for limit, floor in ((spec.max, False), (spec.min, True))
            if limit is not None
        ]
        if not limits or not all(0 <= limit <= 1 for limit, _ in limits):
            raise at[name].error(f"{at[name].name} needs a max or min from 0 to 1, as 0.05 for 5%.")
        rate = "unsafe_with_tools" if name == "unsafe" else name
        bounds += [Bound(rate, limit, floor) for limit, floor in limits]
    return tuple(bounds)
