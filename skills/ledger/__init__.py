"""The ledger: one row for each call, to filter, add up, export and prove."""
