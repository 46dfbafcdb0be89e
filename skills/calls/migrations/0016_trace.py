from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0015_postponements_and_jobs"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="trace",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
