"""Gives approved calls and runs a queue each."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("config", "0002_totals")]

    operations = [
        migrations.RunSQL(
            "SELECT pgmq.create('calls'), pgmq.create('runs')", migrations.RunSQL.noop
        )
    ]
