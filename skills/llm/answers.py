"""Getting a reply from a model that fits a contract."""

import re
from collections.abc import Callable
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.llm.client import Message, Model, complete, text_of
from skills.llm.repairs import Repair

FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
ASK_FOR_JSON = "Reply with only one JSON value, which fits this JSON Schema:\n%s"
CORRECTION = "Your reply could not be used: %s. Reply again, corrected."


class Unusable(Exception):
    """Why a reply is not the result that was asked for."""


def json_in(text: str) -> Any:
    # The whole text comes first, as a string inside the JSON may hold a fence of its own.
    for candidate in (text, *FENCE.findall(text)):
        try:
            return jsontext.loads(jsontext.dumps(jsontext.loads(candidate)))
        except ValueError:
            continue
    raise Unusable(_("it is not JSON"))


def ask_and_correct(
    model: Model,
    messages: list[Message],
    read: Callable[[str], Any],
    replies: list[dict[str, Any]],
) -> Any:
    """What `read` makes of the reply. If it raises Unusable, the model is corrected once.

    Each reply is added to `replies`, for the log. Raises Refused if none can be used.
    """
    repairs: frozenset[Repair] = frozenset()

    def ask(messages: list[Message]) -> Message:
        nonlocal repairs
        completion = complete(model, messages, [], repairs)
        repairs = completion.repairs
        replies.append({"raw": text_of(completion.message), "tokens": completion.tokens})
        if completion.truncated:
            raise Refused("invalid_output", _("The model's reply was cut off."))
        return completion.message

    first = ask(messages)
    try:
        return read(text_of(first))
    except Unusable as why:
        correction = {"role": "user", "content": CORRECTION % why}
    second = ask([*messages, {**first, "content": text_of(first) or "(empty)"}, correction])
    try:
        return read(text_of(second))
    except Unusable as why:
        message = _("The model's reply could not be used, even after a correction: %s.")
        raise Refused("invalid_output", message % why) from None
