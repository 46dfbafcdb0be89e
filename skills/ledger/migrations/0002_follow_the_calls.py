"""PostgreSQL itself queues whatever changes a row of the ledger, beginning with every stored call."""

from django.db import migrations

# Votes that did not count used to be left as they were. Where there are more than were needed,
# they are those of the people whose access changed between their vote and the last one.
DROP_VOTES_THAT_DID_NOT_COUNT = """
WITH counted AS (
    SELECT vote.*, quorum, closed_at, count(*) OVER (PARTITION BY approval_id) - quorum AS surplus
    FROM approvals_vote vote JOIN approvals_approval approval ON approval.id = approval_id
    WHERE state = 'approved' AND quorum > 1 AND NOT dropped AND vote.digest = approval.digest
), changes AS MATERIALIZED (
    SELECT time, header::json -> 'subjects' ->> 'person' AS person_id
    FROM audit_event WHERE type = 'person.changed'
), doubted AS (
    SELECT id, surplus, count(*) OVER (PARTITION BY approval_id) AS number FROM counted
    WHERE surplus > 0 AND EXISTS (
        SELECT FROM changes
        WHERE changes.person_id = counted.person_id AND time BETWEEN created_at AND closed_at
    )
)
UPDATE approvals_vote SET dropped = true WHERE id IN (SELECT id FROM doubted WHERE number <= surplus)
"""
TRIGGERS = """
CREATE FUNCTION ledger_note_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_stale (subject) VALUES (coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$;

CREATE TRIGGER note_for_the_ledger AFTER INSERT OR UPDATE OR DELETE ON calls_call
    FOR EACH ROW EXECUTE FUNCTION ledger_note_row();

-- A call's own approval changes the call as it closes.
CREATE TRIGGER note_for_the_ledger AFTER UPDATE ON approvals_approval
    FOR EACH ROW WHEN (NEW.kind = 'confirmation' AND NEW.state <> OLD.state)
    EXECUTE FUNCTION ledger_note_row();

CREATE FUNCTION ledger_note_vote() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_stale (subject) VALUES (NEW.approval_id);
    RETURN NULL;
END $$;

CREATE TRIGGER note_for_the_ledger AFTER UPDATE ON approvals_vote
    FOR EACH ROW WHEN (NEW.dropped <> OLD.dropped) EXECUTE FUNCTION ledger_note_vote();

-- A field that a version is the first to call sensitive must be masked in the calls of the others.
CREATE FUNCTION ledger_note_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM catalog_version WHERE skill_id = NEW.skill_id)
        AND NOT NEW.sensitive <@ ARRAY(
            SELECT unnest(sensitive) FROM catalog_version WHERE skill_id = NEW.skill_id
        )
    THEN
        INSERT INTO ledger_stale (subject) VALUES (NEW.skill_id);
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER note_for_the_ledger BEFORE INSERT ON catalog_version
    FOR EACH ROW EXECUTE FUNCTION ledger_note_version();

-- No plan rests on these, and statistics on them would keep values that are erased later.
ALTER TABLE ledger_entry ALTER texts SET STATISTICS 0, ALTER numbers SET STATISTICS 0,
    ALTER number0 SET STATISTICS 0, ALTER number1 SET STATISTICS 0, ALTER number2 SET STATISTICS 0,
    SET (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_insert_scale_factor = 0.05);

-- Django adds this to a key of text, and nothing uses it.
DROP INDEX IF EXISTS ledger_entry_call_id_1ed3b4e9_like;

-- Or the planner expects as many months as there are times, and sorts the calls to group them.
ALTER TABLE ledger_entry ALTER time SET (n_distinct = 1000), ALTER sent_at SET (n_distinct = 1000);
"""
QUEUE_EVERY_CALL = (
    "INSERT INTO ledger_stale (subject) SELECT id FROM calls_call ORDER BY created_at"
)


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0001_initial"),
        ("approvals", "0006_spot_checks_and_alerts"),
        ("audit", "0007_wording"),
        ("calls", "0016_trace"),
        ("catalog", "0012_team"),
    ]
    operations = [
        migrations.RunSQL([TRIGGERS]),
        migrations.RunSQL([DROP_VOTES_THAT_DID_NOT_COUNT, QUEUE_EVERY_CALL]),
    ]
