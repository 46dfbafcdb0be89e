"""A person's calls in order, those that used a model, and no index that nothing reads."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

# Django doubles each index on text with one for LIKE. Nothing matches an id by pattern, and every
# write would pay for them.
FOR_PATTERNS = [
    "calls_call_approval_id_cfeb8a26_like",
    "calls_call_id_3eaa6da1_like",
    "calls_call_parent_id_52df544b_like",
]


class Migration(migrations.Migration):
    dependencies = [("calls", "0003_mcp_entrance")]

    operations = [
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["requester", "created_at"], name="calls_of_a_person"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("tokens__gt", 0)), fields=["created_at"], name="calls_that_cost"
            ),
        ),
        migrations.AlterField(
            model_name="call",
            name="requester",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunSQL(
            f"DROP INDEX IF EXISTS {', '.join(FOR_PATTERNS)}", migrations.RunSQL.noop
        ),
    ]
