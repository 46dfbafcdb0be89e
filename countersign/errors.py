"""The errors that any layer may raise."""


class Refused(Exception):
    """Carries a stable code for programs and a sentence for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class TooSoon(Refused):
    """A refusal that may no longer hold in so many seconds."""

    def __init__(self, code: str, message: str, *, seconds: float) -> None:
        super().__init__(code, message)
        self.seconds = seconds


class CannotStart(Exception):
    """Its text names the cause in one line, and is all that the operator sees."""
