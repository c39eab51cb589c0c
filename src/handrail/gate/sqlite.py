"""The gate store, format 1: one SQLite file, shared by any number of threads and processes.

Each index that any policy has used is registered in the file, and every writer files its calls
under all of them. So processes with different policies share one history, and a new rule sees
the calls that came before it.
"""

import hashlib
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any

import msgspec

from handrail.errors import InputError, StoreError
from handrail.ledger.chain import GENESIS, Entry, Row, decode_entry, seal
from handrail.policy.history import Index, IndexSpec, Mark, Past, marks

FORMAT = 1
BUSY_SECONDS = 20.0

_APPLICATION = 0x68726774  # "hrgt"
_SCHEMA = (
    "CREATE TABLE ledger (seq INTEGER PRIMARY KEY, session TEXT, hash TEXT, body TEXT)",
    "CREATE INDEX ledger_by_session ON ledger (session)",
    "CREATE TABLE calls (number INTEGER PRIMARY KEY, body BLOB)",
    "CREATE TABLE indexes (id TEXT PRIMARY KEY, spec BLOB)",
    # `total` runs over the marks of one key. It is text because it outgrows 64 bits.
    "CREATE TABLE marks (key BLOB, time REAL, number INTEGER, total TEXT, "
    "PRIMARY KEY (key, time, number)) WITHOUT ROWID",
    "CREATE TABLE records (kind TEXT, key TEXT, body BLOB, PRIMARY KEY (kind, key))",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)
_NEWEST = "ORDER BY time DESC, number DESC"
_ALWAYS = float("-inf")
_FOREVER = float("inf")

_encode = msgspec.json.Encoder().encode
_decode_past = msgspec.json.Decoder(Past).decode


def _digest(key: str) -> bytes:
    """Keys hold argument values, which may be secret."""
    return hashlib.sha256(key.encode()).digest()[:20]


_stores: "weakref.WeakSet[SqliteStore]" = weakref.WeakSet()
_paused: list["SqliteStore"] = []
_opening = threading.Lock()


def _before_fork() -> None:
    """A child inherits SQLite's record of its file locks, but not the locks, and loses writes."""
    _opening.acquire()
    _paused.extend(_stores)
    for store in _paused:
        store.pause()


def _after_fork() -> None:
    while _paused:
        _paused.pop().resume()
    _opening.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


class _Transaction:
    def __init__(self, store: "SqliteStore", begin: str, sync: bool | None) -> None:
        self._store = store
        self._begin = begin
        self._sync = sync

    def __enter__(self) -> None:
        self._store.begin(self._begin, self._sync)

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._store.end(error)


