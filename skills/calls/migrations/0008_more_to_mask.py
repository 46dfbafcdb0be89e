import django.contrib.postgres.fields
from django.db import migrations, models

import countersign.jsontext


class Migration(migrations.Migration):
    dependencies = [("calls", "0007_restored_calls")]

    operations = [
        migrations.AddField(
            model_name="call",
            name="hidden_names",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), default=list
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="logged_arguments",
            field=countersign.jsontext.JSONTextField(null=True),
        ),
    ]
