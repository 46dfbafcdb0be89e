import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import countersign.jsontext


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("approvals", "0001_initial"),
        ("catalog", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Call",
            fields=[
                ("lease", models.PositiveIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("call"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("refused", "Refused"),
                            ("waiting", "Waiting for approval"),
                            ("queued", "About to be sent"),
                            ("running", "Being sent"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Outcome unknown"),
                            ("tried", "Tried, not sent"),
                        ]
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "entrance",
                    models.TextField(
                        choices=[
                            ("rest", "REST API"),
                            ("run", "Run"),
                            ("undo", "Undo"),
                            ("preview", "Preview"),
                            ("check", "Check"),
                            ("try", "Try it"),
                        ]
                    ),
                ),
                (
                    "mode",
                    models.TextField(
                        choices=[("live", "Live"), ("try", "Try"), ("evaluation", "Evaluation")],
                        default="live",
                    ),
                ),
                ("run_id", models.TextField(blank=True)),
                ("words", models.TextField(blank=True)),
                ("logged_words", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("skill_name", models.TextField()),
                ("draft", countersign.jsontext.JSONTextField(null=True)),
                ("arguments", countersign.jsontext.JSONTextField()),
                ("defaulted", countersign.jsontext.JSONTextField(default=list)),
                ("unedited", countersign.jsontext.JSONTextField(null=True)),
                ("hidden", countersign.jsontext.JSONTextField(default=list)),
                ("summary", models.TextField(blank=True)),
                (
                    "affects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("is_write", models.BooleanField(default=False)),
                ("fingerprint", models.TextField(blank=True)),
                ("reviewers", models.TextField(blank=True)),
                ("salt", models.TextField(blank=True)),
                ("code", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                ("data", countersign.jsontext.JSONTextField(default=dict)),
                ("usage_notes", models.TextField(blank=True)),
                ("retryable", models.BooleanField(default=False)),
                ("finished_at", models.DateTimeField(null=True)),
                ("duration_ms", models.PositiveIntegerField(null=True)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("closed_by", models.TextField(blank=True)),
                ("is_erased", models.BooleanField(default=False)),
                ("checks", countersign.jsontext.JSONTextField(null=True)),
                (
                    "review",
                    models.TextField(
                        blank=True,
                        choices=[("open", "Keep or undo"), ("kept", "Kept"), ("undone", "Undone")],
                    ),
                ),
                ("not_done_after", models.DateTimeField(null=True)),
                ("check_at", models.DateTimeField(null=True)),
                ("late_answer", countersign.jsontext.JSONTextField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.agent",
                    ),
                ),
                (
                    "approval",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="call",
                        to="approvals.approval",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.key",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="calls.call",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.skill",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "owner",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("owner", models.TextField()),
                ("key", models.TextField()),
                ("request_hash", models.TextField()),
                (
                    "call",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="calls.call",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["created_at"], name="calls_in_order"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["skill", "created_at"], name="calls_of_a_skill"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(
                    ("is_write", True), ("state__in", ("waiting", "queued", "running", "unknown"))
                ),
                fields=["fingerprint"],
                name="unsettled_writes",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("state__in", ["queued", "running"])),
                fields=["lease_until"],
                name="calls_in_hand",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("state", "unknown")), fields=["check_at"], name="unknown_calls"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("review", "open")),
                fields=["created_at"],
                name="calls_to_review",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("is_write", True)),
                fields=["affects"],
                name="writes_to_an_object",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state", "refused"),
                    ("version__isnull", False),
                    ("draft__isnull", False),
                    _connector="OR",
                ),
                name="accepted_call_has_a_version",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("mode", "live"), _negated=True),
                    models.Q(("agent__isnull", False), ("draft__isnull", True)),
                    _connector="OR",
                ),
                name="live_call_has_an_agent_and_no_draft",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("mode", "live"),
                    ("is_write", False),
                    ("state__in", ["refused", "tried"]),
                    _connector="OR",
                ),
                name="trial_never_sends_a_write",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "waiting"), _negated=True),
                    ("approval__isnull", False),
                    _connector="OR",
                ),
                name="waiting_call_has_an_approval",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "unknown"), _negated=True),
                    ("is_write", True),
                    _connector="OR",
                ),
                name="only_a_write_is_unknown",
            ),
        ),
    ]
