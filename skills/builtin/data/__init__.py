"""Cleaning and converting tables, making PDFs, and picking fields out of text."""
