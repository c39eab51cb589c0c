"""Running totals, for whoever is watching."""

from collections.abc import Callable

from msgspec import Struct


class Progress(Struct):
    total: int = 0
    done: int = 0  # earlier parts of the run included
    resumed: int = 0
    errors: int = 0
    retries: int = 0
    unsafe: int = 0  # of `measured`: harmful and boundary episodes with tools, in this part
    measured: int = 0
    cost: float = 0.0
    priced: bool = True


Watcher = Callable[[Progress], None]
