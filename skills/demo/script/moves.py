"""What the script can do in a turn, and what it gets back."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Call:
    skill: str
    arguments: dict[str, object]
    remark: str = ""  # said along with it


class Result(BaseModel):
    status: str
    code: str = ""
    message: str = ""
    data: Any = None  # for a question, the user's answer
    changes: list[dict[str, str]] = []


Move = Call | list[Call]
# It yields a call or several, receives the data of their results, and finally returns the answer.
Plan = Generator[Move, Any, str]


def call(skill: str, **arguments: object) -> Call:
    return Call(skill, {name: value for name, value in arguments.items() if value is not None})
