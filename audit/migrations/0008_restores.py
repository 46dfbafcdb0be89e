import django.utils.timezone
from django.db import migrations, models

import countersign.ids


class Migration(migrations.Migration):
    dependencies = [("audit", "0007_wording")]

    operations = [
        migrations.CreateModel(
            name="FeedReader",
            fields=[
                ("key_id", models.TextField(primary_key=True, serialize=False)),
                ("restored_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                (
                    "id",
                    models.TextField(
                        db_collation="C",
                        default=countersign.ids.NewId("restore"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("size", models.BigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
