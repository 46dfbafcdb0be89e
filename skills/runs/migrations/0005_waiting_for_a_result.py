"""A run in this state may also wait for a call whose connection is full."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_changes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="state",
            field=models.TextField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("waiting_workflow", "Waiting for a result"),
                    ("waiting_approval", "Waiting for approval"),
                    ("waiting_input", "Waiting for an answer"),
                    ("needs_attention", "Needs attention"),
                    ("succeeded", "Finished"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                default="queued",
            ),
        ),
    ]
