"""Installs pgmq as plain SQL, with no extension, and creates Celery's queue."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def install_queue(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    # Every command loads this module, and few need pgmq.
    from pgmq.install import get_embedded_install_sql

    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('pgmq.meta')")
        if cursor.fetchone() == (None,):
            cursor.execute(get_embedded_install_sql())
        cursor.execute("SELECT pgmq.create('celery')")


class Migration(migrations.Migration):
    operations = [migrations.RunPython(install_queue, migrations.RunPython.noop)]
