import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import countersign.jsontext


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("channel"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=150, unique=True, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("shared", "Shared chat or mailbox"),
                            ("email", "Email to each person"),
                            ("webhook", "Signed webhook"),
                        ],
                        default="shared",
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                (
                    "groups",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                ("encrypted_url", models.TextField()),
                ("encrypted_secret", models.TextField(blank=True)),
                ("tried_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("lease", models.PositiveIntegerField(default=0)),
                (
                    "lease_until",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "wake_after",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "verbose_name": "notification channel",
                "verbose_name_plural": "notification channels",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("appr"),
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
                ("amounts", countersign.jsontext.JSONTextField(default=dict)),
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
            name="Notification",
            fields=[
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
                ("recipient", models.TextField(blank=True)),
                (
                    "occasion",
                    models.TextField(
                        choices=[
                            ("approval.opened", "Approval needed"),
                            ("approval.reminded", "Still waiting for approval"),
                            ("approval.escalated", "Escalated for approval"),
                            ("approval.edited", "Edited and needs a new decision"),
                            ("approval.expired", "Expired without approval"),
                            ("approval.approved", "Approved"),
                            ("approval.rejected", "Rejected"),
                            ("approval.cancelled", "Withdrawn"),
                            ("call.unknown", "Outcome unknown"),
                            ("call.answered_late", "A late answer needs a look"),
                            ("call.keep_or_undo", "A change to keep or undo"),
                            ("channel.test", "Test"),
                        ]
                    ),
                ),
                ("about", models.TextField()),
                ("summary", models.TextField()),
                ("asked_by", models.TextField()),
                ("deadline", models.DateTimeField(null=True)),
                ("details", countersign.jsontext.JSONTextField(default=dict)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "due_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("failures", models.PositiveIntegerField(default=0)),
                ("delivered_at", models.DateTimeField(null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outbox",
                        to="approvals.channel",
                    ),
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
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                fields=["channel", "recipient", "delivered_at"], name="notifications_delivered"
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
