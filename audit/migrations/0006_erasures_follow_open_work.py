import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audit", "0005_more_exceptions")]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name=name,
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list
            ),
        )
        for name in ("followed", "awaited")
    ]
