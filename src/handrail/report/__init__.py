"""Stored results to summaries, tables and exports."""
