from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0018_callback_for_a_question"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="call",
            name="calls_that_cost",
        ),
    ]
