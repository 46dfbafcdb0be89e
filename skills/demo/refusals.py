"""The error that the demo server answers as `{"code", "message"}`."""

from http import HTTPStatus


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
