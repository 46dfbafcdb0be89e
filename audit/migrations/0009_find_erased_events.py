"""Search learns the skill and outcome of erased events, and that a rejection is not a failure."""

from django.db import migrations

AGAIN = """
    INSERT INTO audit_pending SELECT number FROM audit_event
    WHERE type IN ('call.failed', 'call.answered_late', 'call.undone')
    OR NOT EXISTS (SELECT FROM audit_payload WHERE event_id = number)
    ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0008_restores")]

    operations = [migrations.RunSQL(AGAIN, migrations.RunSQL.noop)]
