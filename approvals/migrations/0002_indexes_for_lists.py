"""Decided approvals in order, and no index that nothing reads."""

from django.db import migrations, models

# Django doubles each index on text with one for LIKE. Nothing matches an id by pattern, and every
# write would pay for them.
FOR_PATTERNS = [
    "approvals_approval_id_487e7ab4_like",
    "approvals_approval_requesters_approval_id_bcae68c7_like",
    "approvals_approval_requesters_person_id_0541f33d_like",
    "approvals_vote_approval_id_5b397772_like",
    "approvals_vote_person_id_862bc349_like",
]


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]

    operations = [
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("state", "pending"), _negated=True),
                fields=["closed_at"],
                name="approvals_closed",
            ),
        ),
        migrations.RunSQL(
            f"DROP INDEX IF EXISTS {', '.join(FOR_PATTERNS)}", migrations.RunSQL.noop
        ),
    ]
