import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import countersign.jsontext


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
        ("calls", "0002_evaluations_and_workflows"),
        ("runs", "0002_evaluations_and_workflows"),
    ]

    operations = [
        migrations.CreateModel(
            name="Flow",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="flow",
                        serialize=False,
                        to="calls.call",
                    ),
                ),
                ("is_due", models.BooleanField(default=True)),
                ("stopped_by", models.TextField(blank=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_due", True)), fields=["call"], name="flows_due"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("step", models.TextField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("open", "Under way"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="open",
                    ),
                ),
                ("question", countersign.jsontext.JSONTextField(null=True)),
                ("data", countersign.jsontext.JSONTextField(null=True)),
                ("code", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                ("may_fall_back", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approval",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="move",
                        to="approvals.approval",
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="moves",
                        to="calls.call",
                    ),
                ),
                (
                    "flow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="moves",
                        to="workflows.flow",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="move",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "open")), fields=["flow"], name="open_moves"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("flow", "key"), name="each_move_once")
                ],
            },
        ),
    ]
