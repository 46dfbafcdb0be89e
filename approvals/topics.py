"""What people call a notice's topic, which is stored as the name of a skill or an agent."""

from collections.abc import Callable

# By the kind of thing that is named. A higher layer adds these. Each gives a message, or "".
TITLES: dict[str, Callable[[str], str]] = {}


def title_of(topic: str, kind: str = "skill") -> str:
    return TITLES[kind](topic) or topic
