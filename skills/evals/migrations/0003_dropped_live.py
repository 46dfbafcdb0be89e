from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evals", "0002_wording")]

    operations = [
        migrations.AlterField(
            model_name="trial",
            name="side",
            field=models.TextField(
                choices=[
                    ("draft", "Draft"),
                    ("live", "Live"),
                    ("neighbour", "Neighbour"),
                    ("dropped", "Dropped"),
                    ("dropped_live", "Dropped Live"),
                ]
            ),
        ),
    ]
