"""A policy reads back as sentences, with labels in place of names."""

import pytest
from django.utils import translation

from countersign.messages import retold
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.skill import SkillDefinition
from tests.support.library import changed, define
from tests.support.policy import GET_ORDER, REFUND_WITH_POLICY, SMALL

PARAMETERS = {
    "properties": {
        "order_id": {"type": "string", "title": "Order number"},
        "amount": {"type": "number", "title": "Amount"},
        "coupon": {"type": "string"},
        "day": {"type": "string", "format": "date"},
        "urgent": {"type": "boolean"},
    },
    "required": ["order_id", "amount"],
}


def refund(**changes):
    data = changed(REFUND_WITH_POLICY, **{"parameters": PARAMETERS} | changes)
    return SkillDefinition.model_validate({key: data[key] for key in data if key != "kind"})


@pytest.fixture
def words(cast):
    define(GET_ORDER)
    return Sentences(refund(approval__standing=[SMALL | {"spot_check": 0.1}]))


SAID = {
    "args.amount <= facts.order.paid - facts.order.refunded": (
        "Amount is at most Order's Paid − Order's Refunded"
    ),
    "(args.amount + 1.50) * 2 > 9 - (3 - 1)": "(Amount + 1.50) × 2 is more than 9 − (3 − 1)",
    "totals.customer_day <= 1000": "Total Amount per Customer in 24 hours is at most 1000",
    "args.urgent && (args.amount < 5 || 'vip' in caller.groups)": (
        "Urgent is yes and (Amount is less than 5 or Requester's groups includes “vip”)"
    ),
    "!(args.urgent || args.day < today)": (
        "it is not true that (Urgent is yes or Day is before today)"
    ),
    "!has(args.coupon) || args.coupon.startsWith('A')": "Coupon starts with “A” (or is not given)",
    "!has(args.amount) || args.amount <= 5": "Amount is at most 5",
    "facts.order.state in ['shipped', 'delivered']": (
        "Order's State is one of “shipped”, “delivered”"
    ),
    "!(facts.order.customer in lists.blocked)": "Order's Customer is not on the list “blocked”",
    "!facts.order.lines.exists(l, l.sku == '')": (
        "for no item of Order's Lines, the item's Sku is empty"
    ),
    "facts.order.lines.filter(l, l.sku == args.coupon).size() <= 2": (
        "for at most 2 of the items of Order's Lines, the item's Sku is Coupon"
    ),
    "size(facts.order.lines) == 1": "the number of items in Order's Lines is 1",
    "sum(facts.order.lines.filter(l, l.sku != '').map(l, l.n)) < max(args.amount, 1)": (
        "the sum of the item's N over Order's Lines where (the item's Sku is not empty) "
        "is less than the highest of (Amount, 1)"
    ),
    "facts.order.lines.all(a, facts.order.lines.exists_one(b, a.sku == b.sku))": (
        "for every item of Order's Lines, for exactly one item of Order's Lines, "
        "the item's Sku is the inner item's Sku"
    ),
    "timestamp(facts.order.paid_at) >= now - duration('168h')": (
        "Order's Paid at is no more than 7 days ago"
    ),
    "args.amount > 0 && (args.urgent ? 1 : 2) == args.amount % 3": (
        "Amount is more than 0 and (args.urgent ? 1 : 2) is args.amount % 3"
    ),
    "args.urgent || args.coupon.matches('^A')": "Urgent is yes or args.coupon.matches('^A')",
    "args.coupon == 'a” and Urgent is “yes'": r"Coupon is “a\u201d and Urgent is \u201cyes”",
    "args.amount <": "args.amount <",
}


def test_a_condition_is_said_with_labels_and_what_cannot_be_worded_stays_cel(words):
    assert {code: words.condition(code) for code in SAID} == SAID


def test_a_fact_is_told_from_a_parameter_with_the_same_label(cast):
    define(GET_ORDER)
    facts = {"orders": {"skill": "get_order", "each": "args.orders"}}
    words = Sentences(refund(parameters={"properties": {"orders": {}}}, facts=facts))
    assert words.condition("facts.orders == args.orders") == "looked-up Orders is Orders"


def test_the_deepest_and_the_longest_conditions_are_said_too(words):
    assert "Urgent" in words.condition(" || ".join(["args.urgent"] * 130))
    assert "args.urgent" in words.condition("!" * 240 + "args.urgent")
    assert "1+1" in words.condition("args.amount < " + "+".join("1" * 240))


def test_facts_totals_rules_and_standing_approvals_are_said_with_their_numbers(words):
    skill = words.skill

    assert words.fact("order") == (
        "Order is read by “Look up an order”, with Order id set to Order number."
    )
    assert words.total("customer_day") == (
        "The sum of Amount over the last 24 hours, this call included, "
        "kept apart by Order's Customer."
    )
    assert words.rule(skill.rules[0]).endswith(
        "Otherwise: “Only [Order's Paid − Order's Refunded] is left to refund.”"
    )
    assert words.standing(skill.standing["small"]) == (
        "Approved in advance if Amount is at most 50 and Order's State is “delivered”: at most "
        "3 calls in any 24 hours, with Amount adding up to 120 at most, until 2999-12-31. "
        "A reviewer sees 10% of them afterwards."
    )
    assert words.label(("facts", "order", "lines", 0, "sku")) == "Order's Lines no. 1's Sku"
    assert words.field_label(("facts", "order", "paid")) == "Paid"


def test_a_sentence_made_in_english_is_retold_in_chinese(cast):
    paid, customer = {"type": "number", "title": "实付"}, {"type": "string", "title": "客户"}
    returns = {"properties": {"paid": paid, "customer": customer}}
    define(changed(GET_ORDER, title="查询订单", returns=returns, sensitive=[]))
    skill = refund(parameters={"properties": {"amount": {"type": "number", "title": "金额"}}})
    said = Sentences(skill).condition("args.amount <= facts.order.paid && totals.customer_day < 9")

    with translation.override("zh-hans"):
        assert retold(said) == (
            "「金额」不超过「订单的实付」，且「同一客户 24 小时内的累计金额」小于 9"
        )


@pytest.mark.parametrize(
    ("titles", "labels"),
    [
        ({"order_id": "Order", "sum": "Order total"}, ["Order's id", "Order's total"]),
        ({"sum": "Order total", "net": "Total"}, ["Order's Order total", "Order's Total"]),
        ({"day": "Ordered on"}, ["Order's Ordered on"]),
    ],
)
def test_a_label_does_not_repeat_its_owner_unless_that_tells_it_apart(cast, titles, labels):
    fields = {name: {"title": title} for name, title in titles.items()}
    define(GET_ORDER | {"returns": {"type": "object", "properties": fields}, "sensitive": []})

    words = Sentences(refund())

    assert [words.label(("facts", "order", name)) for name in titles] == labels


def test_nor_does_a_chinese_label_unless_one_character_would_be_left(cast):
    fields = {"sum": {"title": "订单总额"}, "id": {"title": "订单号"}}
    define(GET_ORDER | {"title": "查询订单", "returns": {"properties": fields}, "sensitive": []})

    with translation.override("zh-hans"):
        labels = [Sentences(refund()).label(("facts", "order", name)) for name in fields]

    assert labels == ["订单的总额", "订单的订单号"]
