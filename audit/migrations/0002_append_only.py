"""PostgreSQL itself refuses to change the log, and notes each new event to be indexed and sealed."""

from django.db import migrations

SQL = """
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP
        USING ERRCODE = 'integrity_constraint_violation';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_event
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_leaf
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_seal
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON audit_payload
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- A payload can be deleted only in a transaction that has logged an erasure.
CREATE TRIGGER only_erased BEFORE DELETE ON audit_payload FOR EACH STATEMENT
    WHEN (current_setting('countersign.erasing', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION refuse_change();

CREATE FUNCTION audit_note_pending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_pending (event_id) VALUES (NEW.number);
    INSERT INTO audit_unsealed (event_id) VALUES (NEW.number);
    IF NEW.type = 'log.erased' THEN
        PERFORM set_config('countersign.erasing', 'on', true);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER note_pending AFTER INSERT ON audit_event
    FOR EACH ROW EXECUTE FUNCTION audit_note_pending();

-- Hashes do not compress, and statistics on them cost time and tell the planner nothing.
ALTER TABLE audit_searchentry SET (toast_tuple_target = 8160),
    ALTER tokens SET STORAGE EXTERNAL, ALTER tokens SET STATISTICS 0, ALTER facets SET STATISTICS 0;
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunSQL([SQL])]
