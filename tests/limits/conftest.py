"""Limits on time, made short enough to meet."""

import pytest

from countersign import cpu_limits


@pytest.fixture
def short_limit(monkeypatch):
    """What it stops would take hours, and what it lets through a millisecond."""
    monkeypatch.setattr(cpu_limits, "SECONDS", 0.05)
    monkeypatch.setattr(cpu_limits, "VALUES_A_SECOND", 10**9)
