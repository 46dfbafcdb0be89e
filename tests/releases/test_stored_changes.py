"""What format 1 said once about a change is said afresh from the calls themselves."""

from importlib import import_module

from django.apps import apps

from skills.calls.models import Call
from tests.support.calls import DRAFT, draft
from tests.support.servers import Answer
from tests.support.workflows import draft_step, start, workflow

migration = import_module("skills.calls.migrations.0005_changes")


def test_a_failed_workflow_keeps_its_cause_and_tells_its_changes_once(cast, backend):
    backend.on(DRAFT, {"id": 7}, Answer({}, 400))
    result = start(cast, workflow(draft_step("one"), draft_step("two", "Again")))
    Call.objects.filter(pk=result["call_id"]).update(message=result["message"])
    quoted = "It said: Nothing was changed."
    Call.objects.filter(parent=result["call_id"], state="failed").update(message=quoted)

    migration.keep_only_causes(apps, None)

    assert cast.agent.result(result) == result
    assert Call.objects.filter(message=quoted).exists()


def test_a_change_follows_its_undos(cast, backend):
    def undo(call):
        return cast.reviewer.post(f"calls/{call['call_id']}/undo").json()

    undone, redone, doubtful = (draft(cast, text).json() for text in "abc")
    undo(undone)
    undo(undo(redone))
    backend.on("DELETE /drafts/7", Answer({}, 503))
    undo(doubtful)
    before = [cast.agent.result(it) for it in (undone, redone, doubtful)]
    Call.objects.filter(pk=redone["call_id"]).update(review="undone")

    migration.follow_undos(apps, None)

    assert [cast.agent.result(it) for it in (undone, redone, doubtful)] == before
    assert len({it["message"] for it in before}) == 3
    assert Call.objects.get(pk=redone["call_id"]).review == ""
