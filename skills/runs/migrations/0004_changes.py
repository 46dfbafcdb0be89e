"""Whether a cancelled run's call still waits is worked out from that call."""

from typing import Any

from django.db import migrations

STILL_WAITS = "The same call was also asked for elsewhere, so it still waits for approval."


def forget_waits(apps: Any, editor: Any) -> None:
    apps.get_model("runs", "Run").objects.filter(message=STILL_WAITS).update(message="")


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_indexes_for_lists")]

    operations = [migrations.RunPython(forget_waits, migrations.RunPython.noop)]
