import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import countersign.ids
import countersign.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0012_spot_checks_and_alerts"),
        ("catalog", "0009_policy"),
    ]

    operations = [
        migrations.CreateModel(
            name="Backtest",
            fields=[
                ("lease", models.PositiveIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("backtest"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "purpose",
                    models.TextField(
                        choices=[
                            ("draft", "Draft"),
                            ("switch", "Switch"),
                            ("suggestion", "Suggestion"),
                        ]
                    ),
                ),
                ("data", countersign.jsontext.JSONTextField()),
                ("digest", models.TextField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("since", models.DateTimeField(null=True)),
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("result", countersign.jsontext.JSONTextField(null=True)),
                ("terms", countersign.jsontext.JSONTextField(null=True)),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.skill",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
