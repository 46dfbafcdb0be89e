"""What belongs to no app: errors, ids, JSON, messages, locks, leases and outbound HTTP."""
