from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def name_the_tools(apps: Any, schema_editor: Any) -> None:
    for remote in apps.get_model("imports", "RemoteTool").objects.all():
        remote.name = remote.accepted["name"]
        remote.save(update_fields=["name"])
    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or the table cannot be altered next


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0002_wording"),
    ]

    operations = [
        migrations.AlterField(
            model_name="remotetool",
            name="skill",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="remote_tools",
                to="catalog.skill",
            ),
        ),
        migrations.AddField(
            model_name="remotetool",
            name="id",
            field=models.BigAutoField(
                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
            ),
        ),
        migrations.AddField(
            model_name="remotetool",
            name="name",
            field=models.TextField(default=""),
            preserve_default=False,
        ),
        migrations.RunPython(name_the_tools, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="remotetool",
            constraint=models.UniqueConstraint(
                fields=("skill", "connection", "name"), name="one_baseline_for_each_tool"
            ),
        ),
    ]
