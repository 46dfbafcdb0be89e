"""What a release stored opens whole, its log verifies, and its waiting approvals still finish."""

import json
import lzma
import os
import secrets
import subprocess
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from countersign import instance
from tests.releases import fractions
from tests.releases.recording import write_keys
from tests.support.instance import COUNTERSIGN

DUMPS = sorted(Path(__file__).parent.glob("*.sql.xz"))
CARRY_ON = """
import json, sys
from django.core.management import call_command
from django.test import Client
from accounts.encryption import decrypt
from approvals.votes import Ballot, decide
from skills.calls.dispatch import send_queued
from tests.support.ledger import check_every_row

check_every_row()
call = Call.objects.get(version__skill__name="open_safe")
reviewer = Person.objects.get(username="reviewer")
decide(call.approval.id, Ballot("approve", call.approval.digest, "api"), person=reviewer)
send_queued(call.id)
auditor = Client(SERVER_NAME="localhost")
auditor.force_login(Person.objects.get(username="auditor"))
pages = [f"/admin/calls/{it.id}/" for it in Call.objects.all()]
pages += [f"/admin/runs/{it.id}/" for it in Run.objects.all()]
pages += [f"/admin/queue/{it.id}/" for it in Approval.objects.all()]
pages += ["/admin/ledger/", "/admin/audit/", "/admin/exceptions/", "/admin/dashboard/?days=90"]
call_command("audit", "verify", stdout=sys.stderr)
print(json.dumps({
    "data": Call.objects.get(pk=call.id).data,
    "pages": sorted({auditor.get(it).status_code for it in pages}),
    "secret": bool(decrypt(Connection.objects.get(name="shop").secret)),
}))
"""
# The first release is rows alone. These are the last migrations of the apps that had any then.
FIRST = {"runs": "0001", "audit": "0002", "catalog": "0002"}
FINISH = """
import json
from accounts.models import Person
from approvals.votes import Ballot, decide
from approvals.models import Approval
from audit.search import Query, search
from skills.calls.models import Call
from skills.calls.dispatch import send_queued
from skills.catalog.models import LanguageModel, Skill
from skills.runs.models import Run
from tests.support.ledger import check_every_row

check_every_row()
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
SEND_AGAIN = """
import json, sys
from django.core.management import call_command
from django.test.utils import setup_test_environment
from skills.calls.dispatch import send_queued
from skills.catalog.releases import publication
from skills.workflows import engine
from tests.releases.fractions import AMOUNTS, request
from tests.support.cast import Caller

setup_test_environment()
publication.CHECKS.clear()  # or the waiting draft would first need evaluating
agent = Caller(Agent.objects.get(name="treasurer"))
reviewer = Caller(Person.objects.get(username="reviewer"))
stored = set(Call.objects.values_list("pk", flat=True))

def send(amount, to="", once=None):
    result = agent.post("calls", request("transfer", amount, to), once=once).json()
    return result["code"], result["call_id"] in stored

said = {
    "by key": [send(it, once=it) for it in AMOUNTS],
    "another by key": [send("19.91", once="19.90")],
    "waiting": [send(it) for it in AMOUNTS],
    "unknown": [send(it, "lost") for it in AMOUNTS],
    "another": [send("19.91", "lost")],
}
topics = ["quote", "confirm_amount", "quote_finely"]
for approval in Approval.objects.filter(topic__in=topics):
    assert reviewer.decide({"approval_id": approval.id}).json()["state"] == "approved"
for call in Call.objects.filter(skill_name__in=topics):
    engine.advance(call.id) if call.is_workflow else send_queued(call.id)
said["decided"] = list(Call.objects.filter(skill_name__in=topics).values_list("state"))
said["published"] = [[Skill.objects.get(name="quote_finely").live.number]]
call_command("audit", "verify", stdout=sys.stderr)
print(json.dumps({name: [len(its), *{*map(tuple, its)}] for name, its in said.items()}))
"""
ERASE = """
import json, sys
from django.core.management import call_command
from audit.index import index_backlog
from audit.search import Query, search
from skills.calls.endings import WORKED, ended
from tests.support.log import erase

def found():
    index_backlog()
    queries = (Query(type="call", skill=it.name, outcome="succeeded") for it in Skill.objects.all())
    return [event for it in queries for event in search(it, limit=500).events]

before = found()
for person in Person.objects.all():
    erase(person_id=person.id)
call_command("audit", "verify", stdout=sys.stderr)
print(json.dumps({
    "all": len(before) == Call.objects.filter(ended(*WORKED)).count(),
    "same": found() == before,
    "erased": any(it.is_erased for it in found()),
}))
"""
NAME_AGAIN = """
import json
from django.test.utils import setup_test_environment
from skills.workflows import engine
from tests.support.cast import Caller

