import json
from typing import Any

import django.contrib.postgres.fields
from django.db import migrations, models

IF_ERASED = {"base_url", "model", "secret"}


def find_edits(apps: Any, schema_editor: Any) -> None:
    _find_edits(apps, "model", "LanguageModel")
    _find_edits(apps, "connection", "Connection")


def _find_edits(apps: Any, kind: str, table: str) -> None:
    """The log says who last changed each part of one."""
    events = apps.get_model("audit", "Event").objects.filter(type=f"{kind}.saved")
    edited: dict[str, set[str]] = {}
    for header, payload in events.order_by("number").values_list("header", "payload__text"):
        header, changed = json.loads(header), IF_ERASED
        if payload:
            facts = json.loads(payload)
            before, after = (
                it if isinstance(it, dict) else {} for it in (facts["before"], facts["after"])
            )
            changed = {name for name in before | after if before.get(name) != after.get(name)}
            changed |= {"secret"} if facts.get("secret_changed") else set()
        names = edited.setdefault(header["subjects"][kind], set())
        (names.difference_update if header["actor"] == "system" else names.update)(changed)
    for id, names in edited.items():
        apps.get_model("catalog", table).objects.filter(pk=id).update(edited=sorted(names))


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("catalog", "0004_reviews_of_rollbacks")]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="edited",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list, editable=False
            ),
        ),
        migrations.AddField(
            model_name="connection",
            name="edited",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list, editable=False
            ),
        ),
        migrations.RunPython(find_edits, migrations.RunPython.noop),
    ]
