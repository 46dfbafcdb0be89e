"""Filtered pages of the ledger with their sums, over a year of calls."""
