"""Other tools' logs to traces."""
