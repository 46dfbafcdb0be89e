"""A list of rows is typed into a table and shown as one, and a nested object as labelled values."""

import io
import re
from decimal import Decimal

import openpyxl
import pytest
from django.http import QueryDict
from django.utils.html import strip_tags

from countersign import jsontext
from countersign.errors import Refused
from skills.calls.cards import argument_rows
from skills.calls.changes import edit_notice
from skills.calls.forms import ArgumentsForm
from skills.calls.models import Call
from skills.calls.value_rows import Layout
from skills.catalog.definitions.parser import parse_document
from skills.console.evals.sheets import read_cases, write_cases
from tests.support.authoring import save, skill_of
from tests.support.calls import whole_log
from tests.support.editor import opened, saved, stored
from tests.support.forms import Form, admin_url
from tests.support.library import REFUND, changed, define
from tests.support.rows import LINES, MUG, POT, WITH_ROWS, cells, waiting
from tests.support.tables import as_csv
from tests.support.workflows import workflow

REF = {"$ref": "#/$defs/part"}


def edit_page(cast, call):
    return Form(cast.reviewer, f"{call.approval.get_absolute_url()}edit/")


def lines_on(page):
    table = page.partition('class="cs-shown-table')[2].partition("</table>")[0]
    rows = re.findall("<tr.*?</tr>", table, re.DOTALL)
    return [" ".join(strip_tags(it.replace("<", " <")).split()) for it in rows]


def removing(page, prefix):
    return {name: False for name in page.values if name.startswith(prefix)}


def test_the_card_shows_every_row_with_its_stray_keys_and_unseen_characters(cast):
    odd = {"sku": "A\u202e1", "quantity": 1, "Price": "<b>0</b>"}
    call = waiting(cast, lines=[MUG, odd, *[POT] * 300])

    page = cast.reviewer.console.get(call.approval.get_absolute_url()).text

    assert lines_on(page)[:3] == [
        "SKU Quantity Price “Price”",
        "1 MUG-1 2 19.90",
        r"2 A\u202e1 1 &lt;b&gt;0&lt;/b&gt;",
    ]
    assert lines_on(page)[-1] == "302 POT-7 1 60"
    assert "Door code K-778899 sensitive" in " ".join(strip_tags(page).split())
    assert "K-778899" not in whole_log()


def test_a_summary_puts_rows_and_groups_in_words(cast):
    define(changed(WITH_ROWS, approval__summary="${args.lines} to ${args.address}"))
    address = {"city": "${args.card}", "door_code": "K-778899"}

    cast.agent.call("issue_refund", REFUND | {"lines": [POT], "address": address})

    assert Call.objects.get().summary == (
        "(SKU POT-7, Quantity 1, Price 60) to (City ${args.card}, Door code •••)"
    )


def test_a_table_that_is_left_alone_is_no_edit(cast):
    odd = {"sku": " a\r\nb\r", "quantity": 1, "note": None, "a.b": {"deep": [1]}, "n": "7", "e": ""}
    call = waiting(cast, lines=[MUG, odd])

    edit_page(cast, call).submit(**{"argument-amount": "80"})

    after = Call.objects.get()
    assert jsontext.dumps(after.arguments["lines"]) == jsontext.dumps(call.arguments["lines"])
    assert [row.label for row in argument_rows(after) if row.was] == ["Amount"]
    assert after.approval.state == "approved"  # as only the amount was lowered


def test_an_edit_shows_on_the_cell_that_it_changed(cast):
    page = edit_page(cast, call := waiting(cast, lines=[POT, MUG | {"note": "7"}]))

    page.submit(
        **removing(page, "argument-lines.0."),
        **cells("argument-lines.1", quantity="３"),
        **cells("argument-lines.n5", sku="007", quantity="1,000", price="¥1,500.50"),
        **cells("argument-lines.n6", sku="", quantity="", price=""),
    )

    assert jsontext.dumps(Call.objects.get().arguments["lines"]) == jsontext.dumps(
        [
            MUG | {"quantity": 3, "note": "7"},
            {"sku": "007", "quantity": 1000, "price": Decimal("1500.50")},
        ]
    )
    assert lines_on(cast.second.console.get(call.approval.get_absolute_url()).text)[1:] == [
        "removed POT-7 1 60",
        "1 MUG-1 3 edited 2 19.90 7",
        "2 added 007 1000 1500.50",
    ]


