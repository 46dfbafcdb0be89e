from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0008_trace")]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("state__in", ["succeeded", "failed", "cancelled"]), _negated=True
                ),
                fields=["requester"],
                name="open_runs",
            ),
        ),
    ]
