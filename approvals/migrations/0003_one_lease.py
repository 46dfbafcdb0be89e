from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_indexes_for_lists")]

    operations = [
        migrations.RemoveField(model_name="channel", name="wake_after"),
        migrations.AddField(
            model_name="channel",
            name="state",
            field=models.TextField(
                choices=[("idle", "Idle"), ("queued", "Queued"), ("running", "Running")],
                default="idle",
                editable=False,
            ),
        ),
        migrations.AlterField(
            model_name="channel", name="lease_until", field=models.DateTimeField(null=True)
        ),
    ]
