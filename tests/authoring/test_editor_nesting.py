"""Rows within rows, named patterns, and the other settings that are one click away in the form."""

import pytest

from skills.catalog.definitions.contracts import Contract
from skills.console.authoring.editor.schema_rows import MOST_NESTED
from skills.console.authoring.editor.text_shapes import TextShape
from tests.support.calls import FIND_REFUND
from tests.support.editor import opened, row, saved, started, stored, without
from tests.support.library import ISSUE_REFUND, REFUND, changed, define

LINE = {"sku": {"type": "string", "x-note": 1}, "price": {"type": "number"}}
WITH_LINES = changed(
    ISSUE_REFUND,
    parameters__properties__lines={
        "type": "array",
        "items": {"type": "object", "properties": LINE, "required": ["price"]},
    },
    sensitive=["card", "price"],
    rules=[
        {"require": "args.lines.all(line, line.price > 0)", "message": "Give prices."},
        {"require": "sum(args.lines.map(it, it.price)) == args.amount", "message": "Add up."},
    ],
    action__http__headers={"X-First": "${args.lines[0].price}"},
    samples=[{"user_input": "Refund", "params": REFUND | {"lines": [{"sku": "S", "price": 100}]}}],
)


@pytest.mark.parametrize(
    ("shape", "fit", "unfit"),
    [
        (TextShape("prefixed", "A.(", "4"), ["A.(1001"], ["AX(1001", "A.(10011", "A.(1001\n"]),
        (TextShape("prefixed", "退-", "2-3"), ["退-12", "退-123"], ["退-1", "12"]),
        (TextShape("digits"), ["007"], ["", "7a", "７"]),
        (TextShape("phone"), ["+86 138 0013 8000", "(020) 7946-0958"], ["call me", "12345"]),
        (TextShape("mobile"), ["13800138000"], ["12800138000", "1380013800"]),
        (TextShape("email"), ["lin@example.com"], ["lin@"]),
        (TextShape("month"), ["2027-03"], ["2027-13"]),
        (TextShape("code"), ["a_B-7"], ["a/b"]),
    ],
)
def test_a_named_pattern_takes_what_it_says_and_opens_under_its_name(shape, fit, unfit):
    contract = Contract({"type": "string", **shape.keywords()}, "it")
    assert [it for it in fit + unfit if not contract.problems(it)] == fit
    assert TextShape.of(shape.keywords()) == shape


def test_a_renamed_inner_field_is_followed_and_one_in_use_cannot_be_removed(cast):
    define(WITH_LINES)
    page = opened(cast.author)
    refused = page.submit(**without(page, "parameters-4-in-1"), **row("parameters-4", name="items"))
    assert "items.price, which is no longer" in refused.errors["headers-0-name"]

    saved(page, **row("parameters-4", name="items"), **row("parameters-4-in-1", name="cost"))
    assert stored()["action"]["http"]["headers"] == {"X-First": "${args.items[0].cost}"}
    assert stored()["sensitive"] == ["card", "cost"]
    assert [it["require"] for it in stored()["rules"]] == [
        "args.items.all(line, line.cost > 0)",
        "sum(args.items.map(it, it.cost)) == args.amount",
    ]
    assert stored()["samples"][0]["params"]["items"] == [{"sku": "S", "cost": 100}]
    assert stored()["parameters"]["properties"]["items"]["items"] == {
        "type": "object",
        "properties": {"sku": LINE["sku"], "cost": LINE["price"]},
        "required": ["cost"],
    }


def test_a_field_with_too_many_inside_is_kept_whole(cast):
    many = {f"f{at}": {"type": "string"} for at in range(MOST_NESTED + 1)}
    define(changed(ISSUE_REFUND, returns__properties__all={"type": "object", "properties": many}))
    page = opened(cast.author)
    assert "too many fields to show" in page.text
    saved(page, **row("returns-1", label="All"))
    assert stored()["returns"]["properties"]["all"]["properties"] == many


def test_times_and_counts_are_read_as_typed_and_emptying_removes_a_setting(cast):
    define(FIND_REFUND)
    before = stored()
    typed = {"calls": "2,000", "per": "一天", "remind_after": "30 minutes", "affects": "listed"}
    typed |= {"escalate_to": "finance", "escalate_after": "4小时", "preview": "find_refund"}
    page = saved(opened(cast.author), **typed, **{"preview-find_refund-order_id": "【Order】"})
    data = stored()
    assert data["rate_limit"] == {"calls": 2000, "per": "1d"}
    assert data["preview"]["with"] == {"order_id": "${args.order_id}"}
    assert {key: it for key, it in data["approval"].items() if key not in before["approval"]} == {
        "remind_after": "30m",
        "escalate": {"to": "finance", "after": "4h"},
        "objects": [],
    }
    assert (page.values["per"], page.values["escalate_after"]) == ("1 day", "4 hours")
    saved(page, **dict.fromkeys(typed.keys() - {"escalate_after"}, ""))
    assert stored() == before


