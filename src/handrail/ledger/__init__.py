"""The gate's log: entries chained by hash, and signed checkpoints of the chain's head."""

from handrail.ledger.chain import GENESIS, Entry, Row, seal
from handrail.ledger.verify import Checkpoint, Verification, make_checkpoint, verify_chain

__all__ = [
    "GENESIS",
    "Checkpoint",
    "Entry",
    "Row",
    "Verification",
    "make_checkpoint",
    "seal",
    "verify_chain",
]
