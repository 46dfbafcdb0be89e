from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0011_callback_secret")]
    operations = [
        migrations.AddField(
            model_name="skill",
            name="team",
            field=models.TextField(blank=True, db_default="", default="", verbose_name="team"),
        )
    ]
