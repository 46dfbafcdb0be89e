"""The error for a log that is not as it was sealed."""

from audit.errors import Refused


class Altered(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("log_altered", message)
