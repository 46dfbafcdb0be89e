"""Telling people and programs what waits for them, from an outbox."""
