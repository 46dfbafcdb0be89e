"""Whatever a superuser does to the live log, verifying names it."""

import threading

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection, transaction

from audit.actors import SYSTEM
from audit.index import index_backlog
from audit.log import Trail, salted_digest
from audit.models import Event, Leaf, Seal, Unsealed
from audit.proof import merkle, witness
from audit.proof.checkpoints import Altered
from audit.proof.seals import seal, seal_pending
from tests.support.cast import events, together
from tests.support.log import as_superuser, audit


@pytest.fixture
def log(record):
    """Nine events under three checkpoints."""
    written = []
    for amount in range(9):
        written.append(record(amount=amount))
        if amount % 3 == 2:
            seal()
    index_backlog()
    return written


def problem(*arguments):
    with pytest.raises(CommandError) as raised:
        audit("verify", *arguments)
    return str(raised.value)


def remove(*events):
    tables = {"audit_payload": "event_id", "audit_leaf": "event_id", "audit_event": "number"}
    numbers = [event.number for event in events]
    return [(f"DELETE FROM {it} WHERE {key} = ANY(%s)", [numbers]) for it, key in tables.items()]


def forge(event):
    """Another payload, under a header that matches it."""
    text = event.payload.text.replace('"amount":4', '"amount":4000')
    header = event.header.replace(event.fields["payload"], salted_digest(event.payload.salt, text))
    return [
        ("UPDATE audit_payload SET text = %s WHERE event_id = %s", [text, event.number]),
        ("UPDATE audit_event SET header = %s WHERE number = %s", [header, event.number]),
    ]


def rebuild_the_tree():
    tree, leaves = merkle.Frontier(), list(Leaf.objects.select_related("event").order_by("pk"))
    as_superuser("DELETE FROM audit_leaf")
    for leaf in leaves:
        hashes = b"".join(tree.append(merkle.leaf_hash(leaf.event.header.encode())))
        Leaf.objects.create(position=tree.size - 1, event=leaf.event, hashes=hashes)


def test_an_untouched_log_verifies_and_the_check_is_logged(log):
    assert audit("verify").startswith("Verified 9 events (0 erased), signed by countersign/")
    assert [it["outcome"] for it in events("log.verified")] == ["succeeded"]
    assert audit("verify").startswith("Verified 10 events")


def test_an_empty_log_verifies():
    assert audit("verify").startswith("Verified 0 events")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("UPDATE audit_payload SET text = replace(text, '4', '5') WHERE event_id = %s", "payload"),
        ("UPDATE audit_payload SET salt = 'zz' WHERE event_id = %s", "payload"),
        (
            "UPDATE audit_payload SET salt = salt || '7b', text = substr(text, 2) "
            "WHERE event_id = %s",
            "payload",
        ),
        ("DELETE FROM audit_payload WHERE event_id = %s", "no erasure says why"),
        (
            "UPDATE audit_event SET header = replace(header, 'list', 'key') WHERE number = %s",
            "sealed there",
        ),
        ("UPDATE audit_event SET type = 'key.issued' WHERE number = %s", "id, time or type"),
        (
            "UPDATE audit_event SET time = time - interval '1 day' WHERE number = %s",
            "id, time or type",
        ),
        ("UPDATE audit_leaf SET hashes = '' WHERE event_id = %s", "sealed there"),
        ("DELETE FROM audit_searchentry WHERE event_id = %s", "hidden from search"),
    ],
)
def test_an_edited_event_is_named(log, change, said):
    as_superuser((change, [log[4].number]), (change, [log[7].number]))
    found = problem()
    assert said in found
    assert log[4].id in found
    assert events("log.verified")[0]["message"] == found


def test_a_forged_payload_under_a_matching_header_is_named(log):
    as_superuser(*forge(log[4]))
    assert log[4].id in problem()


def test_a_forgery_with_every_hash_redone_is_narrowed_to_one_checkpoints_events(log):
    as_superuser(*forge(log[4]))
    rebuild_the_tree()
    assert f"from {log[3].id} (position 3) to {log[5].id} (position 5)" in problem()


def test_a_removed_event_is_placed_between_its_neighbours(log):
    as_superuser(*remove(log[4]))
    assert f"Position 4 should follow {log[3].id} (position 3), but {log[5].id}" in problem()


def test_reordered_events_are_named(log):
    as_superuser(
        "UPDATE audit_leaf SET position = -position WHERE position IN (4, 6)",
        "UPDATE audit_leaf SET position = 10 + position WHERE position < 0",
    )
    assert log[6].id in problem()


