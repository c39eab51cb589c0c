"""A finished trace to its measures and findings."""
