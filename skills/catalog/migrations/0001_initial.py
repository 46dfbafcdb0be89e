import django.contrib.postgres.fields
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import countersign.jsontext


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("agent"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("conn"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("secret", models.TextField(blank=True)),
            ],
            options={
                "verbose_name": "connection",
                "verbose_name_plural": "connections",
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("model"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("secret", models.TextField(blank=True)),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("skill"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("revision", models.PositiveIntegerField(default=0)),
                ("candidate_percent", models.PositiveSmallIntegerField(default=0)),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("ver"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("major", models.PositiveIntegerField()),
                ("minor", models.PositiveIntegerField()),
                ("patch", models.PositiveIntegerField()),
                ("data", countersign.jsontext.JSONTextField()),
                ("revision", models.PositiveIntegerField()),
                (
                    "sensitive",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("note", models.TextField(verbose_name="change note")),
                ("published_by", models.TextField(verbose_name="published by")),
                ("published_at", models.DateTimeField(auto_now_add=True, verbose_name="published")),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="catalog.skill",
                    ),
                ),
            ],
            options={
                "verbose_name": "version",
                "verbose_name_plural": "versions",
                "ordering": ["-major", "-minor", "-patch"],
            },
        ),
        migrations.CreateModel(
            name="ValueList",
            fields=[
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="changed")),
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("list"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
            ],
            options={
                "verbose_name": "list",
                "verbose_name_plural": "lists",
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HistoricalSkill",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_index=True, default=countersign.ids.NewId("skill"), editable=False
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=64, verbose_name="name")),
                ("data", countersign.jsontext.JSONTextField()),
                ("revision", models.PositiveIntegerField(default=0)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical skill",
                "verbose_name_plural": "historical skills",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="catalog.version",
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("deprecated", "Deprecated"),
                            ("rolled_back", "Rolled back"),
                            ("retired", "Retired"),
                        ]
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="skill",
            name="candidate",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.version",
            ),
        ),
        migrations.AddField(
            model_name="skill",
            name="live",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.version",
            ),
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                (
                    "approval",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="publication",
                        serialize=False,
                        to="approvals.approval",
                    ),
                ),
                ("data", countersign.jsontext.JSONTextField()),
                ("number", models.TextField()),
                ("level", models.PositiveSmallIntegerField()),
                ("percent", models.PositiveSmallIntegerField()),
                ("note", models.TextField()),
                ("publisher", models.TextField()),
                ("salt", models.TextField()),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="publications",
                        to="catalog.skill",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="publication",
                        to="catalog.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source",
                        "version",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("source", models.TextField()),
                ("vector", models.BinaryField()),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="embeddings",
                        to="catalog.version",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                fields=("skill", "major", "minor", "patch"), name="one_version_for_each_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("candidate", None), ("candidate_percent", 0)),
                    models.Q(("candidate__isnull", False), ("candidate_percent__range", (1, 99))),
                    _connector="OR",
                ),
                name="candidate_has_a_share",
            ),
        ),
    ]
