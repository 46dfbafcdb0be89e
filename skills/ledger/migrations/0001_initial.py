"""The ledger's tables."""

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import skills.calls.models.policy


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Stale",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("time", models.DateTimeField()),
                ("sent_at", models.DateTimeField()),
                ("key0", models.BigIntegerField(null=True)),
                ("key1", models.BigIntegerField(null=True)),
                ("key2", models.BigIntegerField(null=True)),
                (
                    "stands",
                    models.SmallIntegerField(
                        choices=[
                            (0, "Done"),
                            (1, "Undone"),
                            (2, "Unknown"),
                            (3, "Not Done"),
                            (4, "Erased"),
                        ]
                    ),
                ),
                ("is_lookup", models.BooleanField()),
                ("is_trial", models.BooleanField()),
                ("number0", skills.calls.models.policy.NumberField(null=True)),
                ("number1", skills.calls.models.policy.NumberField(null=True)),
                ("number2", skills.calls.models.policy.NumberField(null=True)),
                ("numbers", models.JSONField(null=True)),
                ("repeats", models.JSONField(null=True)),
                ("skill", models.TextField(db_collation="C")),
                ("status", models.TextField(db_collation="C")),
                ("ending", models.TextField(db_collation="C")),
                ("agent", models.TextField(db_collation="C")),
                ("requester", models.TextField(db_collation="C")),
                ("approvers", models.TextField(db_collation="C")),
                ("standing", models.TextField(db_collation="C")),
                ("call_id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                (
                    "gaps",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), null=True, size=None
                    ),
                ),
                (
                    "marks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                ("texts", models.JSONField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["time"], name="ledger_in_order"),
                    models.Index(fields=["skill", "time"], name="ledger_of_a_skill"),
                    models.Index(
                        condition=models.Q(("requester", ""), _negated=True),
                        fields=["requester", "time"],
                        name="ledger_of_a_person",
                    ),
                    models.Index(
                        condition=models.Q(("gaps__isnull", False)),
                        fields=["time"],
                        name="ledger_gaps",
                    ),
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["marks"], gin_pending_list_limit=512, name="ledger_marks"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("view"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
                ("query", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
