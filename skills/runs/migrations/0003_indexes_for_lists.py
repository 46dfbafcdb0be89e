"""A person's runs in order, tokens from the index alone, and no index that nothing reads."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

# Django doubles each index on text with one for LIKE. Nothing matches an id by pattern, and every
# write would pay for them.
FOR_PATTERNS = [
    "runs_run_id_b8683289_like",
    "runs_run_parent_id_8594b290_like",
    "runs_step_call_id_7fe466da_like",
]


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_evaluations_and_workflows")]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["requester", "created_at"], name="runs_of_a_person"),
        ),
        migrations.AlterField(
            model_name="run",
            name="requester",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RemoveIndex(model_name="step", name="steps_that_cost"),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("tokens__gt", 0)),
                fields=["created_at"],
                include=("tokens",),
                name="steps_that_cost",
            ),
        ),
        migrations.RunSQL(
            f"DROP INDEX IF EXISTS {', '.join(FOR_PATTERNS)}", migrations.RunSQL.noop
        ),
    ]
