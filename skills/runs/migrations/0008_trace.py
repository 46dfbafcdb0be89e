from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0007_wording"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="trace",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
