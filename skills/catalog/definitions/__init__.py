"""Definitions: the one parsed form of what files, forms and importers describe."""
