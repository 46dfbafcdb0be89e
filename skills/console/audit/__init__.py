"""Searching the audit log, in the console and over REST."""
