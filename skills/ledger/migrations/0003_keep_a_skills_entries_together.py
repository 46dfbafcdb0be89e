"""The entries are partitioned by skill, so that a total of one skill reads few of the others'."""

from django.db import migrations

PARTS = 16
PARTITION = """
CREATE TABLE ledger_entry_{at} PARTITION OF ledger_entry
    FOR VALUES WITH (MODULUS {parts}, REMAINDER {at})
    WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_insert_scale_factor = 0.05);
"""
# No plan rests on the values, and statistics on them would keep some that are erased later.
STATISTICS = """
ALTER TABLE ledger_entry ALTER texts SET STATISTICS 0, ALTER numbers SET STATISTICS 0,
    ALTER number0 SET STATISTICS 0, ALTER number1 SET STATISTICS 0, ALTER number2 SET STATISTICS 0;
"""
SET_ASIDE = """
ALTER TABLE ledger_entry RENAME TO ledger_entry_before;
CREATE TABLE ledger_entry (LIKE ledger_entry_before) PARTITION BY HASH (skill);
"""
MOVE = """
INSERT INTO ledger_entry SELECT * FROM ledger_entry_before;
DROP TABLE ledger_entry_before;

-- A key must hold what the table is partitioned by. A call's entry is deleted before it is stored.
ALTER TABLE ledger_entry ADD PRIMARY KEY (call_id, skill);
CREATE INDEX ledger_in_order ON ledger_entry (time);
CREATE INDEX ledger_of_a_skill ON ledger_entry (skill, time);
CREATE INDEX ledger_of_a_person ON ledger_entry (requester, time) WHERE NOT requester = '';
CREATE INDEX ledger_gaps ON ledger_entry (time) WHERE gaps IS NOT NULL;
CREATE INDEX ledger_marks ON ledger_entry USING gin (marks) WITH (gin_pending_list_limit = 512);
"""


class Migration(migrations.Migration):
    dependencies = [("ledger", "0002_follow_the_calls")]

    operations = [
        migrations.RunSQL(
            [
                SET_ASIDE,
                *(PARTITION.format(at=at, parts=PARTS) for at in range(PARTS)),
                STATISTICS,
                MOVE,
            ]
        )
    ]
