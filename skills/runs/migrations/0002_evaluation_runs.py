import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0003_retiring_and_unmet_requests"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="mode",
            field=models.TextField(
                choices=[("live", "Live"), ("try", "Try"), ("evaluation", "Evaluation")],
                default="live",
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
    ]
