"""Look for a refusal direction in an open model, and measure what tools do to it."""
