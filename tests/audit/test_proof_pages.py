"""Verifying from the console, and proofs over REST."""

from base64 import b64decode

from audit.log import salted_digest
from audit.models import Event, Verification
from audit.proof import merkle, verifications
from audit.proof.checkpoints import PublicKey
from audit.proof.seals import seal
from tests.support.cast import events
from tests.support.instance import wait_for
from tests.support.log import as_superuser, days_ago

PAGE = "/admin/proof/"


def verified(people, **data):
    assert people.auditor.console.post(PAGE, data).status_code == 302
    wait_for(lambda: not verifications.under_way())
    return people.auditor.console.get(PAGE).text


def test_a_worker_verifies_on_request_and_every_page_of_the_auditor_tells_of_harm(people, worker):
    console = people.auditor.console
    assert "not been verified yet" in console.get("/admin/audit/").text
    assert "were as they were sealed" in verified(people)
    kept = console.get(f"{PAGE}checkpoint").text
    assert "against a kept checkpoint" in verified(people, checkpoint=kept.replace("\n", "\r\n"))

    first = Event.objects.earliest("number")
    as_superuser(("UPDATE audit_payload SET salt = '00' WHERE event_id = %s", [first.number]))
    verified(people)
    for page in (PAGE, "/admin/", "/admin/audit/"):
        assert f"The payload of event {first.id}" in console.get(page).text


def test_a_checkpoint_that_is_not_ours_is_refused_beside_its_field(people):
    page = people.auditor.console.post(PAGE, {"checkpoint": "<b>hello</b>"})
    assert "This is not a checkpoint" in page.text
    assert "&lt;b&gt;hello" in page.text
    assert not Verification.objects.exists()


def test_the_page_says_when_sealing_has_stopped(people):
    seal()
    as_superuser("DELETE FROM audit_seal")
    assert "Sealing has stopped" in people.auditor.console.get(PAGE).text
    assert people.auditor.get("audit/checkpoint").json()["code"] == "log_altered"


def test_the_log_is_verified_once_a_day_without_anyone_asking(record, worker):
    with days_ago(2):
        record()
        seal()
    verifications.sweep()
    wait_for(verifications.last_verification)
    verifications.sweep()
    assert Verification.objects.count() == 1
    assert events("log.verified")[0]["actor"]["name"] == "system"


def test_the_scheduler_seals_and_indexes_new_events(record, spawn):
    spawn("scheduler")
    event = record()
    done = Event.objects.filter(pk=event.pk, leaf__isnull=False, searchentry__isnull=False)
    assert wait_for(done.first) == event


def opened(reply):
    return PublicKey.parse(reply["key"]).open(reply["checkpoint"]), [
        *map(b64decode, reply["proof"])
    ]


def test_a_receipt_proves_one_event_to_someone_who_sees_no_other(people):
    for event in Event.objects.all():
        reply = people.auditor.get(f"audit/events/{event.id}/receipt").json()
        tree, proof = opened(reply)
        leaf, at = merkle.leaf_hash(reply["header"].encode()), reply["position"]
        assert merkle.proves_inclusion(
            proof, leaf=leaf, position=at, size=tree.size, root=tree.root
        )
        assert salted_digest(reply["salt"], reply["payload"]) in reply["header"]
    assert people.admin.get(f"audit/events/{event.id}/receipt").status_code == 403


def test_a_witness_can_follow_the_log_from_checkpoint_to_checkpoint(people, record):
    old, _proof = opened(people.auditor.get("audit/checkpoint").json())
    for count in (0, 1, 7):
        for _ in range(count):
            record()
        new, proof = opened(people.auditor.get("audit/checkpoint", since=old.size).json())
        assert new.size == old.size + count
        assert merkle.proves_consistency(
            proof, old=old.size, old_root=old.root, new=new.size, new_root=new.root
        )
        old = new
    assert people.auditor.get("audit/checkpoint", since=10**30).status_code == 400
