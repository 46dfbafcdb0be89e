"""What the agent has asked its user, and what they said."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from audit.tokens import fold
from countersign import jsontext
from skills.runs.models import Step
from skills.runs.transcript import Transcript, of_kind

LONGEST_QUESTION = 300
NEARLY_THE_SAME = 0.9
NOES = {"no", "n", "cancel", "不", "否", "不要", "不用", "不行", "不是", "不同意", "取消"}
YESES = {"yes", "y", "ok", "okay", "sure", "是", "是的", "对", "好", "好的", "可以", "确认", "同意"}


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


def is_an_echo(transcript: Transcript, text: str) -> bool:
    """Whether the model's first reply to a question is that question, give or take a word."""
    said = transcript.steps[-1]
    if said.kind != Step.Kind.USER or not (is_a_question(said.text) and is_a_question(text)):
        return False
    likeness = SequenceMatcher(a=_gist(said.text), b=_gist(text), autojunk=False).ratio()
    return likeness >= NEARLY_THE_SAME


def is_a_question(text: str) -> bool:
    """Many models ask in plain text, whatever tools they have."""
    return len(text) <= LONGEST_QUESTION and text.endswith(("?", "？"))


def was_declined(transcript: Transcript) -> bool:
    """Whether the user's last message is a plain no to a request for confirmation."""
    return bool(_confirmation_answered(transcript, NOES))


def confirmed(transcript: Transcript) -> str:
    """The request for confirmation to which the user's last message is a plain yes, if any."""
    return _confirmation_answered(transcript, YESES)


def _confirmation_answered(transcript: Transcript, answers: set[str]) -> str:
    said = of_kind(Step.Kind.USER, transcript.steps)[-1]
    before = transcript.steps[max(said.number - 2, 0)]
    is_so = before.facts.get("confirms") and "".join(_gist(said.text)) in answers
    return before.text if is_so else ""


def _gist(text: str) -> list[str]:
    return re.findall(r"\w", fold(text))
