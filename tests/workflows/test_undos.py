"""A change is taken back at most once, whether by its own undo or by its workflow's."""

import pytest

from skills.calls.models import Call
from tests.support.calls import DRAFT, answer, deliver, draft
from tests.support.cast import together
from tests.support.library import DISCARD_DRAFT, DRAFT_REPLY, REFUND, changed, define
from tests.support.servers import Answer
from tests.support.workflows import draft_step, go_on, start, work_off, workflow

DISCARD = "DELETE /drafts/7"
ALL = changed(DISCARD_DRAFT, name="discard_all", action__http__path="/all/{id}")
UNDO = {"skill": "discard_all", "with": {"id": 7}}


@pytest.fixture
def done(cast, backend):
    """A workflow with an undo, around a nested one, and the call of its one step."""
    backend.on("DELETE /all/7", {"text": "Sorry"})
    inner = workflow(draft_step("reply"), name="inner")
    call = start(cast, ALL, inner, workflow({"id": "inner", "skill": "inner"}, undo=UNDO))
    return call, call["changes"][0]


def undo(cast, call):
    return cast.requester.post(f"calls/{call['call_id']}/undo", {"again": True})


def undos_sent(backend):
    return len(backend.got(DISCARD) + backend.got("DELETE /all/7"))


def page(cast, call):
    return cast.requester.console.get(f"/admin/calls/{call['call_id']}/").text


@pytest.mark.parametrize("order", [1, -1])
def test_a_step_and_its_workflow_are_undone_once_and_both_say_so(cast, backend, done, order):
    first, second = done[::order]

    assert [answer(undo(cast, it)) for it in (first, second)] == [(200, "ok"), (409, "held")]

    assert undos_sent(backend) == 1
    for call in done:
        assert cast.agent.result(call)["message"] == "It has been undone since."
        assert ("/undo/" in page(cast, call), "Done<" in page(cast, call)) == (False, False)
    assert "Nothing to look over" in cast.requester.console.get("/admin/changes/").text


def test_two_people_at_once_undo_it_once(cast, backend, done):
    flow, step = done

    together(lambda: undo(cast, flow), lambda: cast.third.post(f"calls/{step['call_id']}/undo"))

    assert undos_sent(backend) == 1


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("status", "sent"), [(503, 1), (400, 2)])
def test_only_an_undo_that_surely_failed_leaves_the_other_road_open(
    cast, backend, done, order, status, sent
):
    for route in (DISCARD, "DELETE /all/7"):
        backend.on(route, Answer({}, status))

    for call in done[::order]:
        undo(cast, call)

    assert undos_sent(backend) == sent
    assert ["is unknown" in cast.agent.result(it)["message"] for it in done] == [sent == 1] * 2


def test_a_step_that_was_brought_back_is_not_undone_beside_its_workflow(cast, backend, done):
    flow, step = done
    redo = undo(cast, undo(cast, step).json()).json()

    assert undo(cast, flow).status_code == 200
    assert [answer(undo(cast, it)) for it in (step, redo)] == [(409, "held")] * 2


@pytest.mark.parametrize("status", [400, 503])
def test_an_undo_that_stops_part_way_is_not_replayed_and_leaves_doubt(cast, backend, status):
    steps = [{"id": it, "skill": it, "with": {"id": 7}} for it in ("discard_draft", "discard_all")]
    back = workflow(*steps, name="back")
    define(ALL, back, changed(DRAFT_REPLY, undo={"skill": "back"}))
    backend.on("DELETE /all/7", Answer({}, status))
    call = draft(cast, on_behalf_of="requester").json()

    for _time in range(2):
        undo(cast, call)
        work_off()

    assert len(backend.got(DISCARD)) == 1
    assert "whether this change stands is unknown" in cast.agent.result(call)["message"]
    assert "It cannot be undone from here." in page(cast, call)


@pytest.mark.parametrize(
    ("edit", "said"), [({"amount": 50}, "is unknown."), ({"reason": "late"}, "undone since.")]
)
def test_an_undo_that_a_reviewer_lowered_is_no_whole_undo(cast, edit, said):
    define(changed(DRAFT_REPLY, undo={"skill": "issue_refund", "with": REFUND}))
    call = draft(cast, on_behalf_of="requester").json()
    undoing = undo(cast, call).json()

    cast.reviewer.decide(undoing, arguments=edit)
    cast.second.decide(undoing)

    assert deliver(cast, undoing)["status"] == "success"
    assert cast.agent.result(call)["message"].endswith(said)


def test_a_failed_workflow_says_why_it_could_not_undo_a_step(cast, backend):
    backend.on(DRAFT, {"saved": True}, Answer({}, 400))

    result = start(cast, workflow(draft_step("a"), draft_step("b", "B", on_failure="undo")))

    assert "Undoing “draft_reply: Text Sorry” failed" in result["message"]
    assert "it needs id" in go_on(cast, result)["message"]
    assert Call.objects.get(entrance="undo").state == "refused"
