import django.db.models.deletion
from django.db import migrations, models

import countersign.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0002_evaluations_and_workflows"),
        ("catalog", "0003_evaluations_and_workflows"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="brief",
            field=countersign.jsontext.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="mode",
            field=models.TextField(
                choices=[("live", "Live"), ("try", "Try"), ("evaluation", "Evaluation")],
                default="live",
            ),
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
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.agent",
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
