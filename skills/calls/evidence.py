"""Whether a check's answer proves that an unknown write was done.

That the backend shows a refund proves nothing: it may be an earlier one. So a check counts only if
it names this very call, by its id or by something from its reply, or if it saw the change come
about and no other call could have made it.
"""

from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any

from django.db.models import Q

from countersign import jsontext
from skills import expressions
from skills.calls.envelopes import is_blank, is_empty, may_be_error
from skills.calls.models import UNSETTLED, Call, Entrance, Mode, State

# A condition on these alone, such as result.code == 0, holds for any request that worked.
ENVELOPE = {"code", "errcode", "ok", "success", "msg", "errmsg", "message"}
NOT_THERE = (404, 410)


def names_for(write: Call, check: Call | None = None) -> expressions.Names:
    """What the parts of a skill's `check` can read. The call's id is its Idempotency-Key."""
    found = {"result": check.data} if check else {}
    return {"args": write.arguments, "call": {"id": write.id}, "reply": write.data, **found}


def needs_a_look_first(write: Call) -> bool:
    """Whether a write's check must run before it is sent, as a baseline for seeing a change."""
    has_a_check = bool(write.is_write and write.definition.check)
    return has_a_check and not (_names_the_call(write) or _reads_of_the_reply(write))


def proves_done(check: Call, write: Call) -> bool:
    if not shows_done(check, write):
        return False
    if _names_the_call(write) or _names_its_reply(write):
        return True
    since = _last_seen_not_done(write)
    return since is not None and not _another_write_could_explain(write, since)


def result_from(check: Call, write: Call) -> Any:
    """The result to use in place of the write's lost reply, or None if the check has none."""
    skill = write.definition
    assert skill.check
    if skill.check.result is None:
        return check.data if _found_the_written_record(check, write) else None
    try:
        data = expressions.fill(skill.check.result, names_for(write, check))
    except expressions.ExpressionError:
        return None
    return None if skill.output.problems(data) else data


def _names_the_call(write: Call) -> bool:
    return any("id" in (expressions.fields_read(it, "call") or ()) for it in _sources(write))


def _names_its_reply(write: Call) -> bool:
    """Whether the check went by a value that the backend gave this write, such as a job's id.
    An echo of an argument, or a code, would be the same for an earlier write."""
    asked = {jsontext.as_text(it) for it in jsontext.leaves(write.arguments)} | {""}
    for read in _reads_of_the_reply(write):
        with suppress(expressions.ExpressionError):
            value = expressions.evaluate(str(read), names_for(write))
            is_an_id = isinstance(value, str) or jsontext.is_number(value)
            is_its_own = is_an_id and jsontext.as_text(value) not in asked
            if is_its_own and read.path and read.path[-1] not in {*ENVELOPE, "state", "status"}:
                return True
    return False


def _reads_of_the_reply(write: Call) -> list[expressions.Reference]:
    trees = map(expressions.tree_of, _sources(write))
    reads = (it for tree in trees for it in expressions.references_in(tree))
    return [it for it in reads if it.root == "reply" and not it.is_test]


def _sources(write: Call) -> list[str]:
    terms = write.definition.check
    assert terms
    return [*filter(None, [terms.done_when, *expressions.inside(terms.arguments)])]


def shows_done(check: Call, write: Call) -> bool | None:
    """Whether the check shows the write as done, or None if it cannot tell, as in an outage.

    False is the baseline by which a later check settles the write, so it is never a guess, nor read
    from an error.
    """
    if check.http_status in NOT_THERE:
        return False
    verdict = _verdict_on(check, write)
    is_doubtful = isinstance(check.data, dict) and may_be_error(check.data)
    return None if verdict is False and is_doubtful else verdict


def _verdict_on(check: Call, write: Call) -> bool | None:
    assert write.definition.check
    if check.state != State.SUCCEEDED:
        said_no = check.code == "business_failure" and _success_when_on(check, check) is False
        return False if said_no else None
    if done_when := write.definition.check.done_when:
        verdict = _holds(done_when, names_for(write, check))
        return False if verdict is None and is_blank(check.data) else verdict
    # With no `done_when`, go by the `success_when` of the write and of the check.
    verdicts = {_success_when_on(call, check) for call in (write, check)}
    if False in verdicts or is_blank(check.data):
        return False
    return True if True in verdicts and not is_empty(check.data, check.arguments) else None


def _last_seen_not_done(write: Call) -> datetime | None:
    """When the check last showed no change, before it first showed one."""
    checks = write.children.filter(entrance=Entrance.CHECK).order_by("created_at")
    findings = ((it.created_at, shows_done(it, write)) for it in checks)
    before = takewhile(lambda finding: not finding[1], findings)
    return max((time for time, shows in before if shows is False), default=None)


def _another_write_could_explain(write: Call, since: datetime) -> bool:
    """Whether another call may have made the change that the check saw."""
    nearby = Call.objects.filter(Q(affects__overlap=write.affects) | Q(skill=write.skill_id))
    sent = nearby.filter(is_write=True, mode=Mode.LIVE, lease__gt=0).exclude(pk=write.pk)
    lately = sent.filter(Q(state__in=UNSETTLED) | Q(state=State.SUCCEEDED, finished_at__gte=since))
    return any(
        {*other.affects} & {*write.affects} or _lookup_of(other) in (None, _lookup_of(write))
        for other in lately.select_related("version").iterator()
        if not other.is_workflow
    )


def _lookup_of(write: Call) -> str | None:
    try:
        asked = write.definition.check and write.definition.check.arguments
        return jsontext.canonical(expressions.fill(asked, names_for(write)))
    except expressions.ExpressionError:
        return None


def _found_the_written_record(check: Call, write: Call) -> bool:
    """Whether the check found the record that the write returns, and not, say, its order."""
    skill, found = write.definition, check.data
    is_same_kind = skill.returns and skill.returns == check.definition.returns
    if skill.output.problems(found) or not (is_same_kind or _success_when_on(write, check)):
        return False
    is_what_was_acted_on = isinstance(found, dict) and found.get("id") in [
        *jsontext.leaves(check.arguments)
    ]
    return not is_what_was_acted_on


def _success_when_on(call: Call, check: Call) -> bool | None:
    """The call's `success_when` on the check's reply, or None if it reads only the envelope."""
    remote = call.definition.action.remote if call.has_definition else None
    if not (remote and remote.success_when):
        return None
    fields = expressions.fields_read(remote.success_when, "result")
    if not fields or fields <= ENVELOPE:
        return None
    names = {"args": call.arguments, "result": check.data, "status": check.http_status}
    return _holds(remote.success_when, names)


def _holds(condition: str, names: expressions.Names) -> bool | None:
    try:
        return expressions.surely_holds(condition, names)
    except expressions.ExpressionError:
        return None
