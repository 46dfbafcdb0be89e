from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("builtin", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="document",
            name="notes",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
