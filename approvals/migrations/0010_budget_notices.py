from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0009_unseen_outcomes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notification",
            name="occasion",
            field=models.TextField(
                choices=[
                    ("approval.opened", "Approval needed"),
                    ("approval.reminded", "Still waiting for approval"),
                    ("approval.escalated", "Escalated for approval"),
                    ("approval.edited", "Edited and needs a new decision"),
                    ("approval.reopened", "Needs more approvers"),
                    ("approval.handed_over", "Now waiting for you"),
                    ("approval.asked", "A reviewer has a question"),
                    ("approval.answered", "A question was answered"),
                    ("shortfall.opened", "Too few reviewers"),
                    ("approval.expired", "Expired without approval"),
                    ("approval.approved", "Approved"),
                    ("approval.rejected", "Rejected"),
                    ("approval.cancelled", "Withdrawn"),
                    ("call.unknown", "Outcome unknown"),
                    ("call.answered_late", "A late answer needs a look"),
                    ("call.keep_or_undo", "A change to keep or undo"),
                    ("spot_check.opened", "A call to spot-check"),
                    ("standing.running_out", "Standing approval running out"),
                    ("standing.lapsed", "Standing approval lapsed"),
                    ("budget.running_out", "An agent's budget is running out"),
                    ("budget.used_up", "An agent's budget is used up"),
                    ("channel.test", "Test"),
                ]
            ),
        ),
    ]
