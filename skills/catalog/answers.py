"""Reading a model's reply as JSON that must fit a contract."""

import re
from typing import Any

from django.utils.translation import gettext as _

from audit import jsontext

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
