"""What the agent has asked its user, and what they said."""

import re
from itertools import pairwise

from audit import jsontext
from audit.tokens import fold
from skills.runs.models import Step
from skills.runs.transcript import Transcript

LONGEST_QUESTION = 300


def answered(steps: list[Step]) -> list[tuple[str, str]]:
    return [(it.text, reply.text) for it, reply in pairwise(steps) if it.kind == Step.Kind.QUESTION]


def earlier_answer(transcript: Transcript, question: str) -> str:
    """What to tell a model that has asked this before, about the same request."""
    for asked, answer in answered(transcript.since(Step.Kind.ANSWER)):
        if _gist(asked) == _gist(question):
            return (
                f"You have asked this, and the user said {jsontext.dumps(answer[:500])}. "
                "Go on from that, or say what about it is unclear."
            )
    return ""


def _gist(text: str) -> list[str]:
    return re.findall(r"\w", fold(text))