class SqliteStore:
    logs = True
    durable = True

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._file = path.absolute()
        if not create and not path.is_file():
            raise InputError(f"{path}: there is no gate store here.")
        self._indexes: list[Index] = []
        self._lock = threading.Lock()
        self._reconnect = self._closed = False
        with _opening:
            try:
                if create and not path.exists():  # its arguments and results are the owner's alone
                    path.parent.mkdir(parents=True, exist_ok=True)
                    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
                self._connect()
                self._inode = self._file.stat().st_ino
                self._prepare(create)
                self.id = self._stored_id()
            except (OSError, sqlite3.Error) as error:
                raise self._failure(error) from None
            _stores.add(self)

    def _connect(self) -> None:
        self._synced: bool | None = None
        self._db = sqlite3.connect(
            f"{self._file.as_uri()}?mode=rw",
            uri=True,
            isolation_level=None,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
        )
        self._db.execute("PRAGMA secure_delete = ON")  # a closed request held exact arguments
        self._db.execute("PRAGMA fullfsync = ON")
        self._db.execute("PRAGMA wal_autocheckpoint = 4000")

    def _stored_id(self) -> str:
        return (self.get("store", "id") or b"").decode()

    def _prepare(self, create: bool) -> None:
        identify = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if create and not self._db.execute(identify).fetchone()[2]:
            self._db.execute("PRAGMA page_size = 1024")  # each commit writes several whole pages
            self._enter_wal()
            with self.writing(sync=True):
                if not self._db.execute(identify).fetchone()[2]:  # or another process was first
                    for statement in _SCHEMA:
                        self._db.execute(statement)
                    name = os.urandom(8).hex()
                    self.put("store", "id", name.encode())
                    self.append(Entry(time=time.time(), kind="created", detail=name))
        application, version, _ = self._db.execute(identify).fetchone()
        if application != _APPLICATION:
            raise StoreError(f"{self.path}: this file is not a handrail gate store.")
        if version > FORMAT:
            raise StoreError(
                f"{self.path}: the store is in format {version}, and this handrail reads up to "
                f"format {FORMAT}. Upgrade handrail."
            )

    def _enter_wal(self) -> None:
        """SQLite does not wait for the lock that this needs, so starting processes take turns."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _failure(self, error: BaseException) -> StoreError:
        cause = getattr(error, "strerror", None) or error
        return StoreError(f"{self.path}: the gate store cannot be used: {cause}.")

    # Transactions

    def writing(self, sync: bool = False) -> _Transaction:
        return _Transaction(self, "BEGIN IMMEDIATE", sync)

    def reading(self) -> _Transaction:
        return _Transaction(self, "BEGIN", None)

    def begin(self, statement: str, sync: bool | None) -> None:
        self._lock.acquire()
        try:
            self._check_file(writes=sync is not None)
            if sync is not None and sync != self._synced:
                self._db.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                self._synced = sync
            self._db.execute(statement)
        except BaseException as error:
            self.end(error)
            raise

    def _check_file(self, *, writes: bool) -> None:
        """Writes to a file that was deleted or replaced would go where nobody can read them."""
        try:
            if self._closed:
                raise OSError("it was closed")
            if self._reconnect:
                self._connect()
                self._reconnect = self._stored_id() != self.id
            if self._reconnect or (writes and self._file.stat().st_ino != self._inode):
                raise OSError("its file was replaced")
        except OSError as error:
            raise self._failure(error) from None

    def end(self, error: BaseException | None) -> None:
        try:
            if error is None:
                self._db.execute("COMMIT")
        except sqlite3.Error as failure:
            error = failure
        finally:
            with suppress(sqlite3.Error):
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")
            self._lock.release()
        if isinstance(error, sqlite3.Error | msgspec.DecodeError):
            raise self._failure(error) from None

    def pause(self) -> None:
        """Let go of the file, and keep transactions waiting until `resume`."""
        self._lock.acquire()
        self._db.close()
        self._reconnect = True

    def resume(self) -> None:
        self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    # History

    def register(self, indexes: Sequence[Index]) -> None:
        with self.reading():
            known = {row[0] for row in self._db.execute("SELECT id FROM indexes")}
        for index in (index for index in indexes if index.id not in known):
            with self.writing(sync=True):
                insert = "INSERT OR IGNORE INTO indexes VALUES (?, ?)"
                if self._db.execute(insert, (index.id, _encode(index.spec))).rowcount:
                    for number, body in self._db.execute("SELECT * FROM calls ORDER BY number"):
                        self._file_call(index, _decode_past(body), number)

    def _all_indexes(self) -> list[Index]:
        query = "SELECT spec FROM indexes WHERE rowid > ? ORDER BY rowid"
        for (spec,) in self._db.execute(query, (len(self._indexes),)).fetchall():
            self._indexes.append(Index(msgspec.json.decode(spec, type=IndexSpec)))
        return self._indexes

    def add_call(self, past: Past, kept: Past) -> int:
        insert = "INSERT INTO calls (body) VALUES (?)"
        number = self._db.execute(insert, (_encode(kept),)).lastrowid or 0
        for index in self._all_indexes():
            self._file_call(index, past, number)
        return number

    def end_call(self, number: int, started: Past, ended: Past, kept: Past) -> bool:
        row = self._db.execute("SELECT body FROM calls WHERE number = ?", (number,)).fetchone()
        if row is None or _decode_past(row[0]).state != "running":
            return False
        self._db.execute("UPDATE calls SET body = ? WHERE number = ?", (_encode(kept), number))
        indexes = [index for index in self._all_indexes() if index.reads_outcome]
        old, new = marks(indexes, started), marks(indexes, ended)
        delete = "DELETE FROM marks WHERE key = ? AND time = ? AND number = ?"
        for mark in old - new:  # such marks are never counted, so no total changes
            self._db.execute(delete, (_digest(mark.key), ended.time, number))
        for mark in new - old:
            self._add(mark, ended, number, counted=False)
        return True

    def _file_call(self, index: Index, past: Past, number: int) -> None:
        if mark := index.mark(past):
            self._add(mark, past, number, counted=index.spec.counted)

    def _add(self, mark: Mark, past: Past, number: int, *, counted: bool) -> None:
        key, total = _digest(mark.key), 0
        if counted:  # even an amount of 0 carries the running total forward
            later = "SELECT time, number, total FROM marks WHERE key = ? AND time > ?"
            update = "UPDATE marks SET total = ? WHERE key = ? AND time = ? AND number = ?"
            for when, other, old in self._db.execute(later, (key, past.time)).fetchall():
                # Only when a clock has gone back.
                self._db.execute(update, (str(int(old) + mark.amount), key, when, other))
            total = self._total(key, "<=", past.time) + mark.amount
        insert = "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)"
        self._db.execute(insert, (key, past.time, number, str(total)))

    def _total(self, key: bytes, comparison: str, when: float | None) -> int:
        query = f"SELECT total FROM marks WHERE key = ? AND time {comparison} ? {_NEWEST} LIMIT 1"
        row = self._db.execute(query, (key, when)).fetchone()
        return int(row[0]) if row else 0

    def exists(self, key: str, since: float | None) -> bool:
        query = "SELECT 1 FROM marks WHERE key = ? AND time >= ? LIMIT 1"
        values = (_digest(key), _ALWAYS if since is None else since)
        return self._db.execute(query, values).fetchone() is not None

    def total(self, key: str, since: float | None) -> int:
        digest = _digest(key)
        whole = self._total(digest, "<", _FOREVER)
        return whole - self._total(digest, "<", since) if whole and since is not None else whole

    def calls(self, key: str, since: float | None) -> Iterator[Past]:
        query = (
            "SELECT body FROM marks JOIN calls USING (number) "
            f"WHERE key = ? AND time >= ? {_NEWEST}"
        )
        cursor = self._db.execute(query, (_digest(key), _ALWAYS if since is None else since))
        return (_decode_past(row[0]) for row in cursor)

    def forget(self, key: str) -> None:
        self._db.execute("DELETE FROM marks WHERE key = ?", (_digest(key),))

    # Ledger

    def append(self, entry: Entry) -> int:
        head = self._db.execute("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1").fetchone()
        seq, prev = head or (0, GENESIS)
        self._db.execute("INSERT INTO ledger VALUES (?, ?, ?, ?)", seal(entry, seq + 1, prev))
        return entry.seq

    def entries(self, session: str, last: int | None = None) -> list[Entry]:
        query = "SELECT body FROM ledger WHERE session = ? ORDER BY seq DESC LIMIT ?"
        rows = self._db.execute(query, (session, last or -1)).fetchall()
        return [decode_entry(row[0]) for row in reversed(rows)]

    def sessions(self) -> Iterator[str]:
        query = "SELECT session FROM ledger GROUP BY session ORDER BY min(seq)"
        return (row[0] for row in self._db.execute(query))

    def rows(self, session: str | None = None) -> Iterator[Row]:
        where, values = ("", ()) if session is None else ("WHERE session = ?", (session,))
        # As bytes, so that a damaged entry fails its hash instead of stopping the reader.
        query = f"SELECT seq, session, hash, CAST(body AS BLOB) FROM ledger {where} ORDER BY seq"
        for seq, name, digest, body in self._db.execute(query, values):
            yield Row(seq, name, digest, (body or b"").decode(errors="replace"))

    # Records

    def get(self, kind: str, key: str) -> bytes | None:
        query = "SELECT body FROM records WHERE kind = ? AND key = ?"
        row: Any = self._db.execute(query, (kind, key)).fetchone()
        return bytes(row[0]) if row else None

    def put(self, kind: str, key: str, body: bytes | None) -> None:
        if body is None:
            self._db.execute("DELETE FROM records WHERE kind = ? AND key = ?", (kind, key))
        else:
            self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, key, body))

    def scan(self, kind: str, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        query = "SELECT key, body FROM records WHERE kind = ? AND key >= ? AND key < ? ORDER BY key"
        return iter(self._db.execute(query, (kind, prefix, prefix + "\U0010ffff")).fetchall())
