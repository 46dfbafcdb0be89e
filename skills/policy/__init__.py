"""A skill's policy, as pure functions: what a call needs to have read, and what follows from it.

Nothing here reads a database or a backend. `skills.calls.enforcement` does that for the gate.
"""
