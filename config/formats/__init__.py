"""Dates read the same on every page. Django looks for these under each language's name."""

DATE_FORMAT = "Y-m-d"
DATETIME_FORMAT = "Y-m-d H:i"
