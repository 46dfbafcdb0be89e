import django.db.models.deletion
from django.db import migrations, models

import audit.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0002_workflows"),
        ("runs", "0002_evaluation_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="brief",
            field=audit.jsontext.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="parent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="calls.call",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="state",
            field=models.TextField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("waiting_workflow", "Running a workflow"),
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
