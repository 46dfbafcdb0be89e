"""Amounts as people spell them: signs, brackets, groups, exponents, currencies and units."""

import re
import unicodedata
from decimal import MAX_PREC, Decimal, localcontext
from typing import Literal, NamedTuple

Mark = Literal["point", "comma"]  # the decimal mark

# Each currency's spellings. $ and ¥ stand for several, so they are no spelling of any.
NAMES = {
    "CNY": "RMB YUAN CN¥ 人民币 人民幣",
    "USD": "US$ 美元 美金",
    "EUR": "€ EURO EUROS 欧元 歐元",
    "GBP": "£ 英镑 英鎊",
    "JPY": "JP¥ YEN 円 日元 日圆 日圓",
    "HKD": "HK$ 港元 港币 港幣",
    "TWD": "NT$ TW$ NTD 台币 新台币 新台幣 新臺幣",
    "KRW": "₩ 원 韩元",
    "SGD": "S$ SG$ 新元 新加坡元",
    "AUD": "A$ AU$ 澳元",
    "CAD": "C$ CA$ 加元",
    "INR": "₹",
    "THB": "泰铢",
    "¥": "元",
    "$": "DOLLAR DOLLARS",
}
OTHER_CODES = (
    "AED ARS BDT BRL CHF CLP CNH COP CZK DKK EGP HUF IDR ILS KES MOP MXN MYR NGN NOK NZD PHP PKR "
    "PLN QAR RON RUB SAR SEK TRY UAH VND ZAR"
)
CURRENCIES = {
    spelling: code for code, names in NAMES.items() for spelling in (code, *names.split())
} | {it: it for it in (*OTHER_CODES.split(), "kr", "zł", "Kč", "RM", "Rp", "Rs")}
SIGN = re.compile(r"[A-Z]{0,3}[$¢-¥฿\u20a0-\u20c0]")
MEASURES = frozenset(
    "% kg g t lb lbs oz km m mi L ml h hr hrs hours min days pcs units "  # noqa: SIM905
    "件 个 台 次 人 箱 份 笔 单 套 吨 克 斤 千克 公斤 公里 米 升 小时 分钟 天".split()
)
POWERS = {"": 0, "万": 4, "萬": 4, "亿": 8, "億": 8}

LONGEST = 80
UNIT = r"[^\d\s().,'+\-▲△万萬亿億]{1,6}"
AMOUNT = re.compile(
    rf"(?P<lead>[-+(▲△]?) ?(?P<before>{UNIT})? ?(?P<sign>[-+(]?) ?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?:[Ee](?P<exponent>[-+]?\d{1,2}))?"
    rf" ?(?P<power>[万萬亿億]?)(?P<close>\)?) ?(?P<after>{UNIT})?(?P<trail>[-)]?)"
)
SIGNS = {"": "", "+": "+", **dict.fromkeys(("-", "▲", "△", "()"), "-")}
FITS: dict[Mark, re.Pattern[str]] = {
    "point": re.compile(
        r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"  # last: 1,20,000
    ),
    "comma": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?"),
}
DASHES = str.maketrans(dict.fromkeys("−–—", "-") | {"’": "'"})
DURATION = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")


class Amount(NamedTuple):
    """An amount as written. Its column decides what its commas and points mean."""

    sign: str
    digits: str
    power: int = 0  # of ten
    before: str = ""
    after: str = ""

    @property
    def unit(self) -> str:
        return self.before or self.after

    @property
    def marks(self) -> list[Mark]:
        """The possible decimal marks: both for 1,200, and one for 1,200.50 or 12,5."""
        return [mark for mark, pattern in FITS.items() if pattern.fullmatch(self.digits)]

    def plain(self, mark: Mark) -> str:
        """The number without its unit or group separators, keeping every digit."""
        groups, point = (",", ".") if mark == "point" else (".", ",")
        digits = re.sub(f"[{groups}' ]", "", self.digits).replace(point, ".")
        if self.power or digits.startswith("."):
            digits = f"{Decimal(f'{digits}E{self.power}'):f}"
        return self.sign + digits

    def with_unit(self, mark: Mark) -> str:
        number = self.plain(mark).removeprefix(self.sign)
        return self.sign + joined(self.before, number, self.after)


def amount_of(text: str) -> Amount | None:
    if text.isdecimal() and text.isascii():
        return Amount("", text) if len(text) <= LONGEST else None
    plain = unicodedata.normalize("NFKC", text).translate(DASHES).strip()
    # Banks put ` or ' before a number, to keep a spreadsheet from touching it.
    if len(plain) > LONGEST or not (found := AMOUNT.fullmatch(plain.lstrip("`'"))):
        return None
    before, after, digits = found["before"] or "", found["after"] or "", found["digits"]
    sign = SIGNS.get("".join(found.group("lead", "sign", "close", "trail")))
    if (before and not currency_of(before)) or (after and not is_a_unit(after)):
        return None
    if before and after:  # ¥100元, or $100 USD
        before, after = (before, "") if after == "元" else ("", after)
    # With a plain space, no decimals and no currency, it may as well be a phone number.
    is_a_phone = " " in text.strip() and " " in digits and digits.replace(" ", "").isdecimal()
    if sign is None or not digits.isascii() or (is_a_phone and not (before or after)):
        return None
    power = int(found["exponent"] or 0) + POWERS[found["power"]]
    amount = Amount(sign, digits, power, before, after)
    return amount if amount.marks else None


def currency_of(text: str) -> str:
    """The standard name of a currency in any spelling, or "" if the text is not a currency."""
    known = CURRENCIES.get(text) or CURRENCIES.get(text.upper())
    return known or (text if SIGN.fullmatch(text) else "")


def is_a_unit(text: str) -> bool:
    return text in MEASURES or bool(currency_of(text))


def joined(before: str, number: str, after: str) -> str:
    """A number with its unit, spaced as usual: €5, USD 5, 5 kg, 5元."""
    lead, trail = (" " * (it.isascii() and it.isalpha()) for it in (before, after))
    return f"{before}{lead}{number}{trail}{after}"


def total(*numbers: Decimal | int) -> Decimal:
    """Python would round a sum to 28 digits."""
    with localcontext(prec=MAX_PREC):
        return Decimal(sum(numbers))


def written(number: Decimal) -> str:
    """1174.6 as 1,174.60. Whole numbers and finer decimals keep their digits."""
    return f"{number:,.2f}" if number.as_tuple().exponent == -1 else f"{number:,f}"


def seconds_in(text: str) -> int | None:
    """The seconds in a duration such as 37:30 (hours and minutes), or None."""
    if not (found := DURATION.fullmatch(text)):
        return None
    seconds = int(found[2]) * 3600 + int(found[3]) * 60 + int(found[4] or 0)
    return -seconds if found[1] else seconds


def duration(seconds: int) -> str:
    hours, rest = divmod(abs(seconds), 3600)
    return f"{'-' * (seconds < 0)}{hours}:{rest // 60:02}" + f":{rest % 60:02}" * bool(rest % 60)
