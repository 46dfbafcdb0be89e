"""The private key of a connection's client certificate."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0009_policy")]
    operations = [
        migrations.AddField(
            "connection",
            "private_key",
            models.TextField(blank=True, default=""),
            preserve_default=False,
        )
    ]
