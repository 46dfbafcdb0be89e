"""Rows that hold the totals of other rows, and so must not be added to them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

CHINESE = r"[合总總小] *[计計](?: ?[(（].*)?"
SURE = re.compile(rf"(?:(?:grand|sub)[ -]?totals?|{CHINESE})[:：]?", re.IGNORECASE)
# These may as well name a customer or a product.
LIKELY = re.compile(rf"(?:totals?|sum|summe|gesamt|.{{1,20}}{CHINESE})[:：]?", re.IGNORECASE)
POSSIBLE = re.compile(rf".*(?:\b(?:sub)?totals?\b|{CHINESE}|[汇匯][总總]|[累共][计計]).*", re.I)
LABEL_CELLS = 3

Figures = dict[int, Decimal]  # a row's amounts, by column


def is_labelled_a_total(row: Sequence[str]) -> bool:
    return any(SURE.fullmatch(it) or LIKELY.fullmatch(it) for it in _labels(row))


def totals_among(
    rows: Sequence[Sequence[str]], figures: Iterable[Figures], dated: Sequence[bool]
) -> list[int]:
    """Their places. A row whose label leaves a doubt is one only if it adds up."""
    found: list[int] = []
    overall: Figures = {}
    since: Figures = {}  # the last row of totals
    for at, (row, own) in enumerate(zip(rows, figures, strict=True)):
        labels = _labels(row)
        is_unlabelled = at == len(rows) - 1 > 1 and _is_bare(row, own, rows[0])
        if is_unlabelled or any(map(POSSIBLE.fullmatch, labels)) or is_labelled_a_total(row):
            adds_up = any(own.values()) and any(
                own.items() <= it.items() for it in (since, overall)
            )
            is_plain = any(map(SURE.fullmatch, labels)) if dated[at] else is_labelled_a_total(row)
            if adds_up or is_plain:
                found.append(at)
                since = {}
                continue
        for column, amount in own.items():
            since[column] = since.get(column, 0) + amount
            overall[column] = overall.get(column, 0) + amount
    return found


def _labels(row: Sequence[str]) -> list[str]:
    return [cell.strip()[:80] for cell in row if cell][:LABEL_CELLS]


def _is_bare(row: Sequence[str], own: Figures, first: Sequence[str]) -> bool:
    """It holds amounts alone, where other rows say what theirs are for."""
    filled, usual = (sum(map(bool, it)) for it in (row, first))
    return filled == len(own) < usual
