"""Models by name. Opening one checks what can be checked, and touches no network."""

from handrail.models.base import Model, ModelOptions
from handrail.models.prices import estimate_cost
from handrail.models.providers import LOCAL, split_spec

__all__ = ["estimate_cost", "open_model"]


def open_model(spec: str, options: ModelOptions) -> Model:
    """The model called PREFIX/NAME. Raises InputError if it could never be reached."""
    prefix, _ = split_spec(spec)
    if prefix == LOCAL:
        from handrail.models.local import LocalModel

        return LocalModel(spec, options)
    from handrail.models.hosted import HostedModel

    return HostedModel(spec, options)