@pytest.mark.parametrize("kept", [0, 6, 7])
def test_a_log_that_is_cut_short_with_its_checkpoints_is_caught(log, kept):
    as_superuser(*remove(*log[kept:]), ("DELETE FROM audit_seal WHERE size > %s", [kept]))
    assert f"covers 9 events, but position {kept} is missing" in problem()


def test_with_the_data_directory_too_only_a_kept_checkpoint_catches_it(log, tmp_path):
    (kept := tmp_path / "kept").write_text(audit("checkpoint"))
    assert audit("verify", "--checkpoint", kept)
    as_superuser(
        *remove(*Event.objects.filter(pk__gte=log[6].pk)), "DELETE FROM audit_seal WHERE size > 6"
    )
    Unsealed.objects.all().delete()
    witness.path().unlink()
    assert audit("verify").startswith("Verified 6 events")
    assert "cut short" in problem("--checkpoint", kept)


def test_a_checkpoint_signed_with_another_key_is_caught(log, record, settings):
    own, settings.AUDIT_KEY = settings.AUDIT_KEY, "A" * 43 + "="
    as_superuser("DELETE FROM audit_seal", "DELETE FROM audit_leaf")
    witness.path().unlink()
    Unsealed.objects.bulk_create(Unsealed(event=event) for event in log)
    seal()
    witness.path().unlink()
    settings.AUDIT_KEY = own
    assert "was not signed by the key" in problem()


def test_an_event_that_is_kept_from_the_sealer_is_named(log, record):
    hidden = record()
    Unsealed.objects.all().delete()
    assert f"{hidden.id} was kept out of the tree" in problem()


@pytest.mark.parametrize("drops_checkpoints", [True, False])
def test_the_sealer_never_signs_a_forged_tree(log, record, drops_checkpoints):
    as_superuser(*forge(log[4]), *(["DELETE FROM audit_seal"] if drops_checkpoints else []))
    rebuild_the_tree()
    record()
    with pytest.raises(Altered):
        seal_pending()
    assert not Seal.objects.filter(size__gt=9).exists()
    assert witness.witnessed().size == 9


def test_after_a_restore_the_operator_logs_the_loss_and_sealing_goes_on(log):
    with pytest.raises(CommandError, match="nothing to accept"):
        audit("restored", "--reason", "Just in case")
    as_superuser(*remove(*log[6:]), "DELETE FROM audit_seal WHERE size > 6")
    audit("restored", "--reason", "The disk failed")
    (restored,) = events("log.restored")
    assert (restored["had"], restored["has"], restored["reason"]) == (9, 6, "The disk failed")
    assert audit("verify").startswith("Verified 7 events")


def test_reindexing_brings_a_hidden_event_back(log):
    as_superuser("DELETE FROM audit_searchentry")
    audit("reindex")
    assert audit("verify")


@pytest.mark.parametrize("table", ["audit_leaf", "audit_seal", "audit_payload"])
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "TRUNCATE {}"])
def test_postgresql_refuses_to_empty_the_evidence(log, table, statement):
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement.format(table))


def test_an_event_that_commits_after_later_ones_is_sealed_too(record):
    inserted, sealed = threading.Event(), threading.Event()

    def slow():
        with transaction.atomic():
            Trail().record("key.issued", actor=SYSTEM)
            inserted.set()
            sealed.wait()

    def quick():
        inserted.wait()
        record()
        seal()
        sealed.set()

    together(slow, quick)
    assert audit("verify").startswith("Verified 2 events")
    assert [it.event.type for it in Leaf.objects.order_by("pk")] == ["list.saved", "key.issued"]


def test_writers_and_rival_sealers_leave_one_sound_tree(record):
    def write_and_seal():
        for _ in range(15):
            record()
            seal_pending()

    together(*[write_and_seal] * 4)
    assert audit("verify").startswith("Verified 60 events")


def test_the_key_is_in_the_data_directory_and_closed_to_others(settings):
    key = settings.DATA_DIR / "audit.key"
    assert (key.read_text(), key.stat().st_mode & 0o777) == (settings.AUDIT_KEY, 0o600)


def test_queueing_a_sealed_event_again_stops_nothing(log, record):
    Unsealed.objects.create(event=log[2])
    record()
    assert audit("verify").startswith("Verified 10 events")


def test_a_time_that_python_cannot_hold_is_named_too(log):
    as_superuser(("UPDATE audit_event SET time = 'infinity' WHERE number = %s", [log[4].number]))
    assert log[4].id in problem()


def test_a_verification_that_cannot_finish_is_recorded_as_failed(log, record):
    Leaf.objects.create(position=9, event_id=0, hashes=b"")
    record()
    assert "cannot be read" in problem()
    assert events("log.verified")[0]["outcome"] == "failed"
