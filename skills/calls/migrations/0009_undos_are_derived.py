"""Whether an undo is in doubt is worked out from the undo itself."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("calls", "0008_more_to_mask")]

    operations = [migrations.RemoveField("call", "is_undo_in_doubt")]
