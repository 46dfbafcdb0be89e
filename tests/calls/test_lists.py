"""A value is on a list if that is how it was typed there, whatever its type."""

import pytest

from audit.actors import OPERATOR
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply
from tests.support.forms import Form, admin_url
from tests.support.library import LIST_REFUNDS, changed, define

LONG = 12345678901234567890123
TYPED = ["1001", '"2002"', "007", str(LONG), "1.50", "true", "12e3", "+8613800000000", "lin"]
ON_IT = [
    *("1001", 1001, "2002", 2002, "007", 7, str(LONG), LONG, "1.50", 1.5, "true", True),
    *("12e3", "+8613800000000", "lin"),
]
NOT_ON_IT = ["01001", "1001.0", " 1001", "１００１", "7", 1, False, str(LONG + 1), LONG + 1, [1001]]


def require(condition):
    rules = [{"require": condition, "message": "No."}]
    define(changed(LIST_REFUNDS, parameters={"properties": {"id": {}}}, rules=rules))


def passing(cast, values):
    results = (cast.agent.call("list_pending_refunds", {"id": it}).json() for it in values)
    return [it for it, result in zip(values, results, strict=True) if result["code"] == "ok"]


def in_the_console(cast):
    Form(cast.admin, admin_url("catalog_valuelist_add")).submit(name="ids", values="\n".join(TYPED))


def in_yaml(cast):
    text = f"{{kind: list, name: ids, values: [{', '.join(TYPED)}]}}"
    apply(read_documents(text.encode(), "ids.yaml"), actor=OPERATOR, publish=True)


@pytest.mark.parametrize("type_it", [in_the_console, in_yaml])
def test_what_was_typed_is_on_the_list(cast, type_it):
    type_it(cast)
    require("args.id in lists.ids")
    assert passing(cast, ON_IT + NOT_ON_IT) == ON_IT
    require("!(args.id in lists.ids)")
    assert passing(cast, ON_IT + NOT_ON_IT) == NOT_ON_IT


@pytest.mark.parametrize(
    "condition",
    [
        "lists.ids.all(it, it != args.id)",
        "!(args.id in lists.ids + ['x'])",
        "!(args.id in lists.ids + lists.ids)",
        "!(args.id in lists.ids.filter(it, it != 'x'))",
        "!lists.ids.exists(it, it in [args.id])",
        "lists.ids[0] != args.id && lists.ids[1] != args.id",
    ],
)
def test_no_way_of_writing_a_blocklist_is_slipped_by_type(cast, condition):
    define({"kind": "list", "name": "ids", "values": [1001, "2002"]})
    require(condition)
    assert passing(cast, ["1001", 1001, "2002", 2002, "3003"]) == ["3003"]


@pytest.mark.parametrize("condition", ["args.id in lists.ids", "!(args.id in lists.ids)"])
def test_text_that_may_or_may_not_be_a_decimal_entry_passes_neither_way(cast, condition):
    define({"kind": "list", "name": "ids", "values": [6001.1]})
    require(condition)
    result = cast.agent.call("list_pending_refunds", {"id": "6001.10"}).json()
    assert result["code"] == "rule_violated"
    assert "put that entry in quotes" in result["message"]


@pytest.mark.parametrize("spelling", ["lists . ids", "(lists).ids", "lists // of ours\n.ids"])
def test_a_list_is_found_however_its_name_is_spaced(cast, spelling):
    define({"kind": "list", "name": "ids", "values": ["lin"]})
    require(f"args.id in {spelling}")
    assert passing(cast, ["lin", "zhao"]) == ["lin"]


def test_a_lists_numbers_can_be_calculated_with(cast):
    define({"kind": "list", "name": "limits", "values": [0.1, 0.2]})
    require("args.id <= sum(lists.limits) && args.id > lists.limits[0]")
    assert passing(cast, [0.1, 0.3, 0.31]) == [0.3]
