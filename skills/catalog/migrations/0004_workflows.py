from django.db import migrations

import audit.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0003_retiring_and_unmet_requests"),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="pins",
            field=audit.jsontext.JSONTextField(default=dict),
        ),
    ]
