from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0011_chat_channels")]

    operations = [
        migrations.AddField(
            model_name="vote",
            name="via",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
