"""Dropping and doubling the broker's messages, from outside the product."""

from collections import Counter
from contextlib import contextmanager
from random import Random

import redis

from config.celery import QUEUES
from tests.faults.soak.rig import repeating
from tests.support.deployment import redis_server

# Out of every ten messages, one is dropped, one doubled at once and one doubled a little later.
TAMPER = """
    CREATE SCHEMA soak;
    CREATE TABLE soak.messages (fate text);
    CREATE FUNCTION soak.tamper() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        lot int := abs(hashint8extended(NEW.msg_id, {seed}) % 10);
    BEGIN
        IF lot = 0 THEN
            EXECUTE 'DELETE FROM pgmq.' || TG_TABLE_NAME || ' WHERE msg_id = $1' USING NEW.msg_id;
        ELSIF lot <= 2 THEN
            EXECUTE 'INSERT INTO pgmq.' || TG_TABLE_NAME || ' (vt, message) VALUES ($1, $2)'
            USING NEW.vt + (lot - 1) * interval '1 second', NEW.message;
        END IF;
        INSERT INTO soak.messages
        VALUES (CASE WHEN lot = 0 THEN 'dropped' WHEN lot <= 2 THEN 'doubled' ELSE 'passed' END);
        RETURN NULL;
    END $$;
"""
TRIGGER = """
    CREATE TRIGGER tamper AFTER INSERT ON pgmq.q_{queue}
    FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION soak.tamper();
"""


@contextmanager
def in_the_database(rig, seed):
    """A trigger on each queue's table sees every message before any worker can."""
    fates = Counter()
    rig.query(TAMPER.format(seed=seed) + "".join(TRIGGER.format(queue=it) for it in QUEUES))
    yield fates
    fates.update(it.fate for it in rig.query("SELECT fate FROM soak.messages"))


@contextmanager
def on_redis(rig, seed):
    """A rival of the workers takes its share of the queues, and gives back none or two."""
    fates, random = Counter(), Random(seed)

    def tamper():
        if taken := broker.brpop(random.sample(QUEUES, len(QUEUES)), timeout=1):
            fates[fate := random.choice(["dropped", "doubled", "doubled"])] += 1
            if fate == "doubled":
                broker.rpush(taken[0], taken[1], taken[1])

    with redis_server(rig.directory) as url, redis.from_url(url) as broker:
        rig.env["CELERY_BROKER_URL"] = url
        with repeating(tamper, every=0.1):
            yield fates


BROKERS = {"database": in_the_database, "redis": on_redis}
