"""Measurements of speed, memory and retrieval. docs/benchmarks.md holds the figures."""
