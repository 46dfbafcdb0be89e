"""The summary of a publication states every safeguard, before and after, with its numbers."""

import pytest
from django.urls import reverse

from skills.catalog.definitions.parser import parse_document
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.releases.changes import in_words, safeguards_kept
from skills.catalog.releases.numbers import Level, contract_changes, level_of
from skills.catalog.releases.renames import MOST_REFS, match_parameters
from skills.catalog.releases.safeguards import JUDGES, concerns, sentences
from tests.evals.test_renames import RENAMES, listing
from tests.support.authoring import publish, request_of
from tests.support.cast import events
from tests.support.evals import page_of
from tests.support.library import ISSUE_REFUND, changed, connection, define

STANDING = {"name": "small", "when": "args.amount < 9", "per": "1d", "until": "2099-01-01"}
FOLLOW = {"done_when": "result.state == 'paid'"}
ACTIONS = {
    "mcp": {"connection": "shop", "tool": "pay"},
    "prompt": {"template": "Pay ${args.order_id}."},
    "caller": {},
    "workflow": {"steps": [{"id": "ask", "confirm": {"summary": "Sure?"}}]},
}


def companion(number):
    return {"skill": "look", "with": {"days": number}}


def confirm(time):
    return [{"id": "ask", "confirm": {"summary": "Sure?", "expires_after": time}}]


def paging(number):
    return {"parameter": "card", "value": f"result.at{number}"}


# For each key, a value made from a number. The summary must show the number.
VALUES = {
    "domain": "d{}".format,
    "team": "t{}".format,
    "allowed_groups": lambda it: [f"g{it}"],
    "parameters": lambda it: changed(ISSUE_REFUND["parameters"], properties__amount__maximum=it),
    "returns": lambda it: {
        "properties": {"rows": {"items": {"properties": {"n": {"minimum": it}}}}}
    },
    "facts": lambda it: {"order": companion(it)},
    "totals": lambda it: {"day": {"per": f"{it}h"}},
    "rules": lambda it: [{"require": f"args.amount < {it}", "message": "No."}],
    "rate_limit": lambda it: {"calls": it, "per": "1h"},
    "sensitive": lambda it: [f"field{it}"],
    "errors": lambda it: {f"e{it}": "No."},
    **dict.fromkeys(("undo", "preview", "check"), companion),
    "approval.reviewers": "g{}".format,
    "approval.quorum": int,
    "approval.tiers": lambda it: [{"when": f"args.amount > {it}", "quorum": 2}],
    "approval.standing": lambda it: [STANDING | {"calls": it}],
    **dict.fromkeys(("approval.expires_after", "approval.remind_after"), "{}h".format),
    "approval.escalate": lambda it: {"to": "managers", "after": f"{it}h"},
    "approval.summary": "Pay {}".format,
    **dict.fromkeys(("approval.may_lower", "approval.objects"), lambda it: [f"n{it}"]),
    **dict.fromkeys(("action.http.connection", "action.mcp.connection"), "c{}".format),
    **dict.fromkeys(("action.http.success_when", "action.mcp.success_when"), "status == {}".format),
    "action.http.path": "/p{}".format,
    "action.http.follow": lambda it: FOLLOW | {"within": f"{it}m"},
    "action.http.allow_separators": lambda it: [f"n{it}"],
    "action.mcp.tool": "t{}".format,
    "action.prompt.model": "m{}".format,
    "action.python": "f{}".format,
    "action.caller.report_within": "{}m".format,
    "action.workflow.steps": lambda it: confirm(f"{it}h"),
}
# These say what is sent, and are no safeguard, so they are stated only when they change.
OF_THE_REQUEST = {
    **{f"action.http.{it}": lambda it: {"X": it} for it in ("query", "body", "headers")},
    "action.http.body_from": "n{}".format,
    "action.http.content_type": "text/t{}".format,
    "action.http.styles": lambda it: {f"n{it}": "json"},
    **dict.fromkeys(("action.http.next_page", "action.mcp.next_page"), paging),
}
CHOICES = {
    "risk": ("high", "low", "Risk: high → low"),
    "approval.by": ("reviewer", "requester", "Approved by: finance → the requester"),
    "approval.console_only": (True, False, "Decided only in: the console → none"),
    "action.http.method": ("POST", "PUT", "Request: POST /refunds → PUT /refunds"),
    "action.http.reply": ("json", "text", "The request's reply: none → text"),
}
# Wording, the kinds of action, and texts that are too long to quote.
NO_SAFEGUARDS = {
    *("name", "title", "description", "use_when", "avoid_when", "usage_notes", "when_empty"),
    *("samples", "cases", "references", "action.instructions", "action.workflow.output"),
    *("action.prompt.template", "action.prompt.post"),
    *(f"action.{it}" for it in ("http", *ACTIONS)),
}


