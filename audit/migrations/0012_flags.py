"""Exceptions stay on the report after an erasure."""

import json
from typing import Any

from django.db import migrations, models

SELF_APPROVED = '"self_approved":true'  # votes are many, so only these are parsed
PUBLISHING = ("skill.published", "version.promoted")
SIGNING_IN = ("person.password_set", "key.issued", "person.linked", "person.second_factor_removed")
# The kinds that a fact decides, as they were at this migration.
KINDS = {
    "self_approval": ("self_approved", ("approval.voted",)),
    "lowered_risk": ("lowered_risk", (*PUBLISHING, "version.rolled_back")),
    "weakened": ("loosened", (*PUBLISHING, "version.rolled_back")),
    "forced_publish": ("forced", PUBLISHING),
    "forced_standing": ("forced", ("standing.given",)),
    "wrong_spot_check": ("wrong", ("call.spot_checked",)),
    "own_access": ("self_granted", ("person.changed",)),
    "impersonation": ("for_another", SIGNING_IN),
    "failed_verification": ("message", ("log.verified",)),
}


def flag_stored_events(apps: Any, _editor: object) -> None:
    payloads, flag = apps.get_model("audit", "Payload"), apps.get_model("audit", "Flag")
    rows = (
        payloads.objects.filter(event__type__in={it for _, types in KINDS.values() for it in types})
        .filter(~models.Q(event__type="approval.voted") | models.Q(text__contains=SELF_APPROVED))
        .values_list("event__id", "event__type", "text")
    )
    flags = [
        flag(event_id=id, kind=kind)
        for id, type, text in rows.iterator()
        for kind, (fact, types) in KINDS.items()
        if type in types and _facts(text).get(fact)
    ]
    flag.objects.bulk_create(flags, batch_size=1000)


def _facts(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}  # an altered payload is for verification to report, and must not stop an upgrade


class Migration(migrations.Migration):
    dependencies = [("audit", "0011_find_withdrawn")]

    operations = [
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "event_id",
                        "kind",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("event_id", models.TextField(db_collation="C")),
                ("kind", models.TextField()),
            ],
        ),
        migrations.RunPython(flag_stored_events, migrations.RunPython.noop),
    ]
