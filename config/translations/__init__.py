"""Keeping the Chinese catalogue complete: `python -m config.translations [--check]`."""
