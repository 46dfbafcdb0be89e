"""Proving a workflow sound before it is published."""
