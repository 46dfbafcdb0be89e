"""A report's totals: exact, one for each currency, and with nothing left out unsaid."""

import random
from datetime import date
from decimal import Decimal

import pytest
from django.utils import translation

from countersign.errors import Refused
from skills.builtin.data.cleaner import clean
from skills.builtin.data.tables import read_table
from skills.builtin.documents.figures import Asked, week_of
from skills.calls.cards import result_rows
from skills.calls.models import Call
from skills.files.sources import Source
from tests.support.servers import Answer
from tests.support.tables import as_csv, workbook

DAY = "2026-03-02"


def report(rows, **asked):
    table = read_table(Source("t", rows if isinstance(rows, bytes) else as_csv(rows)))
    figures = week_of(table, Asked(**asked)).figures[1:]
    return {it.name: str(it.total) for it in figures}, " ".join(table.notes)


def column(heading, values):
    return [["日期" if not heading.isascii() else "Date", heading], *([DAY, it] for it in values)]


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (["1200.00", "(300.00)", "（50.00）"], "850.00"),
        (["$1,200", "($300)", "$(50)", "-$5", "$-5", "$ -"], "840"),
        (["1200", "300-", "−50", "▲5", "+5"], "850"),
        (["1.2005E+03", "8.99E+01", "1e2", "5E-2"], "1390.45"),
        (["1.200,50", "1.200", "12,5"], "2413.00"),
        (["1 200,50", "1\xa0000"], "2200.50"),
        (["1'200.50", "1,20,000", ".5"], "121201.00"),
        (["¥1.2万", "3,000元", "`5", '="5"'], "15010"),
        (
            ["12345678901234567890.123456789012345678", "1"],
            "12345678901234567891.123456789012345678",
        ),
        (["0.1", "0.2", "N/A", "-", ""], "0.3"),
        (["37:30", "8:00", "-0:15"], "45:15"),
    ],
)
def test_every_spelling_of_an_amount_is_added(values, total):
    assert report(column("Amount", values))[0] == {"Amount": total}


@pytest.mark.parametrize(
    ("heading", "values", "totals"),
    [
        ("Paid", ["$100", "£80", "$1"], {"$": "101", "£": "80"}),
        ("Paid", ["€1.200,50", "5 EUR", "USD 1,200.50"], {"€": "1205.50", "USD": "1200.50"}),
        (
            "Paid",
            ["$1", "HK$2", "US$4", "8"],
            {"$": "1", "HK$": "2", "US$": "4", "no currency": "8"},
        ),
        (
            "金额",
            ["¥1", "2元", "RMB 4", "8", "16美元"],
            {"¥": "7", "未注明币种": "8", "美元": "16"},
        ),
        ("金额", ["¥1", "2日元", "4円"], {"¥": "1", "日元": "6"}),
        ("金额", ["$1", "2"], {"$": "1", "未注明币种": "2"}),
        ("Weight", ["1 kg", "2 lb"], {"kg": "1", "lb": "2"}),
    ],
)
def test_each_currency_has_its_own_total(heading, values, totals):
    wanted = {f"{heading} ({unit})": total for unit, total in totals.items()}
    assert report(column(heading, values))[0] == wanted


def test_a_column_of_currencies_parts_the_amounts_but_not_the_counts():
    rows = [
        ["Date", "Qty", "Amount", "Currency", "Amount in CNY"],
        *([DAY, 1, 100, "USD", 700], [DAY, 2, 15000, "JPY", 720], [DAY, 3, "$5", "usd", 35]),
    ]
    assert report(rows)[0] == {
        "Qty": "6",
        "Amount (USD)": "105",
        "Amount (JPY)": "15000",
        "Amount in CNY": "1455",
    }
    rows = [["币种", "金额", "结算币种", "手续费"], ["美元", 1, "港币", 2], ["欧元", 4, "港币", 8]]
    assert report(rows)[0] == {"金额 (美元)": "1", "金额 (欧元)": "4", "手续费": "10"}


def test_money_in_is_not_added_to_money_out():
    rows = [["收/支", "金额"], ["支出", "¥1"], ["收入", "¥2"], ["支出", "¥4"], ["不计收支", "¥8"]]
    assert report(rows)[0] == {"金额 (支出)": "5", "金额 (收入)": "2", "金额 (不计收支)": "8"}
    rows = [["Type", "Amount"], ["Debit", "$1"], ["Credit", "$2"], ["Debit", "€4"]]
    assert report(rows)[0] == {
        "Amount ($, Debit)": "1",
        "Amount ($, Credit)": "2",
        "Amount (€, Debit)": "4",
    }
    assert report([["Type", "Amount"], ["DR", -1], ["CR", 4]])[0] == {"Amount": "3"}


@pytest.mark.parametrize("names", [["Dollar", "Yen"], ["美元", "卢比", "人民币"]])
def test_currencies_are_told_apart_under_any_heading(names):
    totals, _notes = report([["Paid in", "Amount"], *([it, 1] for it in names)])
    assert totals == {f"Amount ({it})": "1" for it in names}


