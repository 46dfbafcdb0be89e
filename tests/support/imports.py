"""Importing as the operator does, and calling what was imported."""

import io
import json

from django.core.management import call_command

from skills.catalog.models import Skill
from tests.support.calls import deliver
from tests.support.library import SUPPORT, changed, define


def run_import(*arguments):
    """The command's report."""
    output = io.StringIO()
    call_command(
        "import_skills", *map(str, arguments), "--json", stdout=output, stderr=io.StringIO()
    )
    return json.loads(output.getvalue())


def names_in(report):
    return [it["name"] for it in report["imported"]]


def draft_of(name):
    return Skill.objects.get(name=name).draft


def grant_all():
    names = Skill.objects.exclude(live=None).values_list("name", flat=True)
    define(changed(SUPPORT, skills=list(names)))


def carry_through(cast, skill, arguments):
    """Call a skill, approve it if need be, and return the result."""
    call = cast.agent.call(skill, arguments, on_behalf_of="requester").json()
    if call["status"] != "needs_confirmation":
        return call
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    return deliver(cast, call)
