"""Watching over standing approvals: their status, their spot checks, and alerts about them.

`skills.catalog.releases.standing` gives and revokes them, and `skills.policy` applies them.
"""
