"""Indexes that let a filter on a number or an approver skip the calls that have none."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_keep_a_skills_entries_together"),
    ]

    operations = [
        migrations.RunSQL(
            "UPDATE ledger_entry SET key0 = 0 WHERE key0 IS NULL AND numbers IS NOT NULL"
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("key0__isnull", False)),
                fields=["time"],
                name="ledger_with_numbers",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("approvers", ""), _negated=True),
                fields=["time"],
                name="ledger_approved",
            ),
        ),
    ]
