from django.db import migrations

COUNT = """
    INSERT INTO catalog_tokenuse (agent_id, total, tokens, "by", work_id, created_at)
    SELECT agent, sum(tokens) OVER (PARTITION BY agent ORDER BY created_at ROWS UNBOUNDED PRECEDING),
        tokens, "by", id, created_at
    FROM (
        SELECT CASE mode WHEN 'live' THEN coalesce(agent_id, '') ELSE '' END, * FROM (
            SELECT mode, agent_id, step.tokens, 'run', run.id, step.created_at
            FROM runs_step step JOIN runs_run run ON run.id = step.run_id WHERE step.tokens > 0
            UNION ALL
            SELECT mode, agent_id, tokens, 'call', id, created_at FROM calls_call WHERE tokens > 0
        ) spent
    ) AS it (agent, mode, agent_id, tokens, "by", id, created_at);
    INSERT INTO catalog_tokentotal (agent_id, total)
    SELECT agent_id, max(total) FROM catalog_tokenuse GROUP BY agent_id;
"""


class Migration(migrations.Migration):
    dependencies = [("calls", "0016_trace"), ("catalog", "0013_tokens"), ("runs", "0009_open_runs")]

    operations = [
        migrations.RunSQL(COUNT, migrations.RunSQL.noop),
        migrations.RemoveIndex(model_name="step", name="steps_that_cost"),
    ]
