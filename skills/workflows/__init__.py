"""Carrying workflows out: each step through the gate, and nothing done twice."""
