"""The marker that tells each process when its snapshot of the catalog is out of date.

A counter in one row would make a pause wait for a long `apply`. Instead, each transaction that
changes the catalog adds a random row of its own, and clears away the rows that nobody else is
clearing. The marker is the rows that can be seen, so it moves with every commit, in any order.
"""

from django.db import migrations

TABLES = [
    *("catalog_skill", "catalog_version", "catalog_standing", "catalog_agent"),
    *("catalog_connection", "catalog_languagemodel", "catalog_valuelist", "accounts_group"),
]

MARKER = """
CREATE TABLE catalog_change (id uuid PRIMARY KEY DEFAULT gen_random_uuid());

CREATE FUNCTION move_catalog_marker() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(current_setting('countersign.uncommitted', true), '') = '' THEN
        DELETE FROM catalog_change
            WHERE id IN (SELECT id FROM catalog_change FOR UPDATE SKIP LOCKED);
        INSERT INTO catalog_change DEFAULT VALUES;
    END IF;
    -- Until it commits, this transaction sees a marker of its own, new with each statement.
    PERFORM set_config('countersign.uncommitted', '+' || gen_random_uuid(), true);
    RETURN NULL;
END $$;

CREATE VIEW catalog_marker AS SELECT concat(
    'at ', string_agg(id::text, ' ' ORDER BY id), current_setting('countersign.uncommitted', true)
) AS marker FROM catalog_change;
"""

# ALWAYS, so that it also fires for replication and for tools that switch triggers off.
TRIGGER = """
CREATE TRIGGER move_marker AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table}
    FOR EACH STATEMENT EXECUTE FUNCTION move_catalog_marker();
ALTER TABLE {table} ENABLE ALWAYS TRIGGER move_marker;
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("catalog", "0005_edits_of_a_model")]
    operations = [
        migrations.RunSQL(
            [MARKER, *(TRIGGER.format(table=it) for it in TABLES)],
            ["DROP FUNCTION move_catalog_marker CASCADE; DROP TABLE catalog_change CASCADE"],
        )
    ]
