"""A writer queues its event once. The sealer passes on to the index what that has not reached."""

from django.db import migrations

SQL = """
CREATE OR REPLACE FUNCTION audit_note_pending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_unsealed (event_id) VALUES (NEW.number);
    IF NEW.type = 'log.erased' THEN
        PERFORM set_config('countersign.erasing', 'on', true);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER note_pending BEFORE INSERT ON audit_event
    FOR EACH ROW EXECUTE FUNCTION audit_note_pending();
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_append_only")]
    operations = [migrations.RunSQL([SQL])]
