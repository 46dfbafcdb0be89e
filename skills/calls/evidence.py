"""Whether a check's answer proves that an unknown write was done.

That the lookup worked proves nothing: it may have found that the order was not refunded.
"""

import re

from skills import expressions
from skills.calls.models import Call, State
from skills.calls.verdicts import is_empty

# A condition on these alone, such as result.code == 0, holds for any request that worked.
ENVELOPE = {"code", "errcode", "ok", "success", "msg", "errmsg", "message"}


def proves_done(check: Call, write: Call) -> bool:
    assert write.definition.check
    if check.state != State.SUCCEEDED:
        return False
    if done_when := write.definition.check.done_when:
        return _verdict(done_when, write, check) is True
    # With no condition of its own, the write's or the check's test of success must tell.
    verdicts = {_verdict(_telling_test(call), call, check) for call in (write, check)}
    return True in verdicts and False not in verdicts and not is_empty(check.data)


def _telling_test(call: Call) -> str:
    remote = call.definition.action.remote
    condition = remote.success_when if remote else ""
    return condition if set(re.findall(r"\bresult\.(\w+)", condition)) - ENVELOPE else ""


def _verdict(condition: str, call: Call, check: Call) -> bool | None:
    names = {"args": call.arguments, "result": check.data}
    try:
        return expressions.holds(condition, names) if condition else None
    except expressions.ExpressionError:
        return None
