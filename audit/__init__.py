"""The append-only log, and the ids and JSON text that every layer above it stores."""