setup_test_environment()
keeper = Caller(Agent.objects.get(name="keeper"))
workflow = Call.objects.get(skill_name="handle_ticket")
earlier = set(workflow.children.values_list("pk", flat=True))
waiting = Approval.objects.get(topic="handle_ticket")
Caller(workflow.requester).decide({"approval_id": waiting.id})
engine.advance(workflow.id)
print(json.dumps({
    "acts for": keeper.holder.definition.acts_for,
    "new call": keeper.call("open_safe", {}, on_behalf_of="requester").json()["code"],
    "new steps": [it.state for it in workflow.children.exclude(pk__in=earlier)],
}))
"""


@pytest.fixture
def old_instance(data_dir, tmp_path):
    name = f"released_{secrets.token_hex(4)}"
    with connection.cursor() as cursor:  # it goes with the cluster: see `new_database`
        cursor.execute(f"CREATE DATABASE {name}")
    write_keys(tmp_path)
    url = instance.private_url(data_dir).removesuffix("countersign") + name
    return {"DATABASE_URL": url, "COUNTERSIGN_DATA_DIR": str(tmp_path)}


@pytest.fixture
def run(old_instance):
    def run_command(*arguments):
        env = os.environ | old_instance
        done = subprocess.run([COUNTERSIGN, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run_command


def load(dump, url):
    with psycopg.connect(url) as database:
        database.execute(lzma.decompress(dump.read_bytes()))
        database.execute("UPDATE public.approvals_approval SET expires_at = now() + '1 day'")


def rows_in(url):
    """How many each table of the product's has."""
    with psycopg.connect(url) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        count = "SELECT count(*) FROM {}"
        return {it: database.execute(count.format(it)).fetchone()[0] for (it,) in tables.fetchall()}


@pytest.mark.parametrize("dump", DUMPS, ids=lambda it: it.name)
def test_a_recorded_release_opens_whole_and_finishes_its_waiting_approval(old_instance, run, dump):
    url = old_instance["DATABASE_URL"]
    load(dump, url)
    before = rows_in(url)

    now = json.loads(run("shell", "--verbosity=0", "-c", CARRY_ON))

    assert now == {"data": {"instructions": "The code is 1234."}, "pages": [200], "secret": True}
    after = rows_in(url)
    queues = ("audit_unsealed", "audit_pending", "ledger_stale")
    assert [it for it in before if after[it] < before[it] and it not in queues] == []


def test_what_a_release_stored_is_still_found_once_it_is_erased(old_instance, run):
    load(Path(__file__).with_name("fourth.sql.xz"), old_instance["DATABASE_URL"])

    now = json.loads(run("shell", "--verbosity=0", "-c", ERASE))

    assert now == {"all": True, "same": True, "erased": True}


def test_an_agent_with_no_acts_for_names_nobody_new_but_its_workflow_goes_on(old_instance, run):
    load(Path(__file__).with_name("fourth.sql.xz"), old_instance["DATABASE_URL"])

    now = json.loads(run("shell", "--verbosity=0", "-c", NAME_AGAIN))

    assert now == {"acts for": [], "new call": "forbidden", "new steps": ["waiting"]}


def test_what_was_stored_with_floats_is_still_recognised_and_decided(old_instance, run, tmp_path):
    load(Path(__file__).with_name("fourth.sql.xz"), old_instance["DATABASE_URL"])
    with psycopg.connect(old_instance["DATABASE_URL"]) as database:
        rounded = "SELECT 1 FROM calls_call WHERE arguments LIKE '%9007199254740992.0%'"
        assert database.execute(rounded).fetchone()
        [bank] = database.execute("SELECT data FROM catalog_connection WHERE name = 'bank'")
    (tmp_path / "bank.yaml").write_text(fractions.definitions(json.loads(bank[0])["base_url"]))

    assert run("apply", tmp_path / "bank.yaml", "--publish") == "Nothing changed.\n"
    (tmp_path / "agent.yaml").write_text(run("export", "treasurer") + 'acts_for: ["*"]\n')
    run("apply", tmp_path / "agent.yaml")  # the changelog's upgrade step

    each = len(fractions.AMOUNTS)
    assert json.loads(run("shell", "--verbosity=0", "-c", SEND_AGAIN)) == {
        # How many answers there were, then each distinct code, and whether its call is an old one.
        "by key": [each, ["awaiting_approval", True]],
        "another by key": [1, ["idempotency_mismatch", False]],
        "waiting": [each, ["awaiting_approval", True]],
        "unknown": [each, ["held", False]],
        "another": [1, ["awaiting_approval", False]],
        "decided": [2 * each, ["succeeded"]],
        "published": [1, ["1.0.0"]],
    }


def test_the_first_release_is_migrated_verified_and_carried_on(old_instance, run):
    for app, migration in FIRST.items():
        run("migrate", app, migration)
    with psycopg.connect(old_instance["DATABASE_URL"]) as database:
        database.execute("SET LOCAL session_replication_role = replica")
        database.execute(Path(__file__).with_name("first.sql").read_text())
        database.execute("UPDATE approvals_approval SET expires_at = now() + '1 day'")

    now = json.loads(run("shell", "--verbosity=0", "-c", FINISH))
    assert (now["data"], now["run"]) == ({"instructions": "The code is 1234."}, "queued")
    assert (now["live"]["open_safe"], now["live"]["csv_cleaner"]) == ("1.0.1", "1.0.0")
    assert now["found"] == ["call.succeeded", "call.sending", "call.accepted"]
    run("audit", "verify")
