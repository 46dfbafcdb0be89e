import django.db.models.deletion
from django.db import migrations, models

import countersign.jsontext


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0003_evaluations_and_workflows"),
    ]

    operations = [
        migrations.AddField(
            model_name="publication",
            name="agreed",
            field=countersign.jsontext.JSONTextField(default=list),
        ),
        migrations.AddField(
            model_name="publication",
            name="reasons",
            field=countersign.jsontext.JSONTextField(default=list),
        ),
        migrations.AddField(
            model_name="publication",
            name="target",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.version",
            ),
        ),
    ]
