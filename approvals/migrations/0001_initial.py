import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import audit.ids
import audit.jsontext


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=audit.ids.NewId("appr"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.TextField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Waiting"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Withdrawn"),
                        ],
                        default="pending",
                    ),
                ),
                ("digest", models.TextField()),
                ("topic", models.TextField()),
                ("summary", models.TextField()),
                ("amounts", audit.jsontext.JSONTextField(default=dict)),
                ("asked_by", models.TextField()),
                ("by_requester", models.BooleanField(default=False)),
                ("group", models.TextField(blank=True)),
                ("quorum", models.PositiveSmallIntegerField()),
                ("escalation_group", models.TextField(blank=True)),
                ("escalated", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("remind_at", models.DateTimeField(null=True)),
                ("escalate_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "next_deadline",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.db.models.functions.comparison.Least(
                            "remind_at", "escalate_at", "expires_at"
                        ),
                        output_field=models.DateTimeField(),
                    ),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "requesters",
                    models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "decision",
                    models.TextField(choices=[("approve", "Approved"), ("reject", "Rejected")]),
                ),
                ("digest", models.TextField()),
                ("comment", models.TextField(blank=True)),
                ("dropped", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to="approvals.approval",
                    ),
                ),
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
                "ordering": ["pk"],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["state", "created_at"], name="approvals_in_order"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("state", "pending")),
                fields=["next_deadline"],
                name="approvals_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(("quorum__gte", 1)), name="approval_needs_a_vote"
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state", "pending"), ("closed_at__isnull", False), _connector="XOR"
                ),
                name="approval_is_pending_or_closed",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("dropped", False)),
                fields=("approval", "person"),
                name="one_vote_for_each_person",
            ),
        ),
    ]
