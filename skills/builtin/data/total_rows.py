"""Rows that hold the totals of other rows, and so must not be added to them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import isclose
from typing import NamedTuple

CHINESE = r"[合总總小] *[计計](?: ?[(（].*)?"
CARRIED = (  # the total of another period
    r"(?:opening|closing|beginning|ending) balance|(?:balance )?(?:brought|carried) forward"
    r"|期[初末][余餘][额額]|上[期月年][结結][转轉]|[结結][转轉]下[期月年]|承前[页頁]|过次页"
)
SURE = re.compile(
    rf"(?:(?:grand|sub)[ -]?totals?|(?:本[日月期年])?{CHINESE}|本[月期年]累[计計]|{CARRIED})[:：]?",
    re.IGNORECASE,
)
# These may as well name a customer or a product.
LIKELY = re.compile(rf"(?:totals?|sum|summe|gesamt|[汇匯][总總]|.{{1,20}}{CHINESE})[:：]?", re.I)
POSSIBLE = re.compile(rf".*(?:\b(?:sub)?totals?\b|{CHINESE}|[汇匯][总總]|[累共][计計]).*", re.I)
LABEL_CELLS = 3
ROUNDING = 0.005  # how far a total may be from the sum of its rounded parts

Figures = dict[int, Decimal]  # a row's amounts, by column


class Totals(NamedTuple):
    """Rows by their places."""

    found: set[int]
    doubtful: list[int]  # they may be totals, or be worked out from one, as tax and change are
    unmatched: int | None  # the last total, if the rows above it come to more


def is_labelled_a_total(row: Sequence[str]) -> bool:
    return any(SURE.fullmatch(it) or LIKELY.fullmatch(it) for it in _labels(row))


def totals_among(rows: Iterable[tuple[int, Sequence[str], Figures, bool]]) -> Totals:
    """Each row is its place, its cells, its amounts and whether it has a date."""
    found, doubtful, unmatched = set[int](), [], None
    overall: Figures = {}
    since: Figures = {}  # the last total
    parts: list[int] = []  # the rows since then
    usual, totals_lead = 0, False  # how many words a row has; whether totals stand above parts
    for at, cells, own, is_dated in rows:
        words = sum(map(bool, cells)) - len(own)
        is_possible = any(map(POSSIBLE.fullmatch, labels := _labels(cells)))
        is_bare = words == 0 < usual and len(parts) > 1
        adds_up = (is_possible or is_bare) and any(
            _comes_to(own, it, ROUNDING if is_possible else 1e-12) for it in (since, overall)
        )
        if adds_up or (
            any(map(SURE.fullmatch, labels)) if is_dated else is_labelled_a_total(cells)
        ):
            found.add(at)
            if own:
                totals_lead = totals_lead or not overall
                unmatched = at if not adds_up and _is_short(own, since) else None
                since, parts = {}, []
        elif own:
            if is_possible and words < max(usual, 2):
                doubtful.append(at)
            usual = usual or words
            parts.append(at)
            for column, amount in own.items():
                since[column] = since.get(column, 0) + amount
                overall[column] = overall.get(column, 0) + amount
    if totals_lead:
        return Totals(found, doubtful, None)
    return Totals(found, sorted({*doubtful, *(parts if since != overall else ())}), unmatched)


def _labels(row: Sequence[str]) -> list[str]:
    return [cell.strip()[:80] for cell in row if cell][:LABEL_CELLS]


def _comes_to(total: Figures, sums: Figures, rounding: float) -> bool:
    return any(total.values()) and all(
        isclose(amount, sums.get(column, 0), rel_tol=rounding) for column, amount in total.items()
    )


def _is_short(total: Figures, sums: Figures) -> bool:
    """In every column, since a row of totals may hold an average in some."""
    return all(abs(amount) < abs(sums.get(column, Decimal())) for column, amount in total.items())