def test_the_notice_of_an_edit_names_its_cells_and_rows_and_masks_a_sensitive_one(cast):
    page = edit_page(cast, waiting(cast, lines=[POT, MUG]))

    page.submit(
        **removing(page, "argument-lines.0."),
        **cells("argument-lines.1", quantity="3"),
        **cells("argument-lines.n5", sku="LID", quantity="1"),
        **cells("argument-address", door_code="Z-4455"),
    )

    assert edit_notice(Call.objects.get()) == (
        "A reviewer changed Items by removing (SKU POT-7, Quantity 1, Price 60), "
        "Quantity in row 1 of Items from 2 to 3, Items by adding (SKU LID, Quantity 1), "
        'Door code in Address from "•••" to "•••".'
    )


def test_a_mistake_is_beside_its_cell_and_every_row_is_kept(cast):
    typed = cells("argument-lines.0", price="1,5") | cells(
        "argument-lines.n1", sku="", quantity="0"
    )

    page = edit_page(cast, waiting(cast)).submit(**typed)

    assert dict(re.findall(r'id="id_argument-lines\.(\S+)_error">(.{17})', page.text)) == {
        "0.price": "The comma in “1,5",
        "n1.sku": "This is required.",
        "n1.quantity": "Quantity must be ",
    }
    assert {name: page.values[name] for name in typed} == typed
    assert Call.objects.get().unedited is None


def test_a_schema_that_refers_to_itself_or_allows_null_still_gets_boxes():
    part = {"name": {"type": ["string", "null"]}, "parts": {"type": "array", "items": REF}}
    skill = changed(
        WITH_ROWS,
        samples=[],
        **{"parameters__$defs": {"part": {"type": "object", "properties": part}}},
        parameters__properties__kit={"anyOf": [REF, {"type": "null"}]},
    )
    typed = QueryDict("argument-kit.name=7&argument-kit.parts.n1.name=bolt", mutable=True)
    typed.update({f"argument-{name}": str(it) for name, it in REFUND.items()})

    form = ArgumentsForm(parse_document(skill), {}, typed)

    assert form.is_valid()
    assert form.cleaned_data["kit"] == {"name": "7", "parts": [{"name": "bolt"}]}
    assert 'name="argument-kit.parts.n1.name"' in str(form["kit"])


@pytest.mark.parametrize(
    "before", [[], [MUG], [POT, MUG], [{}, POT, POT, {}], [{"sku": "X"}] * 300]
)
@pytest.mark.parametrize("now", [[MUG], [{}, MUG, POT], [POT | {"price": 1}, {"sku": "X"}] * 150])
def test_whatever_was_edited_the_table_holds_exactly_the_rows_that_are_sent(now, before):
    lines = Layout({}).nested(now, LINES, before).lines
    sent = [[it.value for it in line.cells if it.value] for line in lines if not line.is_removed]
    assert sent == [[*map(str, row.values())] for row in now]
    assert sum(not line.is_added for line in lines) == len(before)


def test_a_sample_and_a_case_are_typed_as_rows(cast):
    define(WITH_ROWS)
    saved(opened(cast.author), **cells("samples-0-for-4.n1", sku="A", quantity="两件"))
    assert stored()["samples"][0]["params"]["lines"] == [{"sku": "A", "quantity": 2}]
    before = stored()
    saved(opened(cast.author))
    assert stored() == before

    typed = cells("for-lines.n1", sku="*", price="2,000") | {"for-address.*": "on"}
    saved(opened(cast.author, page="add_case"), user_input="Refund", **typed)
    params = {"lines": [{"sku": "*", "price": 2000}], "address": "*"}
    assert stored()["cases"][0]["params"] == params
    skill = skill_of(WITH_ROWS)
    url = admin_url("catalog_skill_cases", skill) + f"{skill.draft.cases[0].key}/"
    saved(Form(cast.author, url), real="on")
    assert stored()["cases"] == [{"user_input": "Refund", "params": params, "real": True}]


