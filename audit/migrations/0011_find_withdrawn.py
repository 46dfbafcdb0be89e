"""Search learns the outcome `withdrawn`, for events that it knew as `cancelled`."""

from django.db import migrations

AGAIN = """
    INSERT INTO audit_pending SELECT number FROM audit_event
    WHERE type IN ('call.failed', 'approval.cancelled', 'run.cancelled', 'evaluation.cancelled')
    ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0010_finish_spared_erasures")]

    operations = [migrations.RunSQL(AGAIN, migrations.RunSQL.noop)]
