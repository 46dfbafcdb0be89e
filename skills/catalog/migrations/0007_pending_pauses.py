"""A pause that does not wait for a locked row."""

from django.db import migrations, models

TRIGGER = """
CREATE TRIGGER move_marker AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON catalog_pendingpause
    FOR EACH STATEMENT EXECUTE FUNCTION move_catalog_marker();
ALTER TABLE catalog_pendingpause ENABLE ALWAYS TRIGGER move_marker;
"""


class Migration(migrations.Migration):
    dependencies = [("catalog", "0006_change_marker")]
    operations = [
        migrations.CreateModel(
            name="PendingPause",
            fields=[
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("table", models.TextField()),
            ],
        ),
        migrations.RunSQL([TRIGGER], migrations.RunSQL.noop),
    ]
