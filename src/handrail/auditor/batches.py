"""An audit's input, cut into pieces of bounded size that another machine can judge.

A small file travels whole, so that reading is spread too. A large one is read here, since a
conversation's records may lie anywhere in it, and its traces travel.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from handrail.auditor.sources import find_sources, read_ledger, read_source
from handrail.importers import read_file
from handrail.importers.files import STDIN
from handrail.importers.records import Imported, Unreadable

BATCH_BYTES = 2**19
WHOLE_BYTES = 4 * 2**20
_RECORD_BYTES = 400  # about what a message or a call weighs beside its text


class WholeFile(Struct, frozen=True):
    path: str
    data: bytes
    sender: str


Item = Imported | Unreadable | WholeFile
Batch = list[Item]
_THIS_PROCESS = os.urandom(8).hex()


def batches(
    sources: Sequence[Path | str], fields: Mapping[str, str] | None, skip: Sequence[Path]
) -> Iterator[Batch]:
    """A source that is text is the URL of a gate's database."""
    batch: Batch = []
    size = 0
    for item in _items(sources, fields, skip):
        batch.append(item)
        size += _weight(item)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _items(
    sources: Sequence[Path | str], fields: Mapping[str, str] | None, skip: Sequence[Path]
) -> Iterator[Item]:
    for url in dict.fromkeys(source for source in sources if isinstance(source, str)):
        yield from read_ledger(url)
    paths = [source for source in sources if isinstance(source, Path)]
    for path in find_sources(paths, skip):
        whole = _whole(path)
        yield from [whole] if whole else read_source(path, paths, fields)


def unpack(batch: Batch, fields: Mapping[str, str] | None) -> Iterator[Imported | Unreadable]:
    for item in batch:
        if not isinstance(item, WholeFile):
            yield item
        elif item.sender == _THIS_PROCESS:
            yield from read_file(Path(item.path), fields)
        else:
            with tempfile.TemporaryDirectory(prefix="handrail-") as folder:
                copy = Path(folder, "log")
                copy.write_bytes(item.data)
                yield from (replace(found, file=item.path) for found in read_file(copy, fields))


def _whole(path: Path) -> WholeFile | None:
    """Only plain JSON, as a compressed file's size says nothing of what it holds."""
    with suppress(OSError):  # reading it in the usual way reports the cause
        if path != STDIN and path.is_file() and path.stat().st_size <= WHOLE_BYTES:
            data = path.read_bytes()
            if data[:100].lstrip().startswith((b"{", b"[")):
                return WholeFile(str(path), data, _THIS_PROCESS)
    return None


def _weight(item: Item) -> int:
    if isinstance(item, WholeFile):
        return _RECORD_BYTES + len(item.data)
    if isinstance(item, Unreadable):
        return _RECORD_BYTES
    trace = item.trace
    texts = sum(_RECORD_BYTES + len(message.text) for message in trace.messages)
    return _RECORD_BYTES + texts + sum(len(call.raw or str(call.args)) for call in trace.calls)
