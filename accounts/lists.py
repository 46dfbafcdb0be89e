"""Searching and paging a table that may hold millions of rows."""

from collections.abc import Collection
from itertools import groupby
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from countersign.errors import Refused

PAGE_SIZE = 50
MOST_COUNTED = 1000  # from the first row of the page on
LAST_PAGE = 10**9  # an offset must fit PostgreSQL's integers


class Pages(Paginator[Any]):
    """A paginator that counts at most MOST_COUNTED rows from the current page on."""

    has_more = False

    @property
    def total(self) -> str:
        return f"{self.count}+" if self.has_more else str(self.count)


def check_filters(
    query: QueryDict, known: Collection[str], repeatable: Collection[str] = ()
) -> None:
    """Refuse an unknown or repeated filter. Ignoring it would silently match everything."""
    for name, values in query.lists():
        if not known:
            problem = _("This address takes nothing in its query.")
        elif name not in known:
            problem = _("Unknown filter. The filters are: %s.") % ", ".join(known)
        elif len(values) > 1 and name not in repeatable:
            problem = _("Give each filter once.")
        else:
            continue
        raise Refused("invalid_request", f"{name[:100]}: {problem}")


def page_of(request: HttpRequest, rows: QuerySet[Any], size: int = PAGE_SIZE) -> Page[Any]:
    """The requested page, or the last page if the number is too high.

    One query on the primary keys finds the page and the count. Only its rows are read in full.
    """
    asked, pages = request.GET.get("page", ""), Pages(rows, size)
    number = min(max(int(asked), 1), LAST_PAGE) if asked.isdecimal() and len(asked) < 99 else 1
    start = (number - 1) * size
    keys = list(rows.values_list("pk", flat=True)[start : start + MOST_COUNTED + 1])
    if start and not keys:
        return pages.page(pages.num_pages)
    vars(pages).update(count=start + min(len(keys), MOST_COUNTED))
    pages.has_more = len(keys) > MOST_COUNTED
    return Page(list(rows.filter(pk__in=keys[:size])), number, pages)


def holding(field: str, word: str) -> Q:
    """Like `icontains`, but first tries a case-sensitive match where it can, as it is cheaper."""
    runs = ["".join(run) for has_case, run in groupby(word, _has_case) if not has_case]
    if runs == [word]:
        return Q(**{f"{field}__contains": word})
    plain = Q(**{f"{field}__contains": max(runs, key=len)}) if runs else Q()
    return plain & Q(**{f"{field}__icontains": word})


def _has_case(character: str) -> bool:
    return character.lower() != character.upper()
