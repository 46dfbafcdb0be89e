from typing import Any

from django.db import migrations, models


def carry_over(apps: Any, schema_editor: Any) -> None:
    """Note what the keys of agents with no `acts_for` have begun for somebody."""
    agents = apps.get_model("catalog", "Agent").objects.all()
    unset = [agent.pk for agent in agents if not agent.data.get("acts_for")]
    named = {"agent__in": unset, "requester__isnull": False}
    calls = apps.get_model("calls", "Call").objects.filter(
        **named, key__agent_id__in=unset, state__in=["waiting", "queued", "running", "unknown"]
    )
    runs = apps.get_model("runs", "Run").objects.filter(**named, started_by__in=unset)
    unfinished = (calls, runs.exclude(state__in=["succeeded", "cancelled"]))
    CarriedOver = apps.get_model("calls", "CarriedOver")
    CarriedOver.objects.bulk_create(
        CarriedOver(id=id) for rows in unfinished for id in rows.values_list("pk", flat=True)
    )


class Migration(migrations.Migration):
    dependencies = [("calls", "0005_changes"), ("runs", "0004_changes")]

    operations = [
        migrations.CreateModel(
            name="CarriedOver",
            fields=[("id", models.TextField(primary_key=True, serialize=False))],
        ),
        migrations.RunPython(carry_over, migrations.RunPython.noop),
    ]
