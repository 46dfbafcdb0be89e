"""Prometheus metrics. All come from PostgreSQL, so every web process gives the same."""
