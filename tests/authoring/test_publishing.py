"""The publish page, and the second person that a risky change needs."""

import pytest

from approvals.models import Approval
from skills.catalog.models import Skill
from skills.catalog.releases.reviews import review_of_draft
from tests.support.authoring import press, publish, publish_page, request_of, save, skill_of
from tests.support.calls import alter
from tests.support.cast import events, together
from tests.support.forms import admin_url
from tests.support.library import (
    DISCARD_DRAFT,
    ISSUE_REFUND,
    LIST_REFUNDS,
    SUPPORT,
    changed,
    connection,
    define,
)

RETITLED = changed(ISSUE_REFUND, title="发起退款")
RULE = {"require": "args.region != '华北'", "message": "Not there."}
GUARDED = changed(
    LIST_REFUNDS,
    risk="high",
    rules=[RULE],
    sensitive=["region"],
    rate_limit={"calls": 10, "per": "1h"},
    approval={"reviewers": "finance", "quorum": 2, "tiers": [{"when": "true", "quorum": 3}]},
)


def live_number(definition):
    return skill_of(definition).live.number


def test_a_harmless_change_to_a_read_is_live_at_once(cast):
    page = publish(cast.author, changed(LIST_REFUNDS, title="待处理退款"), note="A Chinese title")

    assert "Published list_pending_refunds 1.0.1" in page.text
    assert "A Chinese title" in page.text
    assert skill_of(LIST_REFUNDS).live.published_by == "author"
    assert events("skill.published")[-1]["forced"] is False
    assert not Approval.objects.exists()


def test_the_page_gives_the_change_the_number_and_the_dependents(cast):
    define(changed(SUPPORT, name="pinned", skills=["issue_refund@1"]))
    save(cast.author, changed(RETITLED, parameters__properties__amount__maximum=900))

    text = publish_page(cast.author, ISSUE_REFUND).text

    for said in ("Title: Issue a refund → 发起退款", "version 2.0.0", "Breaking", "maximum: 900"):
        assert said in text
    assert "an agent, pinned to 1" in text
    assert text.count("Gets the breaking change") == 1
    save(cast.author, changed(DISCARD_DRAFT, title="Discard"))
    assert "a skill, as its undo" in publish_page(cast.author, DISCARD_DRAFT).text


@pytest.mark.parametrize(("level", "number"), [("0", None), ("1", "1.1.0"), ("2", "2.0.0")])
def test_an_author_may_raise_the_number_but_not_lower_it(level, number, cast):
    wider = changed(LIST_REFUNDS, returns={"properties": {"count": {"type": "integer"}}})

    page = publish(cast.author, wider, level=level)

    assert live_number(LIST_REFUNDS) == (number or "1.0.0")
    assert ("level" in page.errors) == (number is None)


def test_a_note_is_needed_and_samples_must_fit(cast):
    assert "note" in publish(cast.author, changed(LIST_REFUNDS, title="A"), note=" ").errors

    sample = {"user_input": "In the north-east?", "params": {"region": "东北"}}
    page = publish(cast.author, changed(LIST_REFUNDS, samples=[sample]))

    assert "must be one of" in page.errors["__all__"]
    assert live_number(LIST_REFUNDS) == "1.0.0"


def test_a_draft_that_changed_after_it_was_looked_at_is_not_published(cast, both):
    save(cast.author, changed(LIST_REFUNDS, title="Mine"))
    page = publish_page(cast.author, LIST_REFUNDS)
    save(both, changed(LIST_REFUNDS, action__http__path="/payouts"))

    refused = page.submit(note="A new title")

    assert "has changed since" in refused.errors["__all__"]
    assert "/payouts" in refused.text
    assert refused.values["note"] == "A new title"
    assert live_number(LIST_REFUNDS) == "1.0.0"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"risk": "low", "approval": {}}, "risk level is lowered"),
        ({"rules": []}, "rule is removed"),
        ({"rules": [{**RULE, "require": "true"}]}, "rule is removed or changed"),
        ({"rate_limit": None}, "rate limit"),
        ({"rate_limit__per": "1m"}, "rate limit"),
        ({"sensitive": []}, "no longer marked sensitive"),
        ({"domain": "everything"}, "domain changes"),
        ({"allowed_groups": ["legal"]}, "groups"),
        ({"action__http__connection": "other"}, "another connection"),
        ({"approval": {"by": "requester"}}, "approval settings"),
        ({"approval__reviewers": "legal"}, "approval settings"),
        ({"approval__quorum": 1}, "approval settings"),
        ({"approval__tiers": []}, "approval settings"),
        ({"approval__expires_after": "9d"}, "approval settings"),
        ({"approval__escalate": {"to": "legal", "after": "1s"}}, "approval settings"),
        ({"approval__summary": "Nothing to see"}, "approval settings"),
        ({"action__http__method": "DELETE"}, "a write"),
        ({"description": "Reworded."}, None),
        ({"rules": [{**RULE, "message": "Reworded."}, {**RULE, "require": "false"}]}, None),
        ({"rate_limit__calls": 5}, None),
        ({"approval": {"reviewers": "finance", "quorum": 3, "expires_after": "1h"}}, None),
    ],
)
def test_which_changes_need_a_second_person(change, reason, cast, backend):
    define(connection(backend, name="other"), GUARDED)

    reasons = review_of_draft(save(cast.author, changed(GUARDED, **change))).reasons

    assert reason in " ".join(reasons) if reason else reasons == []


