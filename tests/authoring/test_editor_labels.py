"""Brackets name a field by its label, in any language, and keep their meaning when it changes."""

from tests.support.editor import opened, row, saved, stored, without
from tests.support.forms import Form
from tests.support.library import ISSUE_REFUND, changed, define

IN_CHINESE = changed(
    ISSUE_REFUND,
    parameters__properties__order_id__title="订单号",
    parameters__properties__amount__title="金额",
    approval__summary="【订单号】${args.order_id}：${money(args.amount)}",
)


def refreshed(page, **typed):
    """The form as the browser has it, once the server has answered these changes."""
    sent = {name: it for name, it in (page.values | typed).items() if it is not False}
    fresh = Form(page.caller, page.url, page.caller.console.post(page.url, sent | {"refresh": ""}))
    fresh.values = sent | fresh.values
    return fresh


def summary():
    return stored()["approval"]["summary"]


def test_labels_are_shown_and_are_read_in_any_width_and_language(cast):
    define(IN_CHINESE)
    page = opened(cast.author)
    assert page.values["summary"] == r"\【订单号】[订单号]：[金额 as money]"
    assert 'data-inserts="[订单号]"' in page.text

    saved(page, summary="【订单号】［金额（金额格式）］[金额 - 1][ CARD ][order_id]【加急】")
    codes = ["args.order_id", "money(args.amount)", "args.amount - 1", "args.card", "args.order_id"]
    assert summary() == "".join(f"${{{it}}}" for it in codes) + "【加急】"


def test_a_bracket_outlasts_every_change_to_its_label(cast):
    define(IN_CHINESE)
    page = refreshed(opened(cast.author), **row("parameters-n1", label="备", required=False))
    page = refreshed(page, summary="[订单号] [备]", **row("parameters-n1", label=""))
    page = refreshed(
        page, **row("parameters-n1", label="备注"), **row("parameters-0", label="单号")
    )
    assert page.values["summary"] == "[单号] [备注]"

    saved(page, **row("parameters-n1", label="附言"))  # before the page has caught up
    assert summary() == "${args.order_id} ${args.fu_yan}"
    assert stored()["usage_notes"] == IN_CHINESE["usage_notes"]


def test_swapped_labels_mean_what_the_page_shows(cast):
    define(changed(IN_CHINESE, approval__summary="${args.order_id}"))
    swap = row("parameters-0", label="金额") | row("parameters-1", label="订单号")
    page = refreshed(opened(cast.author), **swap)
    assert page.values["summary"] == "[金额]"
    saved(page, summary="[订单号]")
    assert summary() == "${args.amount}"


def test_a_label_that_is_shared_or_is_another_name_is_told_apart(cast):
    titles = {"order_id": "Number", "amount": "Number", "reason": "Card"}
    titled = {f"parameters__properties__{name}__title": it for name, it in titles.items()}
    text = "${args.order_id} ${args.amount} ${args.reason} ${args.card}"
    define(changed(ISSUE_REFUND, approval__summary=text, **titled))
    page = opened(cast.author)
    shown = "[Number (order_id)] [Number (amount)] [Card (reason)] [card]"
    assert page.values["summary"] == shown

    page = saved(page, summary=f"{shown} [Number]")
    assert summary() == f"{text} [Number]"
    assert "[Number] in “Approval summary” is not a parameter" in page.text


def test_the_label_of_a_removed_parameter_is_refused_and_not_left_as_text(cast):
    define(IN_CHINESE)
    page = opened(cast.author)
    refused = page.submit(summary="退 [订单号]", **without(page, "parameters-0"))
    assert "no longer a parameter" in refused.errors["summary"]
