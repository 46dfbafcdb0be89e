import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import countersign.ids
import countersign.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0002_immutable_versions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="publication",
            name="findings",
            field=countersign.jsontext.JSONTextField(default=list),
        ),
        migrations.AddField(
            model_name="skill",
            name="successor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.skill",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="pins",
            field=countersign.jsontext.JSONTextField(default=dict),
        ),
        migrations.CreateModel(
            name="File",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("file"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.TextField()),
                ("size", models.PositiveBigIntegerField()),
                ("stored_as", models.TextField()),
                ("call_id", models.TextField(blank=True, db_index=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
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
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UnmetRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("run_id", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.agent",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("run_id", ""), _negated=True),
                        fields=("run_id",),
                        name="a_run_is_unmet_once",
                    )
                ],
            },
        ),
    ]
