from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="call",
            name="entrance",
            field=models.TextField(
                choices=[
                    ("rest", "REST API"),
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
