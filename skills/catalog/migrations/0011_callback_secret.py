from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0010_private_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="secret",
            field=models.TextField(blank=True),
        ),
    ]
