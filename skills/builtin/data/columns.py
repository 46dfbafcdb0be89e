"""What a column holds, by its heading and its values. Each distinct value is worked out once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.tokens import CJK
from countersign.amounts import Amount, Mark, amount_of, currency_of
from countersign.messages import gettext as _
from skills.catalog.search.terms import spaced
from skills.files.tables import dates
from skills.files.tables.dates import Order
from skills.files.tables.sheets import ambiguous


def _words(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}")


OF_MONEY = _words(
    "amount|amt|total|sum|revenue|sales|cost|fees?|paid|pay|salary|spend|spent|income|profit|tax"
    "|refunds?|balance|debit|credit|value|price|net|gross|bonus|wages?|budget",
    "[额額价價费費款税稅]|合[计計]|[总總][计計]|收入|支出|成本|利[润潤]|工[资資]|薪|売上|借方|贷方|金$",
)
OF_A_COUNT = _words("qty|quantity|count|units|pieces|hours|number of|weight", "[数數量]")
OF_AN_ID = _words(
    r"(?:id|no(?! [a-z])|code|sku|ref|zip|postcode|phone|mobile|tel)(?!\.? of)|number$|^model"
    r"|^(?:dept|department|branch|region|team|floor|grade|level|status|cost cent(?:er|re))$"
    r"|^(?:account|order|po|invoice|ticket|store|room|clause|rank|year|quarter|month|week|day)$",
    "[号號码碼#]$|[电電][话話]|手[机機]|身份[证證]|[邮郵]编"
    "|^(?:年份|年度|月份|季度|周次|期间|订单|科目|排名|部门|门店|楼层|等级|状态)$",
)
# Sums of these mean nothing.
OF_A_RATE = _words(
    r"(?<!total )price(?! total| paid)|rate|ratio|percent|pct|average|avg|age"
    r"|(?<!this )(?<!last )year$|running|cumulative",
    "率$|[单單均][价價]|平均|占比|比例|年[龄齡]|累[计計]|年份|%",
)
OF_A_DURATION = _words(
    "hours|hrs|duration|elapsed|overtime|spent|(?:worked|break|total)$",
    "[时時][长長数數]|[工用耗][时時]|^(?:加班|工作|休息)(?:[时時][间間])?$|合[计計]",
)
# Under these, 46083 is a date. So none may as well head amounts, as Due, Day 1 and 周日 do.
OF_A_DATE = _words(
    "date|datetime|timestamp|^day$|when|created|updated|posted|dob|birthday|datum|fecha|^time$"
    "|(?<=_)(?:at|on)$|(?<= )(?:at|on)$",
    "日期|[时時][间間]|日付|日時|(?<![当當本每昨今上周週期0-9])日$",
)
MISSING = frozenset(["", "-", "--", "—", "–", "/", "n/a", "na", "null", "none", "nan", "无", "無"])
# These write 1,200.50. So does whoever heads a table in Chinese, Japanese or Korean.
WITH_A_POINT = frozenset(["¥", "$", "CNY", "USD", "GBP", "JPY", "HKD", "TWD", "KRW", "INR", "SGD"])
UNCLEAR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
VALUES_SAMPLED = 200


def is_missing(cell: str) -> bool:
    """Accountants write zero as a dash, after any currency."""
    return cell.strip().lstrip("$€£¥￥").strip().lower() in MISSING


def says(pattern: re.Pattern[str], heading: str) -> bool:
    return pattern.search(spaced(heading).lower()) is not None


def may_be_summed(heading: str) -> bool:
    return not says(OF_AN_ID, heading) and not says(OF_A_RATE, heading)


@dataclass
class Column:
    heading: str
    values: list[str]  # distinct, and none missing
    expects_dates: bool  # so 46083 is one

    @cached_property
    def holds_dates(self) -> bool:
        return self.mostly(lambda it: bool(dates.readings(it, expected=self.expects_dates)))

    @cached_property
    def holds_numbers(self) -> bool:
        return not self.holds_dates and self.mostly(lambda it: amount_of(it) is not None)

    @cached_property
    def amounts(self) -> dict[str, Amount]:
        return {it: amount for it in self.values if (amount := amount_of(it))}

    @cached_property
    def proven(self) -> dict[str, set[Mark]]:
        """For each unit, the decimal marks that its amounts show, as 1,200.50 and 12,5 do."""
        marks: dict[str, set[Mark]] = {}
        for amount in self.amounts.values():
            fits = [] if amount.digits.isdecimal() else amount.marks
            # 192.168.100.200 is no number, so points alone prove nothing.
            if fits == ["point"] or (fits == ["comma"] and ("," in amount.digits or amount.unit)):
                marks.setdefault(amount.unit, set()).update(fits)
        return marks

    def mostly(self, test: Callable[[str], bool]) -> bool:
        sample = self.values[:: len(self.values) // VALUES_SAMPLED + 1]
        return 2 * sum(map(test, sample)) >= max(len(sample), 1)

    def dates(self, order: Order | None) -> dict[str, str | None]:
        order = dates.order_in(self.values, expected=self.expects_dates) or order
        try:
            return {
                it: dates.iso_date(it, order, expected=self.expects_dates) for it in self.values
            }
        except dates.Ambiguous as unclear:
            orders = dates.readings(str(unclear), expected=self.expects_dates)
            message = _(
                "In %(heading)s, %(value)s could be either of two dates. "
                "Set date_order to one of: %(orders)s."
            )
            words = {"heading": self.heading, "value": unclear, "orders": ", ".join(orders)}
            raise ambiguous(message % words) from None

    def on_dates(self) -> list[str]:
        """What was taken for granted in reading them."""
        notes = []
        if serial := next((it for it in self.values if dates.SERIAL.fullmatch(it)), None):
            message = _("In %(heading)s, %(value)s is a spreadsheet's number for %(date)s.")
            date = dates.iso_date(serial, expected=True)
            notes.append(message % {"heading": self.heading, "value": serial, "date": date})
        if any(map(dates.has_a_short_year, self.values)):
            notes.append(_("In %s, years of two digits were read as 1950 to 2049.") % self.heading)
        return notes


class Columns:
    """A table's columns. One may show what a comma means in another."""

    def __init__(
        self, headings: Sequence[str], rows: Sequence[Sequence[str]], mark: Mark | None
    ) -> None:
        self.all = [_column(it, (row[at] for row in rows)) for at, it in enumerate(headings)]
        self.is_eastern = re.search(f"[{CJK}]", "".join(headings)) is not None
        self.given_mark = mark

    def mark_for(self, column: Column, amount: Amount) -> Mark | None:
        """The decimal mark to read it with, unless that is in doubt."""
        if amount.digits.isdecimal():
            return "point"
        fits, beside = amount.marks, column.proven.get(amount.unit, set())
        if self.given_mark:
            return self.given_mark if self.given_mark in fits else None
        if len(beside) > 1:
            return None
        if len(fits) == 1:
            return fits[0] if fits[0] in beside else None
        if not UNCLEAR.fullmatch(amount.digits):  # only spaces part its digits
            return "point"
        if beside:
            return next(iter(beside))
        if currency_of(amount.unit) in WITH_A_POINT:
            return "point"
        if len(self._proven) == 1:
            return next(iter(self._proven))
        is_usual = "." in amount.digits and currency_of(amount.unit) != "EUR"
        return "point" if self.is_eastern or (is_usual and not self._proven) else None

    @cached_property
    def _proven(self) -> set[Mark]:
        numeric = (it for it in self.all if not says(OF_AN_ID, it.heading) and it.holds_numbers)
        return {mark for it in numeric for marks in it.proven.values() for mark in marks}


def _column(heading: str, cells: Iterable[str]) -> Column:
    is_other = any(says(it, heading) for it in (OF_MONEY, OF_A_COUNT, OF_A_DURATION))
    is_a_moment = re.search("[时時][间間]$", heading) and not says(OF_A_DURATION, heading)
    ends_so = bool(is_a_moment or re.search("(?<!to[ _])date$|日期$", heading.lower()))
    expects_dates = says(OF_A_DATE, heading) and (ends_so or not is_other)
    return Column(heading, [it for it in dict.fromkeys(cells) if not is_missing(it)], expects_dates)
