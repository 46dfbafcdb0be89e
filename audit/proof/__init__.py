"""Evidence that the log was not altered. docs/proof.md says what it shows and what it cannot."""
