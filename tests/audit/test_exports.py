"""An export of the whole log verifies with no database, and names what was changed in it."""

import json
import os
import shutil
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest
from django.core.management import CommandError

from audit.log import Trail
from audit.proof import merkle
from tests.support.cast import events
from tests.support.instance import COUNTERSIGN
from tests.support.log import audit, erase


@pytest.fixture
def folder(record, tmp_path):
    for number in range(5):
        record(
            trail=Trail({"person": f"person_{number}"}), order=f"A-100{number}", note="退款\u2028\0"
        )
    erase(person_id="person_0")
    audit("export", tmp_path / "out")
    return tmp_path / "out"


def rewrite(folder, change):
    """Change the events as parsed, and return the ids that they had."""
    path = folder / "events.jsonl"
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    ids = [json.loads(line["header"])["id"] for line in lines]
    change(lines)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return ids


def problem(*arguments):
    with pytest.raises(CommandError) as raised:
        audit("verify", *arguments)
    return str(raised.value)


def test_the_program_verifies_an_export_with_no_database_and_leaves_nothing(folder, tmp_path):
    nowhere = {
        "COUNTERSIGN_DATA_DIR": str(tmp_path / "none"),
        "DATABASE_URL": f"postgresql:///x?host={tmp_path}",
    }

    def verify():
        command = [COUNTERSIGN, "audit", "verify", "--key", folder / "key.pub", folder]
        return subprocess.run(command, env=os.environ | nowhere, capture_output=True, text=True)

    assert sorted(it.name for it in folder.iterdir()) == ["checkpoint", "events.jsonl", "key.pub"]
    assert verify().stdout.startswith("Verified 8 events (1 erased)")
    ids = rewrite(folder, lambda lines: lines[2].update(payload="{}"))
    failed = verify()
    assert (failed.returncode, ids[2] in failed.stderr, "Traceback" in failed.stderr) == (
        1,
        True,
        False,
    )
    assert not (tmp_path / "none").exists()


def test_an_export_of_the_first_format_still_verifies():
    assert audit("verify", Path(__file__).with_name("format-1")).startswith(
        "Verified 8 events (1 erased)"
    )


def test_an_export_is_an_event_that_it_includes(folder):
    assert events()[-1]["type"] == "log.exported"
    assert "log.exported" in (folder / "events.jsonl").read_text().split("\n")[-2]


def swap(lines):
    lines[2], lines[3] = lines[3], lines[2]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda lines: lines[2].update(payload=lines[2]["payload"].replace("A-1002", "A-9")), 2),
        (lambda lines: lines[2].update(header=lines[2]["header"].replace("list", "key")), 2),
        (lambda lines: lines[2].update(payload=None, salt=None), 2),
        (lambda lines: lines[0].update(payload="{}", salt="00" * 16), 0),
        (lambda lines: lines.pop(2), 3),
        (lambda lines: lines.pop(0), 1),
        (lambda lines: lines.pop(), 6),
        (lambda lines: lines.insert(3, lines[2]), 2),
        (lambda lines: lines.append(lines[2]), 2),
        (swap, 3),
    ],
)
def test_an_edited_removed_added_or_moved_event_is_named(folder, change, named):
    assert rewrite(folder, change)[named] in problem(folder)


def test_a_forgery_with_its_leaf_redone_fails_the_checkpoint(folder):
    def forge(lines):
        header = lines[2]["header"].replace("list", "key")
        lines[2].update(header=header, leaf=b64encode(merkle.leaf_hash(header.encode())).decode())

    rewrite(folder, forge)
    assert "does not match the log" in problem(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda line: line[:40],
        lambda line: line.replace(b"{", b'{"payload":"fake",', 1),
        lambda line: line.replace(b"{", b'{"note":"Approved",', 1),
        lambda line: line.replace(b'"position":1', b'"position":"1"'),
        lambda line: line.replace("退".encode(), "退".encode("gbk")),
        lambda line: b"null",
    ],
)
def test_a_line_that_is_no_event_is_named(folder, change):
    lines = (folder / "events.jsonl").read_bytes().split(b"\n")
    lines[1] = change(lines[1])
    (folder / "events.jsonl").write_bytes(b"\n".join(lines))
    assert "Line 2 of events.jsonl" in problem(folder)


def test_an_export_that_went_through_windows_still_verifies(folder):
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert audit("verify", folder)


def test_a_later_export_must_begin_with_an_earlier_one(folder, record, tmp_path):
    record()
    audit("export", later := tmp_path / "later")
    assert audit("verify", later, "--checkpoint", folder / "checkpoint")
    assert "fewer than" in problem(folder, "--checkpoint", later / "checkpoint")


def test_another_instances_export_fails_against_the_trusted_key(folder, tmp_path):
    other = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "other")
    assert "was not signed by the key" in problem(other, "--key", folder / "key.pub")
    assert "This instance signs with" in problem("--key", other / "key.pub")