def test_each_mistake_is_named_beside_its_own_box(cast):
    define(FIND_REFUND)
    page = opened(cast.author)
    unreadable = {
        "parameters-0-digits": row("parameters-0", shape="digits", digits="8-4"),
        "parameters-3-start": row("parameters-3", shape="prefixed"),
        "parameters-1-step": row("parameters-1", step="0"),
        "parameters-n1-in-n2-name": row("parameters-n1", label="Lines", type="rows")
        | row("parameters-n1-in-n1", label="SKU")
        | row("parameters-n1-in-n2", name="sku"),
        "mapping-n1-in-n1-name": {"mapping": "rows"}
        | row("mapping-n1", name="a", shape="group")
        | row("mapping-n1-in-n1", value="1"),
        "per": {"calls": "5", "per": "often"},
        "check_done_field": {"check": "find_refund", "check_done": "equals"},
    }
    unsound = [
        ("per", {"calls": "5"}),
        ("escalate_after", {"escalate_to": "finance", "escalate_after": "2 days"}),
        ("headers-n1-name", row("headers-n1", name="Authorization", value="x")),
        ("styles-n1-name", row("styles-n1", name="nothing", style="pipe")),
        ("parameters-0-pattern", row("parameters-0", shape="own", pattern="(")),
        ("other_type", {"content_type": "other", "other_type": "csv"}),
    ]
    typed = {name: it for some in unreadable.values() for name, it in some.items()}
    refused = page.submit(**typed)
    assert refused.errors.keys() == unreadable.keys()
    assert {name: refused.values[name] for name in typed} == typed
    for box, typed in unsound:
        refused = page.submit(**typed)
        assert list(refused.errors) == [box]
        assert f'id="id_{box}_error"' in refused.text


def test_the_whole_body_and_a_spelling_follow_a_renamed_parameter(cast):
    http = {"body_from": "card", "content_type": "text/plain", "styles": {"reason": "comma"}}
    define(changed(ISSUE_REFUND, **{f"action__http__{key}": it for key, it in http.items()}))
    saved(opened(cast.author), **row("parameters-2", name="why"), **row("parameters-3", name="pan"))
    http = stored()["action"]["http"]
    assert (http["body_from"], http["styles"]) == ("pan", {"why": "comma"})


def test_reference_files_bring_their_parameter_and_take_it_away(cast):
    page = saved(
        started(cast.author),
        kind="instructions",
        instructions="See the files.",
        **row("references-n1", name="refunds.md", page="Within 30 days."),
    )
    fields = stored("look_up_an_order")["parameters"]["properties"]
    assert fields["reference"] == {"type": "string", "enum": ["refunds.md"]}
    saved(page, **without(page, "references"))
    assert list(stored("look_up_an_order")["parameters"]["properties"]) == ["order_id"]


def row_named(page, name):
    [box] = [it for it, text in page.values.items() if text == name and it.endswith("-name")]
    return box.removesuffix("-name")


def test_two_tabs_that_each_add_a_column_keep_both_required_and_sensitive(cast):
    define(WITH_LINES)
    mine, theirs = opened(cast.author), opened(cast.author)
    new, ticks = f"{row_named(mine, 'lines')}-in-n1", {"required": "on", "sensitive": "on"}
    saved(theirs, **row(new, name="iban", type="string", **ticks))

    saved(mine.submit(**row(new, name="pin", type="integer", **ticks)))

    line = stored()["parameters"]["properties"]["lines"]["items"]
    assert line["required"] == ["price", "iban", "pin"]
    assert stored()["sensitive"] == ["card", "price", "iban", "pin"]


@pytest.mark.parametrize("renames_first", [True, False])
def test_an_edit_beside_a_rename_lands_on_the_renamed_field(cast, renames_first):
    define(WITH_LINES)
    page = opened(cast.author)
    lines, price, sku = (row_named(page, it) for it in ("lines", "price", "sku"))
    renames = row(lines, name="items") | row(price, name="cost") | row(sku, name="code")
    edit = row(price, highest="900") | row(sku, sensitive="on") | row("samples-0", says="Pay")
    first, second = (renames, edit) if renames_first else (edit, renames)
    saved(opened(cast.author), **first)

    saved(page.submit(**second))

    fields, [sample] = stored()["parameters"]["properties"], stored()["samples"]
    assert "lines" not in fields
    assert fields["items"]["items"]["properties"] == {
        "code": LINE["sku"],
        "cost": {"type": "number", "maximum": 900},
    }
    assert set(stored()["sensitive"]) == {"card", "cost", "code"}
    assert sample["user_input"] == "Pay"
    assert sample["params"]["items"] == [{"code": "S", "cost": 100}]
    assert stored()["rules"][0]["require"] == "args.items.all(line, line.cost > 0)"


@pytest.mark.parametrize("renames_first", [True, False])
def test_a_rename_to_a_name_that_another_tab_has_added_loses_neither_field(cast, renames_first):
    define(WITH_LINES)
    page = opened(cast.author)
    rename = row(row_named(page, "price"), name="cost")
    addition = row(f"{row_named(page, 'lines')}-in-n1", name="cost", type="string")
    first, second = (rename, addition) if renames_first else (addition, rename)
    saved(opened(cast.author), **first)
    theirs = stored()

    refused = page.submit(**second).submit()

    assert stored() == theirs
    assert "two different fields the name cost" in refused.text
    assert second.items() <= refused.values.items()
