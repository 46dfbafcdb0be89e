"""Backing an instance up, and restoring it."""
