"""The private cluster and the instance's keys."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.operations import postgres, postgres_binaries
from countersign import instance
from countersign.errors import CannotStart
from tests.support.instance import Instance


def test_the_cluster_is_closed_to_the_network_and_to_other_users(tmp_path):
    site = Instance(tmp_path)

    with site.database() as database:
        assert database.execute("SHOW listen_addresses").fetchone() == ("",)
        assert (site.data_dir / "postgres" / ".s.PGSQL.5432").is_socket()
        assert stat.S_IMODE((site.data_dir / "postgres").stat().st_mode) == 0o700


def test_it_restarts_after_a_crash_even_if_its_process_id_was_reused(tmp_path):
    site = Instance(tmp_path)
    with site.database() as database:
        database.execute("CREATE TABLE kept AS SELECT 42")
        site.kill_database()
    pid_file = site.data_dir / "postgres" / "postmaster.pid"
    _, *rest = pid_file.read_text().splitlines(keepends=True)
    # A neighbour's server runs as the same user, which is what makes PostgreSQL refuse.
    with (neighbour := Instance(tmp_path / "neighbour")).database():
        pid_file.write_text("".join([f"{neighbour.database_pid()}\n", *rest]))

        with site.database() as database:
            assert database.execute("TABLE kept").fetchall() == [(42,)]


def test_a_machine_without_postgresql_is_told_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres_binaries, "_candidates", lambda: [tmp_path])

    with pytest.raises(CannotStart, match="No PostgreSQL 15 or newer"), postgres.running(tmp_path):
        pass


def test_racing_callers_get_one_secret_that_only_its_owner_can_read(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "COUNTERSIGN_DATA_DIR", str(tmp_path))

    with ThreadPoolExecutor(8) as pool:
        secrets = set(pool.map(instance.secret, ["signing"] * 8))

    assert len(secrets) == 1
    assert instance.secret("other") not in secrets
    assert stat.S_IMODE((tmp_path / "signing.key").stat().st_mode) == 0o600
