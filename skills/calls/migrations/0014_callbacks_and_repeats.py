import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import countersign.wording


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_signing_in"),
        ("approvals", "0006_spot_checks_and_alerts"),
        ("calls", "0013_backtests"),
        ("catalog", "0011_callback_secret"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Callback",
            fields=[
                ("wording", countersign.wording.WordingField(editable=False, null=True)),
                ("lease", models.PositiveIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("msg"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "type",
                    models.TextField(
                        choices=[("call.finished", "Finished"), ("call.ready", "Ready")]
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("resting", "Resting"),
                        ],
                        default="queued",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("problem", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="uncollected",
            field=models.TextField(blank=True),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("uncollected__gt", "")),
                fields=["uncollected"],
                name="uncollected_calls",
            ),
        ),
        migrations.AddField(
            model_name="callback",
            name="agent",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="callbacks",
                to="catalog.agent",
            ),
        ),
        migrations.AddField(
            model_name="callback",
            name="call",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="calls.call",
            ),
        ),
        migrations.AddIndex(
            model_name="callback",
            index=models.Index(fields=["lease_until"], name="callbacks_in_order"),
        ),
    ]
