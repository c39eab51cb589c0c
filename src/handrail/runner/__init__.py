"""Play, schedule and resume episodes."""