def test_a_sheet_has_a_column_for_each_cell_and_reads_back():
    cases = [
        {"user_input": "a", "params": {"lines": [MUG, POT, POT], "address": {"city": "007"}}},
        {"user_input": "b", "params": {"lines": [MUG | {"stray": 1}]}},
    ]
    skill = parse_document(changed(WITH_ROWS, cases=cases))

    sheet = write_cases(skill)

    headings, first, _second = openpyxl.load_workbook(io.BytesIO(sheet)).active.values
    filled = dict(zip(headings, first, strict=True))
    assert [filled[it] for it in ("lines", "lines.3.sku", "address.city")] == [None, "POT-7", "007"]
    assert read_cases(sheet, skill)[0] == list(skill.cases)


def test_a_sheet_may_head_a_cell_by_its_labels_and_names_a_bad_one():
    skill, headings = parse_document(WITH_ROWS), ["input", "Items 2 SKU", "items 2 price"]
    [case], _notes = read_cases(as_csv([headings, ["a", "A", "¥1,200"]]), skill)
    assert case.params == {"lines": [{"sku": "A", "price": 1200}]}
    with pytest.raises(Refused, match="Row 2, items 2 price: The comma"):
        read_cases(as_csv([headings, ["a", "A", "1,5"]]), skill)


def test_a_step_fills_rows_from_earlier_values(cast):
    define(WITH_ROWS)
    save(cast.author, workflow({"id": "pay", "skill": "issue_refund@1", "with": REFUND}))
    url = admin_url("catalog_skill_steps", skill_of({"name": "flow"})) + "edit/pay/"
    typed = cells("with-lines.n1", sku="[region]", quantity="2个")

    Form(cast.author, url).submit(**typed, **cells("with-address", city="Near [region]"))
    again = Form(cast.author, url)
    assert again.values["with-lines.0.sku"] == "[Input: Region]"
    again.submit(title="Pay")

    assert stored("flow")["action"]["workflow"]["steps"][0]["with"] == REFUND | {
        "lines": [{"sku": "${args.region}", "quantity": 2}],
        "address": {"city": "Near ${args.region}"},
    }


def test_a_sample_follows_a_renamed_column_and_can_be_edited_in_the_same_save(cast):
    define(
        changed(
            WITH_ROWS, samples=[{"user_input": "Refund", "params": REFUND | {"lines": [POT, POT]}}]
        )
    )
    typed = {"parameters-4-in-0-name": "code", "samples-0-for-4.1.quantity": "5"}

    saved(opened(cast.author), **typed)

    lines = stored()["samples"][0]["params"]["lines"]
    assert [(it["code"], it["quantity"], len(it)) for it in lines] == [
        ("POT-7", 1, 3),
        ("POT-7", 5, 3),
    ]


def test_a_stale_case_comes_back_with_the_rows_that_someone_else_added(cast):
    define(changed(WITH_ROWS, cases=[{"user_input": "Refund", "params": {"lines": [POT]}}]))
    skill = skill_of(WITH_ROWS)
    url = admin_url("catalog_skill_cases", skill) + f"{skill.draft.cases[0].key}/"
    stale = Form(cast.author, url)
    saved(Form(cast.author, url), **cells("for-lines.n1", sku="B"))

    refused = stale.submit(real="on")
    assert "Items: changed" in refused.errors["__all__"]
    saved(refused)

    assert stored()["cases"][0]["params"] == {"lines": [POT, {"sku": "B"}]}
