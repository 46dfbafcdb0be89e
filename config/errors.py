"""The error for an instance that is set up wrongly."""


class CannotStart(Exception):
    """Its text names the cause in one line, and is all that the operator sees."""
