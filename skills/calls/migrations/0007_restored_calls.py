from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("calls", "0006_carried_over")]

    operations = [migrations.AddField("call", "was_restored", models.BooleanField(default=False))]
