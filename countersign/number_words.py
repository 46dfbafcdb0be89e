"""Numbers that are written in words: 三百五, 叁拾元伍角, 1万2 or two hundred and fifty.

Everyday speech is full of such words (一下, 千万别, no one), so whatever may be no number, or
only a rough one, is passed over.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from text_to_num import text2num

LONGEST = 120  # characters

FIGURES = {
    **{"0": "零〇", "1": "一壹", "2": "二两兩贰貳", "3": "三叁參", "4": "四肆", "5": "五伍"},
    **{"6": "六陆陸", "7": "七柒", "8": "八捌", "9": "九玖"},
}
UNITS = {"亿": "亿億", "万": "万萬", "千": "千仟", "百": "百佰", "十": "十拾"}
SIZES = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}
PLAIN = {ord(it): plain for plain, forms in (FIGURES | UNITS).items() for it in forms}
FIGURE, UNIT = (f"[{''.join(it.values())}]" for it in (FIGURES, UNITS))
PART = rf"{FIGURE}|{UNIT}|(?<![0-9a-z.,-])[0-9]{{1,4}}(?={UNIT})|(?<={UNIT})(?<![十拾])[0-9]+"
CHINESE = re.compile(
    rf"(?P<whole>(?:{PART})+)"
    rf"(?:[点點](?P<fraction>{FIGURE}+)(?P<scale>[万萬亿億]?)"
    rf"|[元块塊圆圓](?:(?P<jiao>{FIGURE})(?!分)[角毛]?)?(?:(?P<fen>{FIGURE}{{1,2}})分?)?)?"
)
A_RANGE = re.compile(rf"(?![零〇]){FIGURE}{{2}}")  # 二三十 is twenty or thirty
CHINESE_BEFORE = re.compile(r"(?:[点點负負周-]|星期|礼拜|(?<!百)分之)$")
CHINESE_AFTER = re.compile(rf"{PART}|[多余餘几幾来來半儿兒点點]|[个個]半|分之|\.?[0-9]")
COUNTER = re.compile(r"[个個件张張份次天台位箱套条條笔筆单單人年]|小[时時]|分[钟鐘]")
MAY_MEAN_TOGETHER = re.compile(r"一[块塊](?![钱錢])")

WORD = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    "|hundred|thousand|million|billion"
)
ENGLISH = re.compile(rf"\b(?:a (?=hun|thou|[mb]ill))?(?:{WORD})\b(?:(?:[ -]| and )(?:{WORD})\b)*")
ENGLISH_BEFORE = re.compile(r"(?:[-@./_0-9]|[0-9] |\b(?:point|minus|half|quarter of) )$")
ENGLISH_AFTER = re.compile(r"[-@/_]|\.\w| (?:point|and a|thirds?|quarters?|dozen|grand|k)\b")
A_SCALE = re.compile("hun|thou|[mb]ill")  # with nothing before it, as in "a few hundred"
A_CURRENCY = re.compile(r" (?:yuan|rmb|dollar|euro|pound)\b")


class Found(NamedTuple):
    number: Decimal
    start: int
    end: int


def numbers_in(text: str) -> Iterator[Found]:
    """`text` is in lower case and narrow characters. Time grows in line with it."""
    for pattern, read in ((CHINESE, _said_in_chinese), (ENGLISH, _said_in_english)):
        for it in pattern.finditer(text):
            with suppress(ValueError):
                yield Found(read(it, text[max(it.start() - 12, 0) : it.start()]), *it.span())


def chinese_at_the_start(text: str) -> Found | None:
    """For a box that asks for a number, where there is no doubt that one is meant."""
    with suppress(ValueError):
        return Found(_chinese(it), *it.span()) if (it := CHINESE.match(text)) else None
    return None


def _said_in_chinese(it: re.Match[str], before: str) -> Decimal:
    text, (start, end) = it.string, it.span()
    is_rough = before.endswith(("几", "幾", "数", "數")) and it[0].startswith("十")
    is_a_word = (end - start == 1 and not COUNTER.match(text, end)) or (
        end - start == 2 and MAY_MEAN_TOGETHER.match(text, start)
    )
    is_counted = (it["jiao"] or it["fen"]) and COUNTER.match(text, end)  # 三十元一件
    is_a_part = CHINESE_BEFORE.search(before) or CHINESE_AFTER.match(text, end)
    if is_rough or is_a_word or is_a_part:
        raise ValueError
    return Decimal(_whole_of(it)) if is_counted else _chinese(it)


def _chinese(it: re.Match[str]) -> Decimal:
    whole = _whole_of(it)
    parts = {name: (part or "").translate(PLAIN) for name, part in it.groupdict().items()}
    fraction = parts["fraction"] or parts["jiao"] + parts["fen"]
    if it[0].endswith("分") and len(fraction) == 1:
        fraction = f"0{fraction}"
    number = Decimal(f"{whole}.{fraction}" if fraction else whole)
    return number * SIZES[parts["scale"]] if parts["scale"] else number


def _whole_of(it: re.Match[str]) -> int:
    if len(it[0]) > LONGEST or A_RANGE.search(it["whole"]):
        raise ValueError
    return _whole(it["whole"].translate(PLAIN))


def _whole(text: str) -> int:
    if not (unit := next((it for it in SIZES if it in text), "")):
        return int(text)
    size, (high, _unit, low) = SIZES[unit], text.partition(unit)
    times = _whole(high) if high or unit != "十" else 1
    if low.startswith("0"):
        rest, limit = _whole(low[1:]), size // 10
    elif low.isdigit() and 10 ** len(low) != size:  # 三百五 is 350, and 2万30 is nothing
        rest, limit = int(low) * size // 10, size
    else:
        rest, limit = _whole(low or "0"), size
    if rest >= limit or not 0 < times < (size if size >= SIZES["万"] else 10):
        raise ValueError
    return times * size + rest


def _said_in_english(it: re.Match[str], before: str) -> Decimal:
    text, words = it.string, it[0]
    is_a_word = A_SCALE.match(words) or (words == "one" and not A_CURRENCY.match(text, it.end()))
    is_a_part = ENGLISH_BEFORE.search(before) or ENGLISH_AFTER.match(text, it.end())
    if is_a_word or is_a_part or len(words) > LONGEST:
        raise ValueError
    return Decimal(text2num(words.removeprefix("a "), "en"))
