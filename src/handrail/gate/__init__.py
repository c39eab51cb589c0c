"""Enforce decisions: history, approvals, holds and the ledger, behind one transaction."""
