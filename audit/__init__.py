"""The append-only log: events, masking, sealing, proof, search and erasure."""