def having(key, value):
    """Only its shape is checked, so the value need not suit the rest."""
    data, kind = changed(ISSUE_REFUND), key.removeprefix("action.").partition(".")[0]
    if key.startswith("action.") and kind != "http":
        data["action"] = {kind: ACTIONS.get(kind)}
    del data["kind"]
    return SkillDefinition.model_validate(changed(data, **{key.replace(".", "__"): value}))


def test_every_key_that_can_weaken_a_skill_has_words(cast, backend):
    define(*(connection(backend, name=it) for it in ("c13", "c17")))
    assert {*VALUES, *OF_THE_REQUEST, *CHOICES, *NO_SAFEGUARDS} == JUDGES.keys()
    for key, value in (VALUES | OF_THE_REQUEST).items():
        old, new = having(key, value(13)), having(key, value(17))
        assert any("13" in it and "17" in it for it in in_words(old, new)), key
        if key in VALUES:
            assert "17" in " ".join(in_words(None, new)), key
        if key in VALUES and key != "domain":
            assert "17" in " ".join(safeguards_kept(new, new)), key
            assert "17" not in " ".join(safeguards_kept(old, new)), key
    for key, (old, new, said) in CHOICES.items():
        assert said in in_words(having(key, old), having(key, new))


def test_each_place_that_shows_a_publication_shows_what_stays_too(cast):
    draft = changed(ISSUE_REFUND, parameters__properties__amount__maximum=9000)
    said = [
        "Limits on Amount: required, more than 0, at most 5000 → "
        "required, more than 0, at most 9000",
        "Approvers needed: 1 (2 if Amount is more than 500)",
    ]
    publish(cast.author, draft)
    asked = request_of(draft)
    shown = [
        page_of(cast.author, draft, "publish").text,
        cast.reviewer.console.get(reverse("approval", args=[asked["approval_id"]])).text,
        "".join(define(draft, dry_run=True)),
    ]
    cast.reviewer.decide(asked)
    logged = events("skill.published")[-1]
    for text in [*shown, str([logged["changes"], logged["safeguards_kept"]])]:
        assert [it for it in said if it not in text] == []


@pytest.mark.parametrize(("live", "draft"), RENAMES.values(), ids=RENAMES)
def test_a_rename_is_called_one_and_removes_no_rule(cast, live, draft):
    old, new = parse_document(listing(**live)), parse_document(listing(**draft))
    said = " ".join([*in_words(old, new), *sentences(concerns(old, new))])
    assert "The parameter a is renamed" in said or "legs.a is renamed x" in said
    assert [it for it in ("removed", "Rule", "now required") if it in said] == []
    assert any(it.startswith("Rule: ") for it in safeguards_kept(old, new))
    assert level_of(contract_changes(old, new)) == Level.MAJOR


def test_a_schema_that_refers_to_itself_is_followed_only_so_far():
    def tree(leaf):
        branches = {f"b{it}": {"$ref": "#/$defs/tree"} for it in range(40)}
        node = {"properties": {leaf: {"type": "string"}} | branches}
        schema = {"properties": {"root": {"$ref": "#/$defs/tree"}}, "$defs": {"tree": node}}
        return having("parameters", schema)

    renames = dict(match_parameters(tree("a"), tree("b")).renames(()))
    assert renames["root", "a"] == "b"
    assert len(renames) <= MOST_REFS


def test_a_rename_does_not_hide_a_loosened_rule_or_a_crossed_request(cast):
    old = parse_document(listing())
    loosened = parse_document(listing("origin", rules=[{"require": "true", "message": "No."}]))
    assert any(it.startswith("Rule removed") for it in in_words(old, loosened))
    query = listing("b", "a")["action"]["http"]["query"]
    crossed = parse_document(listing(action__http__query=query))
    assert "renamed" not in " ".join(in_words(old, crossed))
    assert "It sends another request." in sentences(concerns(old, crossed))


def test_what_the_form_sets_is_said_without_code(cast):
    skill = changed(
        ISSUE_REFUND,
        parameters__properties__card__title="Bank card",
        rate_limit={"calls": 2000, "per": "1d"},
        approval__escalate={"to": "managers", "after": "4h"},
        check={"skill": "find", "with": {"key": "${call.id}"}, "done_when": "result.n == 1"},
        action__http__success_when="result.state == 'paid'",
    )

    assert set(in_words(None, parse_document(skill))) >= {
        "Approval expires after: 24 hours",
        "Escalates to: managers, after 4 hours",
        "Rate limit: at most 2000 in 1 day",
        "Sensitive fields: Bank card (card)",
        "Checked by: find (key = [Call ID]), done if the reply's n is 1",
        """Counts as success if: the reply's state is "paid\"""",
    }
