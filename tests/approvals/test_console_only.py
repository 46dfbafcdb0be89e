"""A skill that is decided only in the console."""

from django.urls import reverse

from approvals.models import Approval
from skills.catalog.models import Skill
from skills.catalog.releases.safeguards import loosenings
from tests.support.calls import answer, propose, refunds_with
from tests.support.cast import events


def test_a_key_cannot_decide_even_a_call_that_already_waited(cast):
    call = propose(cast)
    refunds_with(approval__console_only=True)

    assert answer(cast.reviewer.decide(call)) == (403, "forbidden")
    assert "only in the console" in events("approval.refused")[0]["message"]

    vote = {"decision": "approve", "digest": Approval.objects.get().digest}
    cast.reviewer.console.post(reverse("approval", args=[call["approval_id"]]), vote)
    assert Approval.objects.get().state == "approved"


def test_dropping_the_demand_weakens_a_skill_and_adding_it_does_not(cast):
    anywhere = Skill.objects.get(name="issue_refund").published
    refunds_with(approval__console_only=True)
    console = Skill.objects.get(name="issue_refund").published

    assert loosenings(console, anywhere) == ["Its approval settings are loosened."]
    assert not loosenings(anywhere, console)