def test_a_write_is_published_by_a_reviewer_in_the_same_queue(cast):
    assert "Waiting for a reviewer" in publish(cast.author, RETITLED, note="In Chinese").text
    assert live_number(ISSUE_REFUND) == "1.0.0"
    request = request_of(ISSUE_REFUND)
    assert "Publish 发起退款 1.0.1" in cast.reviewer.console.get("/admin/queue/").text
    card = cast.reviewer.console.get(f"/admin/queue/{request['approval_id']}/").text
    for said in ("It is a write", "+ title: 发起退款", "In Chinese", "Asked by author"):
        assert said in card
    assert cast.outsider.decide(request).status_code == 403
    assert cast.reviewer.decide(request, arguments={"risk": "low"}).status_code == 409

    together(lambda: cast.reviewer.decide(request), lambda: cast.second.decide(request))

    skill = skill_of(ISSUE_REFUND)
    assert (skill.versions.count(), skill.live.published_by) == (2, "author")
    published = events("skill.published")[-1]
    assert published["subjects"]["approval"] == request["approval_id"]
    assert published["actor"]["name"] in ("reviewer", "second")


def test_nobody_who_edited_the_draft_may_approve_it(cast, both, settings):
    save(both, changed(ISSUE_REFUND, title="Theirs"))
    publish(cast.author, RETITLED)

    assert both.decide(request_of(ISSUE_REFUND)).status_code == 403

    settings.SOLO = True
    assert both.decide(request_of(ISSUE_REFUND)).json()["state"] == "approved"
    assert events("approval.voted")[0]["self_approved"] is True


def test_an_edit_to_an_earlier_version_does_not_bar_a_reviewer_for_ever(cast, both):
    publish(both, changed(ISSUE_REFUND, title="Theirs"))
    cast.reviewer.decide(request_of(ISSUE_REFUND))
    publish(cast.author, RETITLED)

    assert both.decide(request_of(ISSUE_REFUND)).json()["state"] == "approved"


def test_a_draft_cannot_choose_who_approves_it(cast):
    publish(cast.author, changed(ISSUE_REFUND, approval__reviewers="legal"))

    assert cast.outsider.decide(request_of(ISSUE_REFUND)).status_code == 403


@pytest.mark.parametrize("how", ["edit", "withdraw", "roll back", "force"])
def test_a_request_that_is_overtaken_is_withdrawn(how, cast):
    define(changed(ISSUE_REFUND, title="Second"))
    publish(cast.author, RETITLED)
    request, withdraw = (
        request_of(ISSUE_REFUND),
        admin_url("catalog_skill_withdraw", skill_of(RETITLED)),
    )

    {
        "edit": lambda: save(cast.author, changed(RETITLED, action__http__path="/payouts")),
        "withdraw": lambda: cast.author.console.post(withdraw),
        "roll back": lambda: press(cast.author, ISSUE_REFUND, "1.0.1", "roll_back"),
        "force": lambda: define(RETITLED),
    }[how]()

    assert cast.reviewer.decide(request).json()["code"] == "closed"
    assert Approval.objects.get().state == "cancelled"


@pytest.mark.parametrize("spoiled", ["draft", "author"])
def test_publishing_checks_again_and_a_refusal_undoes_the_vote(spoiled, cast):
    publish(cast.author, RETITLED)
    if spoiled == "draft":
        data = changed(skill_of(RETITLED).data, action__http__path="/payouts")
        Skill.objects.filter(name="issue_refund").update(data=data)
    else:
        alter(cast.author, roles=["requester"])

    assert cast.reviewer.decide(request_of(ISSUE_REFUND)).status_code == 409

    assert live_number(ISSUE_REFUND) == "1.0.0"
    assert not Approval.objects.get().votes.exists()


def test_the_author_reads_why_it_was_rejected_and_may_ask_again(cast):
    publish(cast.author, RETITLED)
    cast.reviewer.decide(request_of(ISSUE_REFUND), "reject", comment="Keep the English title")

    page = publish_page(cast.author, ISSUE_REFUND)

    assert "Keep the English title" in page.text
    assert "Waiting for a reviewer" in page.submit(note="Please").text
