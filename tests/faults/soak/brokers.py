"""Dropping and doubling the broker's messages, from outside the product."""

from collections import Counter
from contextlib import contextmanager
from random import Random

import redis

from tests.faults.soak.rig import repeating
from tests.support.deployment import redis_server

# Out of every ten messages, one is dropped, one doubled at once and one doubled a little later.
TRIGGER = """
    CREATE SCHEMA soak;
    CREATE TABLE soak.messages (fate text);
    CREATE FUNCTION soak.tamper() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        lot int := abs(hashint8extended(NEW.msg_id, {seed}) % 10);
    BEGIN
        IF lot = 0 THEN
            DELETE FROM pgmq.q_celery WHERE msg_id = NEW.msg_id;
        ELSIF lot <= 2 THEN
            INSERT INTO pgmq.q_celery (vt, message, headers)
            VALUES (NEW.vt + (lot - 1) * interval '1 second', NEW.message, NEW.headers);
        END IF;
        INSERT INTO soak.messages
        VALUES (CASE WHEN lot = 0 THEN 'dropped' WHEN lot <= 2 THEN 'doubled' ELSE 'passed' END);
        RETURN NULL;
    END $$;
    CREATE TRIGGER tamper AFTER INSERT ON pgmq.q_celery
    FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION soak.tamper();
"""


@contextmanager
def in_the_database(rig, seed):
    """A trigger on the queue's table sees every message before any worker can."""
    fates = Counter()
    rig.query(TRIGGER.format(seed=seed))
    yield fates
    fates.update(it.fate for it in rig.query("SELECT fate FROM soak.messages"))


@contextmanager
def on_redis(rig, seed):
    """A rival of the workers takes its share of the queue, and gives back none or two."""
    fates, random = Counter(), Random(seed)

    def tamper():
        if taken := broker.brpop(["celery"], timeout=1):
            fates[fate := random.choice(["dropped", "doubled", "doubled"])] += 1
            if fate == "doubled":
                broker.rpush("celery", taken[1], taken[1])

    with redis_server(rig.directory) as url, redis.from_url(url) as broker:
        rig.env["CELERY_BROKER_URL"] = url
        with repeating(tamper, every=0.1):
            yield fates


BROKERS = {"database": in_the_database, "redis": on_redis}
