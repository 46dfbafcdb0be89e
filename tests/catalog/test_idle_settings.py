"""A setting that could never take effect is refused, and one that is stored is honoured."""

import pytest

from countersign.errors import Refused
from skills.catalog import drafts
from skills.catalog.releases import publication
from tests.support.authoring import skill_of
from tests.support.calls import BY_ORDER, FIND_REFUND, PAY, deliver, propose
from tests.support.forms import admin_url
from tests.support.library import (
    DRAFT_REPLY,
    ISSUE_REFUND,
    LIST_REFUNDS,
    SUPPORT,
    changed,
    define,
)
from tests.support.workflows import workflow

OVER_500 = [{"when": "args.amount > 500", "quorum": 2}]
MEDIUM = changed(
    ISSUE_REFUND, risk="medium", approval={}, undo={"skill": "draft_reply", "with": {"text": "x"}}
)
REGION = "parameters__properties__region"
OWN_CONFIRM = {"id": "ok", "confirm": {"summary": "Sure?", "by": "requester", "reviewers": "legal"}}
IDLE = [
    ("approval.tiers.0", changed(MEDIUM, approval__tiers=OVER_500)),
    ("approval.quorum", changed(MEDIUM, approval__quorum=2)),
    ("approval.by", changed(MEDIUM, approval__by="requester")),
    ("approval.console_only", changed(MEDIUM, approval__console_only=True)),
    ("approval.may_lower", changed(MEDIUM, approval__may_lower=["amount"])),
    ("approval.expires_after", changed(LIST_REFUNDS, approval__expires_after="1h")),
    ("approval.escalate", changed(MEDIUM, approval__escalate={"to": "legal", "after": "1h"})),
    ("approval.tiers.0.quorum", changed(ISSUE_REFUND, approval__quorum=3)),
    ("preview", changed(MEDIUM, preview=BY_ORDER)),
    ("check", changed(FIND_REFUND, name="other", check=BY_ORDER)),
    ("when_empty", changed(DRAFT_REPLY, when_empty="None.")),
    ("errors", changed(LIST_REFUNDS, action={"instructions": "Do."}, errors={"no": "No."})),
    ("styles.regoin", changed(LIST_REFUNDS, action__http__styles={"regoin": "comma"})),
    ("content_type", changed(LIST_REFUNDS, action__http__content_type="multipart/form-data")),
    ("format", changed(LIST_REFUNDS, **{f"{REGION}__format": "emial"})),
    ("format", changed(LIST_REFUNDS, **{REGION: {"type": "integer", "format": "date"}})),
    ("anyOf.0.default", changed(LIST_REFUNDS, **{REGION: {"anyOf": [{"default": "华东"}]}})),
    ("confirm.reviewers", workflow(OWN_CONFIRM)),
    ("suggestions", changed(SUPPORT, model=None, suggestions=["Hello"])),
    ("skills", changed(SUPPORT, skills=["issue_refund", "issue_refund@1"])),
]


def test_each_is_refused_by_its_key_even_as_a_draft(cast):
    define(FIND_REFUND)
    for key, definition in IDLE:
        with pytest.raises(Refused, match=f"{key}: "):
            define(definition, publish=False)


def test_a_stored_tier_below_high_risk_gets_its_votes(cast, backend, monkeypatch):
    with monkeypatch.context() as earlier_release:
        for module in (drafts, publication):
            earlier_release.setattr(module, "idle_problems", lambda skill, is_finished: ())
        define(changed(MEDIUM, approval__tiers=OVER_500))
    for page in ("change", "yaml", "versions", "publish"):
        url = admin_url(f"catalog_skill_{page}", skill_of(MEDIUM))
        assert cast.author.console.get(url).status_code == 200

    assert propose(cast, amount=100)["status"] == "success"
    large = propose(cast, order_id="A-2", amount=900)
    cast.reviewer.decide(large)
    assert (deliver(cast, large)["status"], len(backend.got(PAY))) == ("needs_confirmation", 1)
    cast.second.decide(large)
    assert deliver(cast, large)["status"] == "success"
