"""Erasures of people that spared open work, and kept no note of it, start again and follow it."""

from django.db import migrations

# What they spared is what still has a payload. One that was limited by age follows nothing.
AGAIN = """
    UPDATE audit_erasure it SET finished_at = NULL, reached = 0, spared = 0, followed = ARRAY(
        SELECT DISTINCT subject.value
        FROM audit_event JOIN audit_payload ON event_id = number,
            json_each_text(header::json -> 'subjects') subject
        WHERE time < it.before AND it.before > it.created_at - interval '12 hours'
        AND strpos(header, '"' || it.person_id || '"') > 0
        AND type ~ '^(call|approval|run|file)[.]'
        AND subject.key IN ('call', 'run', 'approval', 'file')
    )
    WHERE person_id <> '' AND spared > 0 AND awaited = '{}'
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0009_find_erased_events")]

    operations = [migrations.RunSQL(AGAIN, migrations.RunSQL.noop)]
