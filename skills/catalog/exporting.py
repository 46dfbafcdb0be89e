"""Definitions as `apply` reads them. Secrets are stored apart, so none can appear."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from audit import jsontext
from audit.errors import Refused
from skills.catalog import yamltext
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, ValueList


def export(names: Collection[str] = ()) -> str:
    """Everything with one of these names, or everything. A skill is exported as its draft."""
    names, documents = [jsontext.storable(name) for name in names], []
    for table in (Connection, LanguageModel, ValueList, Skill, Agent):
        rows = table.objects.filter(name__in=names) if names else table.objects.all()
        documents += [{"kind": table.kind, **data} for data in rows.values_list("data", flat=True)]
    if unknown := set(names) - {document["name"] for document in documents}:
        raise Refused("not_found", _("Nothing is named %s.") % ", ".join(sorted(unknown)))
    return "---\n".join(map(yamltext.dump, documents))
