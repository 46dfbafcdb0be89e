"""Uploads, and reading the tables and documents that people save."""
