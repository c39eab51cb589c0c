"""Where agents live. These modules only carry calls to a gate, and decide nothing."""
