"""Search learns which stored events count as exceptions, by indexing them again."""

from django.db import migrations

AGAIN = """
    INSERT INTO audit_pending SELECT number FROM audit_event
    WHERE type IN ('version.rolled_back', 'instance.restored', 'instance.put_back')
    ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0004_fingerprints")]

    operations = [migrations.RunSQL(AGAIN, migrations.RunSQL.noop)]
