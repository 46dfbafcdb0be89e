"""What a release stored opens whole, its log verifies, and its waiting approvals still finish."""

import json
import os
import subprocess
from base64 import urlsafe_b64encode
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from config import instance
from tests.support.instance import COUNTERSIGN

# By the file of its rows: the last migration of each app that had rows then.
RELEASES = {"first.sql": {"runs": "0001", "audit": "0002", "catalog": "0002"}}
FINISH = """
import json
from accounts.models import Person
from approvals.deciding import Ballot, decide
from approvals.models import Approval
from audit.search import Query, search
from skills.calls.models import Call
from skills.calls.sending import send_queued
from skills.catalog.models import LanguageModel, Skill
from skills.runs.models import Run

LanguageModel.objects.all().delete()  # or the waiting draft would first need evaluating
for approval in Approval.objects.order_by("created_at"):
    ballot = Ballot("approve", approval.digest, "api")
    decide(approval.id, ballot, person=Person.objects.get(username="reviewer"))
    send_queued(Call.objects.get().id)
print(json.dumps({
    "data": Call.objects.get().data,
    "run": Run.objects.get().state,
    "live": {it.name: it.live.number for it in Skill.objects.all()},
    "found": [it.type for it in search(Query("盘点", type="call")).events],
}))
"""


@pytest.fixture
def old_instance(data_dir, tmp_path):
    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE released")
    (tmp_path / "audit.key").write_bytes(urlsafe_b64encode(bytes(32)))
    url = instance.private_url(data_dir).removesuffix("countersign") + "released"
    yield {"DATABASE_URL": url, "COUNTERSIGN_DATA_DIR": str(tmp_path)}
    with connection.cursor() as cursor:
        cursor.execute("DROP DATABASE released (FORCE)")


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_is_migrated_verified_and_carried_on(old_instance, release):
    def run(*arguments):
        env = os.environ | old_instance
        done = subprocess.run([COUNTERSIGN, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for app, migration in RELEASES[release].items():
        run("migrate", app, migration)
    with psycopg.connect(old_instance["DATABASE_URL"]) as database:
        database.execute("SET LOCAL session_replication_role = replica")
        database.execute(Path(__file__).with_name(release).read_text())
        database.execute("UPDATE approvals_approval SET expires_at = now() + '1 day'")

    now = json.loads(run("shell", "--verbosity=0", "-c", FINISH))
    assert (now["data"], now["run"]) == ({"instructions": "The code is 1234."}, "queued")
    assert (now["live"]["open_safe"], now["live"]["csv_cleaner"]) == ("1.0.1", "1.0.0")
    assert now["found"] == ["call.succeeded", "call.sending", "call.accepted"]
    run("audit", "verify")
