"""How the agents, the skills and the reviewers have been doing."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.console import page, render_page
from accounts.models import Role
from skills.console.oversight import figures
from skills.console.oversight.charts import with_widths
from skills.console.oversight.periods import Period


@page(Role.AUDITOR, Role.ADMIN)
def dashboard(request: HttpRequest) -> HttpResponse:
    period = Period.asked_for(request, usual=7)
    waits, median = figures.time_to_decision(period)
    return render_page(
        request,
        "oversight/dashboard.html",
        title=_("Dashboard"),
        period=period,
        calls=figures.calls_by_outcome(period),
        failures=with_widths(figures.failures_by_skill(period)),
        waits=with_widths(waits),
        median=median and _in_words(median),
        tokens=figures.model_tokens(period),
    )


def _in_words(wait: timedelta) -> str:
    if (seconds := wait.total_seconds()) < 120:
        return _("%.0f seconds") % seconds
    return (
        _("%.0f minutes") % (seconds / 60) if seconds < 7200 else _("%.1f hours") % (seconds / 3600)
    )
