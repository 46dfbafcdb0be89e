"""What a workflow changed is worked out from its steps, and an undo's fate reaches what it undid."""

import re
from collections import defaultdict
from typing import Any

from django.db import migrations, models

# A failed workflow's message ended with this, as of the moment at which it failed.
ACCOUNT = re.compile(r" (Nothing was changed\.$|Undone: |These were done, and stay done: ).*", re.S)
OVERTURNED = "It was settled as not done while a worker was still sending it."


def keep_only_causes(apps: Any, editor: Any) -> None:
    calls = apps.get_model("calls", "Call").objects
    # Only a workflow runs with no time on its lease.
    workflows = calls.filter(state="failed", lease__gt=0, lease_until=None, is_erased=False)
    for id, message in workflows.values_list("pk", "message").iterator():
        calls.filter(pk=id).update(message=ACCOUNT.sub("", message))
    calls.filter(state="unknown", message__startswith=OVERTURNED).update(was_overturned=True)


def follow_undos(apps: Any, editor: Any) -> None:
    calls = apps.get_model("calls", "Call").objects
    undos: dict[str, list[str]] = defaultdict(list)
    sent = calls.filter(entrance="undo", state__in=["succeeded", "unknown"])
    # An undo is newer than what it undoes, so its own undos are met before it.
    for id, parent, state in sent.order_by("-created_at").values_list("pk", "parent", "state"):
        undos[parent].append(state if state == "unknown" else _state_after(undos.get(id, [])))
    for id, its_undos in undos.items():
        if _state_after(its_undos) == "done":
            calls.filter(pk=id, review="undone").update(review="")


def _state_after(undos: list[str]) -> str:
    return "undone" if "done" in undos else "unknown" if "unknown" in undos else "done"


class Migration(migrations.Migration):
    dependencies = [("calls", "0004_indexes_for_lists")]

    operations = [
        migrations.AddField("call", "has_more", models.BooleanField(default=False)),
        migrations.AddField("call", "http_status", models.PositiveSmallIntegerField(null=True)),
        migrations.AddField("call", "is_undo_in_doubt", models.BooleanField(default=False)),
        migrations.AddField("call", "was_overturned", models.BooleanField(default=False)),
        migrations.RunPython(keep_only_causes, migrations.RunPython.noop),
        migrations.RunPython(follow_undos, migrations.RunPython.noop),
    ]
