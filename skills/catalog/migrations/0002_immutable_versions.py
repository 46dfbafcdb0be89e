"""PostgreSQL itself refuses to change a published version."""

from django.db import migrations

SQL = """
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON catalog_version
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_append_only"), ("catalog", "0001_initial")]
    operations = [migrations.RunSQL([SQL])]
