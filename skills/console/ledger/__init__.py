"""The ledger's page, downloads and REST routes."""
