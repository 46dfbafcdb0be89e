"""Measurements of speed and memory. docs/benchmarks.md holds the results."""
