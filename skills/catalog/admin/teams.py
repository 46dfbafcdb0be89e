"""Narrowing the list of skills or of connections to one team's."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from countersign import jsontext
from skills.catalog.models import Skill
from skills.catalog.teams import teams_of_connections, teams_of_skills


class TeamFilter(admin.SimpleListFilter):
    title = _("team")
    parameter_name = "team"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        teams = teams_of_skills() if model_admin.model is Skill else teams_of_connections()
        return [*((it, it) for it in teams), ("", _("No team"))] if teams else []

    def has_output(self) -> bool:
        """Django does not apply a filter that it does not show."""
        return super().has_output() or self.value() is not None

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (team := self.value()) is None:
            return queryset
        if queryset.model is Skill:
            return queryset.filter(team=jsontext.storable(team))
        return queryset.filter(pk__in=[it.pk for it in queryset if it.team == team])
