"""How much waits for a person, by the route of the page where they deal with it."""

from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.console import page, viewer
from accounts.models import Person
from approvals.eligibility import waiting_for
from skills.calls.access import to_keep_or_undo, unknown_for
from skills.runs.requests import stuck_for


def counts_for(person: Person) -> dict[str, int]:
    return {
        "approvals": waiting_for(person).count(),
        "unknown_outcomes": unknown_for(person).count(),
        "stuck_runs": stuck_for(person).count(),
        "keep_or_undo": to_keep_or_undo(person).count(),
    }


@page()
def counts(request: HttpRequest) -> HttpResponse:
    return JsonResponse(counts_for(viewer(request)))
