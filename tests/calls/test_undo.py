"""Keeping and undoing a medium-risk change."""

from skills.calls.access import to_keep_or_undo
from skills.calls.models import Call
from tests.support.calls import DRAFT, answer, deliver, draft, pass_time, pay, reconcile, story
from tests.support.cast import together
from tests.support.library import DISCARD_DRAFT, DRAFT_REPLY, changed, define
from tests.support.servers import Answer

DISCARD = "DELETE /drafts/7"


def drafted(cast, text="Sorry"):
    return draft(cast, text, on_behalf_of="requester").json()


def undo(person, call):
    return person.post(f"calls/{call['call_id']}/undo")


def keep(person, call):
    return person.post(f"calls/{call['call_id']}/keep")


def test_a_change_waits_for_its_requester_or_else_a_reviewer_to_keep_it(cast):
    theirs, nobodys = drafted(cast), draft(cast, "Hello").json()

    def waiting(person):
        return [call.id for call in to_keep_or_undo(person.holder)]

    assert waiting(cast.requester) == [theirs["call_id"]]
    assert waiting(cast.reviewer) == [nobodys["call_id"]]
    assert keep(cast.requester, theirs).status_code == 200
    assert keep(cast.requester, theirs).status_code == 200
    assert waiting(cast.requester) == []
    assert story(theirs).count("call.kept") == 1


def test_an_undo_is_sent_once_whoever_asks_and_however_often(cast, backend):
    call = drafted(cast)

    responses = together(*[lambda: undo(cast.requester, call), lambda: undo(cast.third, call)] * 2)
    last = undo(cast.reviewer, call).json()

    assert (last["status"], last["skill"]) == ("success", "discard_draft")
    assert {it.json()["call_id"] for it in responses} == {last["call_id"]}
    assert len(backend.got(DISCARD)) == story(call).count("call.undone") == 1
    assert answer(keep(cast.requester, call)) == (409, "conflict")


def test_only_its_requester_and_reviewers_keep_or_undo_a_call(cast, backend):
    call = drafted(cast)

    for act in (keep, undo):
        statuses = [act(it, call).status_code for it in (cast.agent, cast.auditor, cast.colleague)]
        assert statuses == [403, 403, 404]
    assert backend.got(DISCARD) == []


def test_only_a_success_with_an_undo_can_be_undone(cast, backend):
    backend.on(DRAFT, Answer({"id": 7}, 503))

    for call in (drafted(cast), pay(cast)):
        assert answer(undo(cast.requester, call)) == (409, "conflict")


def test_an_undo_that_failed_may_be_tried_again_but_not_one_that_is_unknown(cast, backend):
    call = drafted(cast)
    backend.on(DISCARD, Answer({}, 409), Answer({}, 503), {})

    results = [
        cast.requester.post(f"calls/{call['call_id']}/undo", {"again": again}).json()
        for again in (False, False, True, True, False)
    ]

    assert [it["status"] for it in results] == ["failed"] * 2 + ["unknown"] * 3
    assert len({it["call_id"] for it in results}) == 2
    assert len(backend.got(DISCARD)) == 2
    assert "call.undone" not in story(call)


def test_an_undo_passes_the_gate_at_its_own_risk_level(cast, backend):
    call = drafted(cast)
    define(changed(DISCARD_DRAFT, risk="high"))
    cast.author.post("skills/discard_draft/pause")
    assert answer(undo(cast.requester, call)) == (409, "paused")
    cast.author.post("skills/discard_draft/resume")

    waiting = undo(cast.requester, call).json()
    assert (waiting["status"], backend.got(DISCARD)) == ("needs_confirmation", [])

    cast.reviewer.decide(waiting)
    assert deliver(cast, waiting)["status"] == "success"
    assert Call.objects.get(pk=call["call_id"]).review == "undone"


def test_an_undo_is_held_by_an_identical_undo_of_another_call(cast):
    define(changed(DISCARD_DRAFT, risk="high"))
    first, second = drafted(cast), drafted(cast, "Hello")

    assert answer(undo(cast.requester, first)) == (202, "awaiting_approval")
    assert answer(undo(cast.requester, second)) == (409, "held")


def test_an_undo_whose_arguments_are_not_in_the_result_is_refused(cast, backend):
    backend.on(DRAFT, {"saved": True})

    response = undo(cast.requester, drafted(cast))

    assert answer(response) == (422, "invalid_arguments")
    assert "it needs id" in response.json()["message"]


def test_a_change_that_nobody_could_review_is_not_made(cast, backend):
    define(changed(DRAFT_REPLY, approval={"reviewers": "nosuch"}))

    assert answer(draft(cast)) == (403, "forbidden")
    assert backend.received == []


def test_a_change_whose_undo_was_undone_stands_and_can_be_undone_again(cast, backend):
    call = drafted(cast)
    backend.on(DRAFT, {"id": 8})
    backend.on("DELETE /drafts/8", {"text": "Sorry"})
    url = f"/admin/calls/{call['call_id']}/"

    undo(cast.requester, undo(cast.requester, call).json())

    assert "Undone." not in cast.requester.console.get(url).text.replace("</span>", "")
    assert (cast.agent.result(call)["message"], story(call)[-1]) == ("", "call.redone")
    cast.requester.console.post(f"{url}undo/")
    assert cast.agent.result(call)["message"] == "It has been undone since."
    assert [len(backend.got(it)) for it in (DISCARD, "DELETE /drafts/8")] == [1, 1]


def test_a_change_is_not_kept_while_its_undo_may_have_happened(cast, backend):
    call = drafted(cast)
    backend.on(DISCARD, Answer({}, 503))
    undoing = undo(cast.requester, call).json()

    assert answer(keep(cast.requester, call)) == (409, "conflict")
    assert "May be undone" in cast.requester.console.get(f"/admin/calls/{call['call_id']}/").text

    pass_time(undoing, "not_done_after")
    reconcile(cast.reviewer, undoing, "failed")
    assert keep(cast.requester, call).json()["message"] == ""
