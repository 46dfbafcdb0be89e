"""The errors that any layer may raise."""


class Refused(Exception):
    """Carries a stable code for programs and a sentence for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class CannotStart(Exception):
    """Its text names the cause in one line, and is all that the operator sees."""
