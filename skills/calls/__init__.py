"""The gate, and everything that happens to a call after it."""
