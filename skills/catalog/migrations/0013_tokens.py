from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0012_team"),
    ]

    operations = [
        migrations.CreateModel(
            name="TokenTotal",
            fields=[
                ("agent_id", models.TextField(primary_key=True, serialize=False)),
                ("total", models.BigIntegerField()),
                ("told_about", models.TextField(blank=True, db_default="", default="")),
                ("told_running_out_at", models.DateTimeField(null=True)),
                ("told_used_up_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="TokenUse",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "agent_id",
                        "total",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("agent_id", models.TextField()),
                ("total", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("by", models.TextField(choices=[("run", "Run"), ("call", "Call")])),
                ("work_id", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["agent_id", "created_at", "total"], name="tokens_of_an_agent"
                    ),
                    models.Index(
                        fields=["created_at"], include=("by", "tokens"), name="tokens_in_order"
                    ),
                    models.Index(fields=["work_id"], name="tokens_of_a_run_or_call"),
                ],
            },
        ),
    ]
