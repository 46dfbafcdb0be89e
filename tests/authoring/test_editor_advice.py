"""Advice on a definition, in English and in Chinese."""

import pytest

from skills.catalog.advice import advise
from skills.catalog.definitions.skill import SkillDefinition

SOUND = {
    "name": "get_order",
    "description": "Lists orders and refunds. Does not check or cancel them.",
    "use_when": "An order is named.",
    "avoid_when": "None is.",
    "risk": "low",
    "action": {"instructions": "Look in the book."},
    "samples": [{"user_input": "Show A-1"}, {"user_input": "查 A-2"}],
}


def taking(name, **schema):
    return {"parameters": {"properties": {name: schema}, "required": [name]}}


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({}, []),
        ({"name": "getOrder", "description": "查询订单，不会修改或删除订单。"}, []),
        ({"name": "cha_xun_ding_dan", "title": "查询订单"}, []),
        ({"name": "tool_001", "title": "查询订单"}, ["name"]),
        ({"name": "customer_data"}, ["name"]),
        ({"name": "search"}, ["name"]),
        ({"use_when": "", "avoid_when": ""}, ["no_trigger", "no_exclusion"]),
        (taking("lines", type="array", items={"type": "object"}), ["nested"]),
        (taking("order_status", type="string"), ["free_text"]),
        (taking("zt", type="string", title="订单状态"), ["free_text"]),
        (taking("size", type="string", description="small, medium or large"), ["free_text"]),
        (taking("status", type="string", enum=["open", "closed"]), []),
        ({"parameters": {"properties": {"limit": {"type": "integer"}}}}, ["no_default"]),
        (
            {"samples": [{"user_input": "a"}, {"user_input": "b", "trigger": False}]},
            ["few_samples"],
        ),
        ({"description": "word " * 100}, ["long_brief"]),
        ({"description": "订单" * 45}, ["long_brief"]),
        ({"description": "word " * 210}, ["cut_brief"]),
        ({"description": "Looks up an order and refunds it."}, ["mixed"]),
        ({"description": "查询订单并修改地址。"}, ["mixed"]),
        ({"name": "get_or_update_order"}, ["mixed"]),
        (taking("operation", type="string", enum=["查询", "删除"]), ["mixed"]),
    ],
)
def test_each_weakness_gets_its_own_advice(changes, kinds):
    assert [it.kind for it in advise(SkillDefinition.model_validate(SOUND | changes))] == kinds
