"""Ed25519 keys, version 1, and signed records.

A signature covers the record's kind as well as its bytes, so that a signed checkpoint can never
be passed off as an approval.
"""

import base64
import binascii
import os
import re
from pathlib import Path

from msgspec import Struct

from handrail.config import read_text
from handrail.errors import InputError

PRIVATE_PREFIX = "handrail-private-key-v1-"
PUBLIC_PREFIX = "ed25519-v1-"

_BODY = "[A-Za-z0-9_-]{43}"


class Versioned(Struct, frozen=True):
    """A signed record's version, read first, since a newer one may have other fields."""

    version: int


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text: str) -> bytes:
    """Raises ValueError unless `text` is exactly what `encode` writes."""
    try:
        data = base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
    except binascii.Error as error:
        raise ValueError(str(error)) from None
    if encode(data) != text:
        raise ValueError("not base64url")
    return data


def is_public_key(text: str) -> bool:
    return re.fullmatch(PUBLIC_PREFIX + _BODY, text) is not None


def _message(kind: str, data: bytes) -> bytes:
    return f"handrail {kind}\n".encode() + data


class PrivateKey:
    def __init__(self, seed: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PUBLIC_PREFIX + encode(self._key.public_key().public_bytes_raw())

    @classmethod
    def create(cls, path: Path) -> "PrivateKey":
        """Write a new key that only its owner can read. An existing file is never replaced."""
        seed = os.urandom(32)
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                with os.fdopen(descriptor, "w") as file:
                    file.write(f"{PRIVATE_PREFIX}{encode(seed)}\n")
            except OSError:
                path.unlink()  # half a key would stand in the way of the next try
                raise
        except FileExistsError:
            raise InputError(f"{path}: this file exists, and was left alone.") from None
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
        return cls(seed)

    @classmethod
    def load(cls, path: Path) -> "PrivateKey":
        if str(path).startswith((PRIVATE_PREFIX, PUBLIC_PREFIX)):
            raise InputError("Give the path of the private key's file, not a key itself.")
        text = read_text(path).strip()
        if re.fullmatch(PRIVATE_PREFIX + _BODY, text):
            return cls(base64.urlsafe_b64decode(text.removeprefix(PRIVATE_PREFIX) + "="))
        if re.match(r"handrail-private-key-v(?!1-)\d", text):
            raise InputError(f"{path}: this key is from a newer handrail. Upgrade handrail.")
        what = "a public key" if is_public_key(text) else "not a handrail key"
        raise InputError(f"{path}: this is {what}. Give the file that `handrail keygen` wrote.")

    def sign(self, kind: str, data: bytes) -> str:
        return encode(self._key.sign(_message(kind, data)))


def verify(public: str, kind: str, data: bytes, signature: str) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        key = Ed25519PublicKey.from_public_bytes(decode(public.removeprefix(PUBLIC_PREFIX)))
        key.verify(decode(signature), _message(kind, data))
    except (InvalidSignature, ValueError):
        return False
    return is_public_key(public)
