"""Word, PDF and plain files as the text that their pages show."""
