"""What becomes of a person's work when they lose access."""
