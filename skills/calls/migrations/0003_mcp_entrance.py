from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0002_evaluations_and_workflows"),
    ]

    operations = [
        migrations.AlterField(
            model_name="call",
            name="entrance",
            field=models.TextField(
                choices=[
                    ("rest", "REST API"),
                    ("mcp", "MCP"),
                    ("run", "Run"),
                    ("undo", "Undo"),
                    ("preview", "Preview"),
                    ("check", "Check"),
                    ("try", "Try it"),
                    ("step", "Workflow step"),
                    ("form", "Form"),
                ]
            ),
        ),
    ]