def test_amounts_between_two_columns_of_currencies_are_not_added():
    totals, notes = report([["From", "To", "Amount"], ["USD", "EUR", 1], ["GBP", "EUR", 2]])
    assert totals == {}
    assert "Amount was not added up, as its units are unclear." in notes


@pytest.mark.parametrize("heading", ["Due", "Day 1", "周日", "3月2日", "当日", "Amount (no tax)"])
def test_amounts_are_not_taken_for_dates_or_ids_by_a_word_in_their_heading(heading):
    rows = column(heading, ["45000", "46000"])
    clean(table := read_table(Source("t", as_csv(rows))), ["standardize"])
    assert table.column(1) == ["45000", "46000"]
    assert report(rows)[0] == {heading: "91000"}


@pytest.mark.parametrize("heading", ["Total", "Time worked", "加班时间"])
def test_a_timesheets_hours_are_added(heading):
    assert report(column(heading, ["8:00", "2:30"]))[0] == {heading: "10:30"}


def test_days_of_the_month_are_headings_under_a_title():
    rows = [["Timesheet"], ["Name", 1, 2, 3], ["Ann", 8, 8, 7], ["Bo", 8, 6, 8]]
    assert report(workbook(rows))[0] == {"1": "16", "2": "14", "3": "15"}


def test_rows_that_name_a_currency_part_the_amounts_below_them():
    rows = [
        ["Item", "Dept", "Qty", "Amount"],
        *(["USD account", "", "", ""], ["Plug", 10, 1, 100], ["Lamp", 20, 2, 5]),
        *(["日元账户", "", "", ""], ["Fuse", 10, 4, 15000]),
    ]
    assert report(rows)[0] == {"Qty": "7", "Amount (USD)": "105", "Amount (日元)": "15000"}


def test_a_workbooks_currencies_and_merged_dates_reach_the_report(office, model):
    model.will(Answer({}, 401))
    rows = [
        ["Date", "Amount"],
        *([date(2026, 3, 2), (100, '"$"0.00')], [None, (15000, '"¥"0')], [None, (40, '"$"0.00')]),
    ]
    made = office.call("write_weekly_report", workbook(rows, merged=["A2:A4"]), "t.xlsx")["data"]
    assert (made["rows"], made["totals"]) == (3, {"Amount ($)": 140, "Amount (¥)": 15000})
    assert "| Amount (¥) | 15,000 |" in made["markdown"]


def test_a_comma_that_nothing_explains_is_settled_by_decimal_mark():
    with pytest.raises(Refused, match=r"1,200 is ambiguous\. Set decimal_mark"):
        report(rows := column("Amount", ["1,200", "35"]))
    assert report(rows, mark="point")[0] == {"Amount": "1235"}
    assert report(rows, mark="comma")[0] == {"Amount": "36.200"}
    assert report(column("金额", ["1,200", "35"]))[0] == {"金额": "1235"}
    assert report([["Net", "Tax"], ["1.200", "12,5"]])[0] == {"Net": "1200", "Tax": "12.5"}
    with pytest.raises(Refused, match="Set decimal_mark"):
        report(column("Amount", ["€1.200", "€35"]))


@pytest.mark.parametrize(
    "days",
    [
        ["46083", "46084.5", "46070"],
        ["20260302", "20260303", "20260217"],
        ["2-Mar-26", "46084", "2/17/26"],
        ["3/2/2026 1:05 PM", "Tue, 3 Mar 2026", "2/17/2026"],
        ["2026年3月2日 星期一", "2026/3/3 下午1:05", "2026-02-17T10:00:00Z"],
    ],
)
def test_dates_pick_the_week_however_they_are_spelled(days):
    totals, notes = report([["Date", "Amount"], *zip(days, [1, 2, 4], strict=True)])
    assert totals == {"Amount": "3"}
    assert "Rows of other weeks were left out: 4." in notes


def test_numbers_that_may_be_dates_are_settled_by_date_column():
    with pytest.raises(Refused, match=r"46083 could be a date\. Set date_column to Booked"):
        report(rows := [["Booked", "Qty"], [46083, 1], [46084, 2]])
    assert report(rows, date_column="Booked")[0] == {"Qty": "3"}
    assert report(rows, date_column="none")[0] == {"Booked": "92167", "Qty": "3"}
    assert report([["Who", "Salary"], ["Ann", 46083]])[0] == {"Salary": "46083"}


