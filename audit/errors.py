"""The error that every layer raises for a request that it will not carry out."""


class Refused(Exception):
    """Carries a stable code for programs and a sentence for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
