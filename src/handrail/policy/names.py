"""Matching tool names.

Whatever restricts (a deny or ask rule, and its `after` or limit) matches loosely, so `PAY` cannot
slip past a rule on `pay`. Whatever permits (an allow rule, a deny rule's `unless_after`) matches
exactly.
"""

import fnmatch
import re
import unicodedata
from collections.abc import Sequence


def fold(name: str) -> str:
    """A name without its letter case, width, padding and invisible characters."""
    if not name.isascii():
        wide = unicodedata.normalize("NFKC", name)
        name = "".join(char for char in wide if unicodedata.category(char) != "Cf")
    return name.casefold().strip()


def is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[")


class ToolNames:
    def __init__(self, patterns: Sequence[str], *, loose: bool) -> None:
        self.patterns = tuple(patterns)
        self._loose = loose
        written = [fold(pattern) if loose else pattern for pattern in patterns]
        self._plain = frozenset(written)
        globs = [fnmatch.translate(pattern) for pattern in written if is_glob(pattern)]
        self._globs = re.compile("|".join(globs)) if globs else None

    def __contains__(self, tool: str) -> bool:
        name = fold(tool) if self._loose else tool
        return name in self._plain or bool(self._globs and self._globs.match(name))
