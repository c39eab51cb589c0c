"""A suite's files, packed for a worker that does not share this machine's disk.

Only files that the suite names travel. A worker that compiles them to any other suite refuses.
"""

import glob
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from handrail.config.yaml import load_yaml
from handrail.errors import InputError
from handrail.suite import Suite, load_suite, locate


class PackedSuite(Struct, frozen=True):
    main: str
    files: dict[str, bytes]  # by absolute path less its root, so that relative paths still meet
    digest: str


def pack(suite: Suite) -> PackedSuite:
    main = locate(suite.source)
    files = {_place(path): path.read_bytes() for path in _named(suite, main) if path.is_file()}
    return PackedSuite(_place(main), files, suite.digest)


def unpack(packed: PackedSuite) -> Suite:
    with tempfile.TemporaryDirectory(prefix="handrail-") as root:
        for place, data in packed.files.items():
            Path(root, place).parent.mkdir(parents=True, exist_ok=True)
            Path(root, place).write_bytes(data)
        try:
            suite = load_suite(Path(root, packed.main))
        except InputError as error:
            raise InputError(
                f"{str(error).replace(root, '')} Whatever a Python tool imports, and any file "
                "named by an absolute path, must be on every node."
            ) from None
    if suite.digest != packed.digest:
        raise InputError(
            "the suite differs there. A module or an absolute path that it names must hold the "
            "same on every node."
        )
    return suite


def _named(suite: Suite, main: Path) -> Iterator[Path]:
    parts = [main]
    for pattern in load_yaml(main)[0].get("include", ()):
        parts += [main.parent / name for name in glob.glob(pattern, root_dir=main.parent)]  # noqa: PTH207
    yield from parts
    yield from (Path(policy.at.file) for policy in suite.policies)
    tools = (tool for scenario in suite.scenarios for tool in scenario.tools.values())
    for source in {tool.written.python.rpartition(":")[0] for tool in tools if tool.written.python}:
        name = source if source.endswith(".py") else source.replace(".", "/") + ".py"
        yield from (part.parent / name for part in parts)


def _place(path: Path) -> str:
    return "/".join(Path(os.path.abspath(path)).parts[1:])  # noqa: PTH100, as links must stay