def test_each_row_that_a_total_leaves_out_is_named():
    rows = [
        ["Date", "Item", "Amount"],
        *([DAY, "Plug", 1], ["", "Lamp", 2], ["soon", "Fuse", 4], [DAY, "Wire", ""]),
        *(["2026-02-20", "Plug", 8], ["2025-01-01", "Plug", 16], ["Total", "", 31]),
    ]
    assert report(rows) == (
        {"Amount": "1"},
        "Rows of totals were left out: 8. Rows with no date were left out: 3 (2), 4 (4). "
        "Rows of other weeks were left out: 7. These rows make up the week before: 6. "
        "Amount has no amount in these rows: 5.",
    )


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ([[DAY, "Plug", 1], [DAY, "Lamp", 2], [DAY, "小计", 3], [DAY, "Fuse", 4]], "7"),
        ([[DAY, "Plug", 1], [DAY, "Total", 2]], "3"),  # a filling station
        ([[DAY, "对账", 1], [DAY, "数据汇总", 2]], "3"),
        ([[DAY, "收款", 1], [DAY, "本月合计", 1], [DAY, "本年累计", 9]], "1"),
        ([["", "合计", 3], ["", "甲", 1], ["", "乙", 2]], "3"),
        ([["", "Plug", "10.3"], ["", "Lamp", "20.3"], ["", "Total sales", "30.7"]], "30.6"),
        ([["", "Plug", 5], ["", "Subtotal", 5], ["", "Tax", 1], ["", "Total due", 6]], "6"),
        ([["", "甲", 1], ["", "乙", 2], ["", "", 3], ["", "制表：张三", ""]], "3"),
        ([[DAY, "上期结转", 900], [DAY, "Plug", 1], [DAY, "Closing balance", 901]], "1"),
        ([[DAY, "Plug", 1], [DAY, "合 计", 5]], "1"),
        ([["", "Plug", 1], ["", "Lamp", 2], ["", "", 3]], "3"),
        ([["", "Plug", 1], ["", "Lamp", 2], ["", "", 4]], "7"),
    ],
)
def test_a_row_of_totals_is_not_added_to_its_own_parts(rows, total):
    assert report([["Date", "Item", "Amount"], *rows])[0] == {"Amount": total}


@pytest.mark.parametrize(
    ("rows", "named", "skipped", "total"),
    [
        ({"East": 3, "Ann": 1, "Bo": 2, "Grand Total": 3}, "5 “Grand Total”", [2], "3"),
        ({"收入": 5, "其中：利息": 2, "合计": 5}, "4 “合计”", [3], "5"),
        ({"Plug": 5, "Subtotal": 5, "Tax": 1, "Amount due": 6}, "5 “Amount due”", [5], "6"),
        ({"Ann": 2, "Bo": 4, "Total": 6, "Average": 3}, "5 “Average”", [5], "6"),
        ({"East Total": 3, "Ann": 1, "Bo": 2}, "2 “East Total”", [2], "3"),
        ({"Acme": 1, "Total Care": 4}, "3 “Total Care”", [0], "5"),
    ],
)
def test_a_row_that_may_count_others_again_is_settled_by_skip_rows(rows, named, skipped, total):
    with pytest.raises(Refused, match=f"{named}.* Set skip_rows"):
        report(table := [["Item", "Amount"], *rows.items()])
    assert report(table, skip_rows=skipped)[0] == {"Amount": total}


def test_skipped_rows_are_named(office, model):
    model.will(Answer({}, 401))
    table = as_csv([["Item", "Amount"], ["Plug", 1], ["Lamp", 2]])
    made = office.call("write_weekly_report", table, "t.csv", skip_rows=[3])["data"]
    assert made["totals"] == {"Amount": 1}
    assert "Rows were left out as asked: 3." in made["notes"]


@pytest.mark.parametrize(
    ("heading", "values", "why"),
    [
        ("Amount", ["5", "300 CR"], "because of “300 CR” in row 3"),
        ("金额", ["伍佰元", "约300", "5"], "because of “伍佰元” in row 2"),
        ("Amount", ["#REF!", "#REF!"], "because of “#REF!” in row 2"),
        ("Margin", ["5%", "7%"], "no amount"),
        ("Balance", ["5", "7"], "no amount"),
        ("Card", ["6222020200112233445", "6222020200112233446"], "no amount"),
        ("Due", ["46090", "46120"], "no amount"),
        ("Start", ["8:00", "9:30"], "no amount"),
    ],
)
def test_a_column_that_is_not_added_up_says_why(heading, values, why):
    totals, notes = report(column(heading, values))
    assert totals == {}
    assert f"{heading} was not added up" in notes
    assert why in notes


def test_cleaning_a_table_never_changes_its_totals():
    chance = random.Random(17)
    spellings = ["{:,.2f}", "({:.2f})", "${:,.2f}", "-£{:.2f}", "{:.2f} EUR", "{:.6E}", "¥{:,.2f}"]
    for _table in range(50):
        amounts = [Decimal(chance.randrange(1, 10**6)) / 100 for _row in range(6)]
        rows = column("Amount", [chance.choice(spellings).format(it) for it in amounts])
        clean(table := read_table(Source("t", as_csv(rows))), ["strip", "standardize"])
        before, after = (report(it)[0] for it in (rows, [table.headings, *table.rows]))
        assert before == after
        assert sum(abs(Decimal(it)) for it in before.values()) <= sum(amounts)


def test_a_results_nested_labels_are_in_the_readers_language(office):
    made = office.call("csv_cleaner", as_csv([["Summary", "Amount"], ["a", 1]]), "t.csv")
    with translation.override("zh-hans"):
        labels = [it.label for it in result_rows(Call.objects.get(pk=made["call_id"]))]
    assert "预览 1 · Summary" in labels
