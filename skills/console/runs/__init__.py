"""Asking an agent, watching its run, and what it remembers."""
