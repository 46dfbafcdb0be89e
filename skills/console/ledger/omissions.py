"""Why a view may hold fewer calls, or a smaller total, than its auditor expects."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from accounts.models import Person
from skills.catalog.models import StandingApproval
from skills.catalog.snapshot import current_snapshot
from skills.console.ledger.wording import listed
from skills.ledger import queries
from skills.ledger.columns import Columns
from skills.ledger.queries import Query
from skills.ledger.totals import Totals


def warnings_about(query: Query, columns: Columns, totals: Totals | None) -> list[str]:
    """A query with a sum needs its `totals`. For any other they only spare some looking."""
    said = [*_unknown_names(query), *_renames(query, columns)]
    if count := queries.unsearched(query, columns):
        message = _(
            "Calls that may match, but are left out as their argument is erased or masked: %s."
        )
        said.append(message % _at_least(count))
    elif not (totals and totals.count):
        message = _("No call here has the argument %s, so none can match.")
        said += [message % it for it in queries.never_given(query, columns)]
    if query.sum and totals and totals.count and not totals.has_numbers:
        said.append(_("No matching call has a number in %s to add up.") % query.sum)
    return said


def _unknown_names(query: Query) -> Iterator[str]:
    snapshot, people = current_snapshot(), {query.requester, query.approver} - {""}
    people -= {*Person.objects.filter(username__in=people).values_list("username", flat=True)}
    yield from (_("Nobody has the username %s.") % it for it in sorted(people))
    if query.skill and query.skill not in snapshot.skills:
        yield _("There is no skill %s.") % query.skill
    if query.agent and query.agent not in snapshot.agents:
        yield _("There is no agent %s.") % query.agent
    if query.standing and not StandingApproval.objects.filter(name=query.standing).exists():
        yield _("There is no standing approval %s.") % query.standing


def _renames(query: Query, columns: Columns) -> Iterator[str]:
    message = _(
        "Calls that are missed, as their version of %(skill)s has %(others)s and no %(path)s: "
        "%(count)s."
    )
    for path in dict.fromkeys(filter(None, (*query.paths, query.sum))):
        for skill, others in columns.in_place_of(path).items():
            if count := queries.renamed(query, skill, path, others):
                words = {"skill": skill, "others": listed(others), "path": path}
                yield message % {**words, "count": _at_least(count)}


def _at_least(count: int) -> str:
    return f"{count}+" if count >= queries.MOST_MISSED else str(count)
