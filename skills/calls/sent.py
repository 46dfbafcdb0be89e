"""The arguments that a call really went with. A workflow's follow the edits made to its steps."""

from typing import Any

from countersign.messages import gettext as _
from skills import expressions
from skills.calls.actions.workflow import Sent, engine
from skills.calls.changes import steps_inside
from skills.calls.models import Call


def sent_by(call: Call) -> Sent:
    if not call.is_erased and any(it.unedited is not None for it in steps_inside(call)):
        return engine().sent_by(call)
    return Sent(call.arguments)


def arguments_for(templates: Any, call: Call) -> Any:
    """What `args` is in these templates of the call's skill. Raises if they read one in doubt."""
    sent = sent_by(call)
    for code in expressions.inside(templates) if sent.in_doubt else ():
        read = expressions.fields_read(code, "args")
        if doubted := sent.in_doubt if read is None else sent.in_doubt & read:
            message = _("a reviewer edited a step, so it is not certain what %s came to")
            raise expressions.ExpressionError(message % f"args.{min(doubted)}")
    return sent.arguments


def usage_notes_of(call: Call, data: Any) -> str:
    """A note that could state an amount which was never sent is left out."""
    notes = call.definition.usage_notes
    try:
        return call.render(notes, {"args": arguments_for(notes, call), "result": data})
    except expressions.ExpressionError:
        return ""
