"""An audit: recorded traces, replayed through the policy and judged as a run's episodes are."""
