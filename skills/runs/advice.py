"""What to do after a result. It follows from the status and the code, and costs no tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from skills.calls.results import Result


class Decision(models.TextChoices):
    """From the mildest to the gravest."""

    CONTINUE = "continue", _("Continue")
    RETRY = "retry", _("Retry")
    CHANGE_COURSE = "change_course", _("Change course")
    ASK = "ask", _("Ask the user")
    STOP = "stop", _("Stop")


@dataclass(frozen=True)
class Reflection:
    decision: Decision
    reason: str  # a result's code, `empty` or `part_done`
    advice: str = ""  # the model reads it as the result's `next`


FINAL = ("rejected", "expired", "cancelled", "not_done", "held")


def reflect(result: Result, earlier: Sequence[Result], *, found_nothing: bool) -> Reflection:
    """`earlier` are the results since the user last spoke."""
    code = result.code
    is_again = any((it.skill, it.code) == (result.skill, code) for it in earlier)
    if result.status == "success":
        if found_nothing:
            return Reflection(Decision.CHANGE_COURSE, "empty", "Search differently, or say so.")
        return Reflection(Decision.CONTINUE, code)
    if result.is_part_done:
        advice = "Part of it was done: see its changes. Do not try it again. Tell the user of both."
        return Reflection(Decision.STOP, "part_done", advice)
    if code in FINAL:
        return Reflection(Decision.STOP, code, "Do not try this again. Tell the user why.")
    if code == "rule_violated" or (code == "invalid_arguments" and is_again):
        return Reflection(Decision.ASK, code, "Ask the user for what is missing. Do not guess.")
    if code == "invalid_arguments":
        return Reflection(
            Decision.RETRY, code, "Correct the arguments, or ask for what is missing."
        )
    if result.retryable and not is_again:
        return Reflection(Decision.RETRY, code, "You may try this once more.")
    return Reflection(Decision.CHANGE_COURSE, code, "Find another way, or tell the user.")


def gravest(reflections: Sequence[Reflection]) -> Reflection:
    return max(reflections, key=lambda it: list(Decision).index(it.decision))
