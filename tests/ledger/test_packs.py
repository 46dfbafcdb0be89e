"""An evidence pack proves its rows, with no database, and any tampering shows."""

import io
import json
import subprocess
import zipfile
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import transaction
from django.db.models import F

from approvals.models import Vote
from audit.models import Event, Unsealed
from audit.proof.checkpoints import PublicKey
from skills.calls.models import Call
from skills.ledger import packs
from tests.support.calls import deliver, draft, lose_answer, pay, propose, reconcile
from tests.support.instance import COUNTERSIGN
from tests.support.ledger import EXPENSE, book, check_every_row
from tests.support.library import changed, define
from tests.support.log import as_superuser, audit, erase
from tests.support.snapshots import put_back, rows_of
from tests.support.workflows import PAY, go_on, start, waiting, workflow

CARD = "4111111111111111"


def files_of(cast, **query):
    response = cast.auditor.get("audit/calls/export", format="zip", **query)
    assert response.status_code == 200, response.text
    with zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def zipped(tmp_path):
    def write(files):
        with zipfile.ZipFile(path := tmp_path / "pack.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path

    return write


def problem_with(path, *options):
    with pytest.raises(CommandError) as raised:
        audit("verify", path, *options)
    return str(raised.value)


def edited_and_paid(cast):
    call = propose(cast, amount=900, card=CARD)
    cast.third.decide(call)
    cast.reviewer.decide(call, arguments={"amount": 600.5}), cast.second.decide(call)
    return deliver(cast, call)


def test_a_pack_of_unsealed_events_verifies_with_no_database(cast, zipped):
    edited_and_paid(cast), pay(cast, amount=20)
    assert Unsealed.objects.exists()
    files = files_of(cast, where="amount>500", sum="amount")

    done = subprocess.run(
        [COUNTERSIGN, "audit", "verify", zipped(files)],
        env={"DATABASE_URL": "postgresql:///none?host=/nonexistent"},
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Verified 1 rows against")
    assert '"sum":{"amount":600.5}' in done.stdout
    assert "only in part" not in done.stdout
    for text in (done.stdout, files["README.txt"].decode()):
        assert "does not prove that no call or event is missing" in text
    assert CARD.encode() not in b"".join(files.values())


def test_a_pack_says_that_erasure_hid_a_call_from_its_view(cast, zipped):
    pay(cast, amount=100), erase(person_id=cast.requester.holder.id), pay(cast, amount=200)

    files = files_of(cast, where="amount>50", sum="amount")

    for text in (audit("verify", zipped(files)), files["README.txt"].decode()):
        assert "left out as their argument is erased or masked: 1." in text


def test_every_kind_of_row_is_proven(cast, backend, monkeypatch):
    monkeypatch.setattr(packs, "CHUNK", 3)
    edited_and_paid(cast), propose(cast, amount=9000), propose(cast, order_id="A-2")
    cast.reviewer.decide(propose(cast, order_id="A-3"), "reject")
    reconcile(cast.second, lose_answer(cast, backend, order_id="A-4"), "success")
    call = draft(cast, "长" * 40_000, on_behalf_of="requester").json()
    cast.requester.post(f"calls/{call['call_id']}/undo")
    cast.reviewer.decide(waiting(), "reject")
    step = PAY | {"with": {"order_id": "A-5", "amount": "${args.amount}"}}
    flow = workflow(step, parameters={"properties": {"amount": {"type": "number", "default": 1}}})
    call = start(cast, flow, arguments={"amount": 300})
    cast.reviewer.decide(waiting(), arguments={"amount": 250}), go_on(cast, call)

    pack = check_every_row(sum="amount")

    assert pack.totals.as_data()["sum"] == {"amount": 950.5}
    assert pack.in_part == 1  # the undo, whose long text was never sent, and so is cut


def test_any_change_to_a_pack_shows(cast, zipped, tmp_path):
    edited_and_paid(cast), pay(cast, amount=20)
    files = files_of(cast, sum="amount")
    for name, content in files.items():
        (folder := tmp_path / "unpacked").mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    assert audit("verify", folder, "--key", folder / "key.pub").startswith("Verified 2 rows")

    for name, content in files.items():
        lines, middle = content.splitlines(keepends=True), len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        for other in (flipped, b"".join(lines[1:]), content + lines[0]):
            assert problem_with(zipped(files | {name: other}))
        assert name in problem_with(zipped({it: files[it] for it in files if it != name}))
    assert "rows.jsonl was changed" in problem_with(
        zipped(files | {"rows.jsonl": files["rows.jsonl"].replace(b"600.5", b"60.5")})
    )
    assert "was added" in problem_with(zipped(files | {"more.csv": b""}))
    whole = zipped(files)
    (tmp_path / "other.pub").write_text(str(PublicKey("other", bytes(32))))
    assert "not by other" in problem_with(whole, "--key", tmp_path / "other.pub")
    whole.write_bytes(whole.read_bytes()[:-100])
    assert "is damaged" in problem_with(whole)


def test_a_row_that_was_changed_in_the_database_does_not_match_its_events(cast, zipped):
    call = Call.objects.filter(pk=edited_and_paid(cast)["call_id"])
    votes, arguments = Vote.objects.filter(person=cast.second.holder), call.get().arguments
    saved = {it: rows_of(it) for it in ("calls_call", "approvals_vote")}
    revive = Vote.objects.filter(person=cast.third.holder).update

    for field, tamper in [
        ("edit", lambda: call.update(arguments=arguments | {"order_id": "A-9"}, unedited=None)),
        ("arguments", lambda: call.update(arguments=arguments | {"amount": 60})),
        ("status", lambda: call.update(state="failed")),
        ("code", lambda: call.update(code="fine")),
        ("ending", lambda: call.update(review="undone")),
        ("time", lambda: call.update(created_at=F("created_at") - timedelta(days=31))),
        ("requester", lambda: call.update(requester=cast.colleague.holder)),
        ("erased", lambda: call.update(is_erased=True, arguments={})),
        ("approvers", lambda: votes.update(person=cast.outsider.holder)),
        ("approvers", lambda: votes.update(dropped=True)),
        ("approvers", lambda: revive(dropped=False, digest=votes.get().digest)),
    ]:
        with transaction.atomic():
            tamper()
        assert f"in “{field}”" in problem_with(zipped(files_of(cast))), field
        put_back(saved, replacing=True)
    assert audit("verify", zipped(files_of(cast))).startswith("Verified 1 rows")


def test_erased_events_prove_a_row_in_part_if_an_erasure_explains_them(cast, backend, zipped):
    reconcile(cast.reviewer, lose_answer(cast, backend), "success")
    pay(cast, person="colleague", order_id="ORDER-77123")
    erase(person_id=cast.reviewer.holder.id), erase(person_id=cast.colleague.holder.id)
    files = files_of(cast, sum="amount")

    said = audit("verify", zipped(files))

    assert "Verified 2 rows" in said
    assert "2 are proven only in part" in said
    assert b"ORDER-77123" not in b"".join(files.values())
    lost = Event.objects.filter(type="call.sending", payload__isnull=False).get()
    as_superuser(("DELETE FROM audit_payload WHERE event_id = %s", [lost.number]))
    assert f"{lost.id} has lost its payload" in problem_with(zipped(files_of(cast)))


def test_an_event_that_holds_what_is_now_sensitive_is_withheld(cast, zipped):
    book(cast, {"code": CARD})
    define(changed(EXPENSE, sensitive=["iban", "code"]))

    files = files_of(cast)

    assert CARD.encode() not in b"".join(files.values())
    assert {json.loads(it)["withheld"] for it in files["events.jsonl"].splitlines()} == {True}
    assert "1 are proven only in part" in audit("verify", zipped(files))
