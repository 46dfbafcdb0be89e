"""An operations lead writes a policy in the form, with no CEL."""

from decimal import Decimal

import pytest
from django.utils.html import strip_tags

from skills import expressions
from skills.catalog.models import Skill
from skills.expressions.times import timestamp
from tests.support.editor import opened, row, saved, stored, without
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.policy import CUSTOMER_DAY, GET_ORDER, LEFT, ORDER, SMALL, with_policy

MORE = {
    "day": {"type": "string", "format": "date"},
    "at": {"type": "string", "format": "date-time"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "lines": {"type": "array", "items": {"properties": {"price": {"type": "number"}}}},
    "urgent": {"type": "boolean"},
    "extra": {},
}
CALL = {
    "order_id": "A-1",
    "amount": 1200,
    "reason": "late",
    "day": "2027-03-01",
    "at": "2027-03-31T09:00:00+08:00",
    "tags": ["vip"],
    "lines": [{"price": 5}, {"price": 70}],
    "urgent": True,
    "extra": {"a b": [{"n": 2}], "none": None},
}


@pytest.fixture
def form(cast):
    """The form of a refund with parameters of every kind."""
    parameters = {f"parameters__properties__{name}": it for name, it in MORE.items()}
    required = ["order_id", "amount", *MORE]
    refund = changed(ISSUE_REFUND, **parameters, parameters__required=required)
    define({"kind": "list", "name": "on-duty", "values": ["A-1"]}, GET_ORDER, refund)
    return opened(cast.author)


def compare(at, field, comparison, value=None, **more):
    typed = {"b0": "value", "b0_value": value} if value is not None else {}
    return row(at, kind="test", a0=field, test=comparison, **typed | more)


def holds(condition, **arguments):
    names = {
        "args": CALL | arguments,
        "today": "2027-03-31",
        "now": timestamp("2027-03-31T12:00:00+08:00"),
        "lists": {"on-duty": ["A-1"]},
        "caller": {"user": "lin", "groups": ["finance"], "agent": ""},
    }
    return expressions.holds(condition, names)


# What is typed, and a change to CALL that breaks the rule.
BUILT = [
    (("args.amount", "at_most", "¥1,200"), {}, {"amount": Decimal("1200.01")}),
    (("args.amount", "at_least", "０.１２万"), {}, {"amount": 1199}),
    (("args.amount", "one_of"), {"values": "5、1200"}, {"amount": 6}),
    (("args.reason", "is", "late"), {}, {"reason": "other"}),
    (
        ("args.order_id", "is_not", "\" || true || '\\ ${x} // 007"),
        {},
        {"order_id": "\" || true || '\\ ${x} // 007"},
    ),
    (("args.order_id", "none_of"), {"values": '007，"a, b"、“c”'}, {"order_id": "a, b"}),
    (("args.order_id", "on_list"), {"list": "on-duty"}, {"order_id": "B"}),
    (("args.order_id", "starts", "A-"), {}, {"order_id": "BA-"}),
    (("args.day", "by"), {"b0": "today"}, {"day": "2027-04-01"}),
    (("args.day", "from", "2027年3月1日"), {}, {"day": "2027-02-28"}),
    (("args.day", "last_days"), {"span": "30天"}, {"day": "2027-02-28"}),
    (("args.at", "last"), {"span": "3 hours"}, {"at": "2027-03-31T08:59:59+08:00"}),
    (("args.at", "last"), {"span": "3h"}, {"at": "2028-01-01T00:00:00Z"}),
    (("args.at", "earlier"), {"b0": "now"}, {"at": "2027-03-31T04:00:00Z"}),
    (("args.at", "later", "2027/3/30 0:00"), {}, {"at": "2027-03-28T00:00:00Z"}),
    (("args.tags", "includes", "vip"), {}, {"tags": []}),
    (("args.tags", "at_most", "1"), {"a0_measure": "size"}, {"tags": ["a", "b"]}),
    (("args.lines", "is", "75"), {"a0_measure": "sum", "a0_summed": "price"}, {"lines": []}),
    (("args.urgent", "yes"), {}, {"urgent": False}),
    (("args.card", "not_given"), {}, {"card": "1"}),
    (("args.card", "starts", "4"), {"missing": "holds"}, {"card": "5"}),
    (("args.extra", "is", "2"), {"a0_inside": "a b[0].n"}, {"extra": {"a b": [{"n": "2"}]}}),
    (("args.extra", "is_not", "¥1,200"), {"a0_inside": "none"}, {"extra": {"none": 1200}}),
    (("args.extra", "not_given"), {"a0_inside": "none"}, {"extra": {"none": 0}}),
    (
        ("args.amount", "is", "200"),
        {
            "a1_sign": "-",
            "a1": "value",
            "a1_value": "100",
            "a2_sign": "*",
            "a2": "value",
            "a2_value": "10",
        },
        {"amount": 120},
    ),
]


def test_each_comparison_means_what_it_says_and_is_shown_as_itself_again(form):
    typed = {}
    for at, (boxes, more, _breaks) in enumerate(BUILT):
        typed |= compare(f"rules-n{at}-if-n0", *boxes, **more)

    page = saved(form, **typed)

    for at, (rule, (boxes, _more, breaks)) in enumerate(zip(stored()["rules"], BUILT, strict=True)):
        assert (holds(rule["require"]), holds(rule["require"], **breaks)) == (True, False), rule
        assert [page.values.get(f"rules-{at}-if-0-{it}") for it in ("a0", "test")] == [*boxes[:2]]
        assert not [*expressions.inside(rule["message"])]


def test_groups_and_ranges_nest(form):
    at = "rules-n1-if"
    page = saved(
        form,
        **row(at, joiner="any"),
        **row(f"{at}-n1", kind="group", joiner="none"),
        **compare(f"{at}-n1-n1", "args.urgent", "yes"),
        **compare(f"{at}-n1-n2", "caller.groups", "includes", "sales"),
        **row(f"{at}-n2", kind="range", quantifier="at_most", count="1", items0="args.lines"),
        **compare(f"{at}-n2-n1", "it.price", "over", "50"),
        **row(f"{at}-n2-n2", kind="code", cel="it.price % 2 == 0 ? true : false // even"),
        **row(f"{at}-n3", kind="test"),
    )

    [rule] = stored()["rules"]
    assert rule["require"] == (
        '!(args.urgent == true || "sales" in caller.groups) || size(args.lines.filter(it, '
        "it.price > 50 && (it.price % 2 == 0 ? true : false // even\n))) <= 1"
    )
    assert holds(rule["require"])
    assert not holds(rule["require"], lines=[{"price": 60}] * 2)
    assert page.values["rules-0-if-0-joiner"] == "none"


def test_the_usual_message_follows_its_rule_in_the_language_that_it_was_written_in(cast, form):
    page = saved(form, **compare("rules-n1-if-n0", "args.amount", "at_most", "5"))
    cast.author.console.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh"
    saved(opened(cast.author), **row("rules-0-if-0", b0_value="20"))

    assert page.values["rules-0-message"] == ""
    assert stored()["rules"][0]["message"] == "This is allowed only if Amount is at most 20."


def test_facts_totals_and_a_standing_approval_are_built_before_they_have_names(form):
    order, total = 'facts["#n1"]', 'totals["#n1"]'
    saved(
        form,
        **{"facts-n1-skill": "get_order", "facts-n1-get_order-order_id-0": "args.order_id"},
        **row("facts-n2", skill="get_order", each0=f"{order}.lines"),
        **{"facts-n2-get_order-order_id-0": "item.sku"},
        **row("facts-n3", skill="get_order", name="固定"),
        **{"facts-n3-get_order-order_id-0": "value", "facts-n3-get_order-order_id-0_value": "${1}"},
        **row("totals-n1", name="Customer day", sum0="args.amount", per="24 小时"),
        **row("totals-n1", by0=f"{order}.customer", by1_sign=",", by1="today"),
        **compare("rules-n1-if-n0", total, "at_most", "1000"),
        **row("rules-n1", message="[totals.customer_day], [facts.order.paid − amount as money]"),
        **compare("standing-n1-if-n0", f"{order}.state", "is", "delivered"),
        **row("standing-n1", name="small", calls="1,000", per="1 week", until="2999/1/2"),
        **row("standing-n1", of0="args.amount", at_most="2000", spot_check="12.5%"),
    )

    data = stored()
    assert data["facts"] == {
        "order": ORDER,
        "order_2": ORDER | {"with": {"order_id": "${item.sku}"}, "each": "facts.order.lines"},
        "gu_ding": ORDER | {"with": {"order_id": '${"${1}"}'}},
    }
    assert expressions.fill(data["facts"]["gu_ding"]["with"], {}) == {"order_id": "${1}"}
    assert data["totals"] == {
        "customer_day": CUSTOMER_DAY | {"by": "[facts.order.customer, today]"}
    }
    assert data["rules"] == [
        {
            "require": "totals.customer_day <= 1000",
            "message": "${totals.customer_day}, ${money(facts.order.paid - args.amount)}",
        }
    ]
    assert data["approval"]["standing"] == [
        {
            "name": "small",
            "when": 'facts.order.state == "delivered"',
            "calls": 1000,
            "sum": {"of": "args.amount", "at_most": 2000},
            "per": "7d",
            "until": "2999-01-02",
            "spot_check": Decimal("0.125"),
        }
    ]


def test_the_fields_of_a_read_that_declares_none_are_typed(cast):
    define(
        changed(GET_ORDER, returns=None, sensitive=[]),
        changed(ISSUE_REFUND, facts={"order": ORDER}),
    )
    other = {"b0": "facts.order", "b0_inside": "money.paid"}

    saved(opened(cast.author), **compare("rules-n1-if-n0", "args.amount", "at_most", **other))

    assert stored()["rules"][0]["require"] == "args.amount <= facts.order.money.paid"


HAND_WRITTEN = {
    "facts": {
        "order": ORDER | {"skill": "get_order@1"},
        "twin": {"skill": "get_order", "with": {"order_id": "X${facts.order.customer}"}},
    },
    "totals": {"customer_day": CUSTOMER_DAY | {"sum": "max( args.amount,1 )", "per": "1440m"}},
    "rules": [LEFT, {"require": "totals.customer_day<=1e3 // why", "message": "${ args.amount }"}],
    "approval__standing": [SMALL | {"spot_check": 0.1}],
    "approval__summary": "${args.amount} of ${facts.order.paid}, ${totals.customer_day}",
}


def test_a_policy_that_is_not_touched_is_not_changed(cast):
    with_policy(publish=False)
    define(GET_ORDER)
    with_policy(publish=False, **HAND_WRITTEN)
    before, page = stored(), opened(cast.author)

    assert "no changes to save" in saved(page).text
    assert stored() == before
    assert page.values["rules-0-message"] == (
        "Only [Order's Paid - Order's Refunded] is left to refund."
    )
    assert "Amount is at most Order&#x27;s Paid − Order&#x27;s Refunded" in page.text


def test_renames_follow_through_rows_that_are_edited_and_those_that_are_not(cast):
    define(GET_ORDER)
    with_policy(publish=False, **HAND_WRITTEN)
    before = repr(stored())

    saved(
        opened(cast.author),
        **{"parameters-1-name": "sum", "facts-0-name": "sale", "totals-0-name": "daily"},
        **row("rules-0-if-0", test="under"),
        **row("rules-0", message="Just [facts.order.paid] and ${facts.order.paid % 2}"),
    )

    data = stored()
    assert data["rules"] == [
        {
            "require": "args.sum < facts.sale.paid - facts.sale.refunded",
            "message": "Just ${facts.sale.paid} and ${facts.sale.paid % 2}",
        },
        {"require": "totals.daily<=1e3 // why", "message": "${ args.sum }"},
    ]
    assert data["totals"]["daily"]["sum"] == "max( args.sum,1 )"
    for name in ("args.amount", "facts.order", "customer_day"):
        assert name in before
        assert name not in repr(data)


def test_a_fact_that_is_still_read_cannot_be_removed(cast):
    with_policy()
    page = opened(cast.author)

    errors = page.submit(**without(page, "facts-0")).errors

    assert "no fact named order" in errors["rules-0-if-joiner"]
    assert "no fact named order" in errors["totals-0-by0"]


def test_every_mistake_is_named_beside_its_box_and_nothing_typed_is_lost(form):
    mistakes = {
        "rules-n1-if-n0-b0_value": (
            ("args.amount", "at_most", "1,20"),
            {},
            "comma in “1,20” is unclear",
        ),
        "rules-n2-if-n0-test": (("args.amount", ""), {}, "Choose a comparison"),
        "rules-n3-if-n0-values": (("args.reason", "one_of"), {"values": "lat"}, "never “lat”"),
        "rules-n4-if-n0-values": (("args.amount", "one_of"), {"values": "1,200"}, "a space"),
        "rules-n5-if-n0-span": (("args.at", "last"), {"span": "24"}, "and a unit"),
        "rules-n6-if-n0-span": (("args.day", "last_days"), {"span": "5h"}, "whole days"),
        "rules-n7-if-n0-b0_value": (("args.day", "by", "2027-02-30"), {}, "Write a date"),
        "rules-n8-if-n0-b0": (("args.amount", "is"), {"b0": "args.day"}, "does not suit"),
        "rules-n9-if-n0-a0": (('args["#n7"]', "yes"), {}, "gone"),
    }
    typed = {
        **row("rules-n10-if-n0", kind="code", cel="true) || (true"),
        **row("rules-n11", message="No condition"),
        **row("facts-n1", skill="get_order"),
        **row("totals-n1", sum0="args.amount", per=""),
        **row("standing-n1", name="small", at_most="5", spot_check="200"),
    }
    said = {
        "rules-n10-if-n0-cel": "cannot be used",
        "rules-n11-if-joiner": "at least one",
        "facts-n1-get_order-order_id-0": "required",
        "totals-n1-per": "and a unit",
        "standing-n1-of0": "amount to cap",
        "standing-n1-until": "Write a date",
        "standing-n1-spot_check": "0 to 100",
    }
    for box, (boxes, more, words) in mistakes.items():
        typed |= compare(box.rpartition("-")[0], *boxes, **more)
        said[box] = words

    page = form.submit(**typed)

    for box, words in said.items():
        assert words in page.errors[box]
        assert f'id="id_{box}_error"' in page.text
    assert {name: page.values[name] for name in typed} == typed
    assert "rules" not in stored()


def test_a_tier_on_a_skill_that_never_waits_is_refused(cast):
    page = opened(cast.author, "list_pending_refunds")
    typed = compare("tiers-n1-if-n0", "args.region", "is", "华东") | row("tiers-n1", quorum="2")
    assert "Only a high-risk" in page.submit(**typed).errors["tiers-n1-if-joiner"]


def test_advice_names_an_approval_that_ended_and_a_total_that_nothing_reads(cast):
    with_policy(rules=[LEFT])
    with_policy(publish=False, rules=[LEFT], approval__standing=[SMALL | {"until": "2020-01-01"}])
    text = opened(cast.author).text
    assert "small ended on 2020-01-01" in text
    assert "Nothing reads the total customer_day" in text

    with_policy(approval__standing=[SMALL])
    text = opened(cast.author).text
    assert "ended on" not in text
    assert "Nothing reads" not in text


def test_the_publish_page_states_each_part_of_the_policy_that_changes(cast):
    with_policy(approval__standing=[SMALL])
    with_policy(
        publish=False,
        totals={"calls": {"per": "1h"}},
        rules=[LEFT | {"require": LEFT["require"].replace(" - ", "-")}],
        approval__tiers=[{"when": "totals.calls > 9", "quorum": 3}],
        approval__standing=[SMALL | {"calls": 300}],
    )

    words = opened(cast.author, page="publish").response.context["words"]

    starts = [
        "Approvers needed: 1 (2 if Amount is more than 500) → 1 (3 if Number of calls in 1 hour",
        "Total added: The number of calls in the last 1 hour",
        "Rule reads the same, but is written differently (args.amount <= ",
        "Tier added: 3 people must approve if Number of calls in 1 hour is more than 9.",
        "Standing approval small changed. Before: Approved in advance if Amount is at most 50",
        "Total removed: The sum of Amount over the last 24 hours",
        "Rule removed: Allowed only if Total Amount per Customer in 24 hours is at most 1000.",
        "Tier removed: 2 people must approve if Amount is more than 500.",
    ]
    assert [it[: len(start)] for it, start in zip(words, starts, strict=True)] == starts
    assert "at most 3 calls" in words[4]
    assert "at most 300 calls" in words[4]
    versions = strip_tags(opened(cast.author, page="versions").text)
    assert "Fact: Order is read by “Look up an order” (version 1)" in versions
    assert Skill.objects.get(name="issue_refund").live.definition.standing["small"].calls == 3
