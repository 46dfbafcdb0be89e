"""The schema and the business rules."""

import pytest
from django.utils import timezone

from tests.support.calls import EAST, answer, grant, look, propose
from tests.support.library import LIST_REFUNDS, changed, define

ADDRESS = {"properties": {"city": {"type": "string"}, "country": {"default": "CN"}}}
SEARCH = changed(
    LIST_REFUNDS,
    name="search",
    parameters={
        "properties": {
            "region": {"enum": ["华东", "华南", "华北"]},
            "day": {"type": "string", "format": "date"},
            "email": {"type": "string", "format": "email"},
            "limit": {"type": "integer", "minimum": 1, "default": 20},
            "price": {"type": "number", "multipleOf": 0.01},
            "address": ADDRESS,
            "stops": {"type": "array", "items": ADDRESS},
        },
        "required": ["region", "day"],
    },
)
VALID = {**EAST, "day": "2025-01-31"}


def ruled(require, message="Not allowed."):
    return changed(LIST_REFUNDS, rules=[{"require": require, "message": message}])


def regions(*values):
    return {"kind": "list", "name": "regions", "values": list(values)}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, ["region is missing", "华东, 华南, 华北", "day is missing"]),
        (VALID | {"region": "西北"}, ["region must be one of 华东, 华南, 华北"]),
        (VALID | {"day": "2025-02-30", "email": "x"}, ["day must be a valid date", "email must"]),
        (VALID | {"limit": "5", "price": 0.001}, ["limit must be of type integer", "price must"]),
        (VALID | {"limit": True}, ["limit must be of type integer"]),
        (VALID | {"day": None}, ["day must be of type string"]),
        (VALID | {"admin": True}, ["admin is not a known field"]),
        (VALID | {"address": {"zip": 1}}, ["address.zip is not a known field"]),
        (VALID | {"stops": [{}, {"zip": 1}]}, ["stops[1].zip is not a known field"]),
        (VALID | {"\0\ud800": 1}, ["is not a known field"]),
        (VALID | {"address": {"city": "\ud800"}}, ["half of a Unicode character"]),
        (None, ["one complete JSON object"]),
        ([], ["one complete JSON object"]),
        ('{"region": "华', ["one complete JSON object"]),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_sent(cast, backend, arguments, said):
    grant(SEARCH)

    response = cast.agent.call("search", arguments)

    message = response.json()["message"]
    assert answer(response) == (422, "invalid_arguments")
    assert [words for words in said if words not in message] == []
    assert "Error" not in message
    assert backend.received == []


def test_a_body_that_is_not_json_or_has_a_misspelt_field_is_a_bad_request(cast):
    call = '{"skill": "issue_refund", "arguments": {"order_id": "A", "amount": %s}}'
    bodies = [call % amount for amount in ("NaN", "Infinity", "1e999", "[" * 5000)]

    for body in [*bodies, "[]", "null", b"\xff", '{"skill": "issue_refund", "argument": {}}']:
        assert answer(cast.agent.post("calls", body)) == (400, "invalid_request"), body


def test_an_amount_past_the_maximum_reaches_neither_reviewer_nor_backend(cast, backend):
    for amount in (5000.01, 10**400):
        result = propose(cast, amount=amount)
        assert (result["message"], result["approval_id"]) == ("amount must be at most 5000.", None)

    assert backend.received == []


def test_defaults_are_filled_in_at_every_depth(cast, backend):
    grant(SEARCH)

    cast.agent.call("search", VALID | {"address": {"city": "苏州"}, "price": 19.99})

    query = backend.received[0].query
    assert (query["limit"], query["address"]) == (["20"], ['{"city":"苏州","country":"CN"}'])


@pytest.mark.parametrize(
    ("require", "code"),
    [
        ("args.region == '华东'", "ok"),
        ("args.region == '华南'", "rule_violated"),
        ("caller.agent == 'support' && caller.user == 'requester'", "ok"),
        ("'support' in caller.groups", "ok"),
        ("args.absent > 1", "rule_violated"),
        ("args.region > 1", "rule_violated"),
        ("args.region", "rule_violated"),
        ("1", "rule_violated"),
        ("!(args.region in lists.absent)", "rule_violated"),
    ],
)
def test_only_a_rule_that_is_true_lets_a_call_through(cast, backend, require, code):
    define(ruled(require))

    result = look(cast, on_behalf_of="requester").json()

    assert (result["code"], len(backend.received)) == (code, code == "ok")
    assert "Error" not in result["message"]


def test_every_broken_rule_is_told_in_its_authors_words(cast):
    rules = [
        {"require": "args.day <= today", "message": "${args.day} is in the future."},
        {"require": "args.limit < 10", "message": "Ask for fewer."},
    ]
    grant(changed(SEARCH, rules=rules))
    today = timezone.localdate().isoformat()

    refused = cast.agent.call("search", VALID | {"day": "2999-01-01"})

    assert refused.status_code == 422
    assert refused.json()["message"] == "2999-01-01 is in the future. Ask for fewer."
    assert cast.agent.call("search", VALID | {"day": today, "limit": 1}).status_code == 200


@pytest.mark.parametrize("spelling", ["lists.regions", "lists['regions']", "lists['region' + 's']"])
def test_a_rule_reads_a_list_as_it_stands_now(cast, spelling):
    define(regions("华南"), ruled(f"args.region in {spelling}"))
    assert answer(look(cast)) == (422, "rule_violated")

    define(regions("华南", "华东"))
    assert answer(look(cast)) == (200, "ok")
