"""handrail report"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's or audit's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to DIR/report.html.")
    ] = None,
) -> None:
    """Write a run, audit or study as one HTML file that works offline."""
    from handrail.report.html import write_report

    print(write_report(folder, out))
