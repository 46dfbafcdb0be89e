"""Limits on time, made short enough to meet."""

import pytest

from countersign import budgets


@pytest.fixture
def short_budget(monkeypatch):
    """What it stops would take hours, and what it lets through a millisecond."""
    monkeypatch.setattr(budgets, "SECONDS", 0.05)
    monkeypatch.setattr(budgets, "VALUES_A_SECOND", 10**9)
