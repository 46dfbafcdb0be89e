"""Who did something. Every change names its actor; the system is one too."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Actor:
    kind: Literal["person", "agent", "system"]
    id: str
    name: str


SYSTEM = Actor("system", "system", "system")
OPERATOR = Actor("system", "operator", "operator")  # whoever has the command line
