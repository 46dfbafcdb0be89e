"""Commands find, start and stop their instance's database by themselves."""

import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.operations import launcher
from tests.support.instance import QUICK_PASSWORDS, Instance


def test_several_commands_at_once_set_up_a_new_instance_and_the_last_stops_it(tmp_path):
    site = Instance(tmp_path / ("a long path, 很长的路径 " * 5), env=QUICK_PASSWORDS)
    names = ["lin", "wang", "zhao"]

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: site.run("adduser", name, "--role=author"), names))
    token = site.run("token", "--user=lin")

    assert len(token.stdout.split()) == 1
    assert token.stderr == ""
    assert site.database_pid() is None
    assert stat.S_IMODE(site.data_dir.stat().st_mode) == 0o700
    with site.database() as database:
        people = database.execute("SELECT username FROM accounts_person ORDER BY 1").fetchall()
    assert people == [(name,) for name in names]


def test_help_leaves_nothing_behind(tmp_path):
    site = Instance(tmp_path)

    assert "--demo" in site.run("up", "--help").stdout
    listed = site.run("help").stdout
    assert "  offboard           Switches a person off" in listed
    assert "flush" not in listed
    assert not site.data_dir.exists()


def test_the_demo_shop_starts_no_database(tmp_path):
    site = Instance(tmp_path)

    assert "cannot listen" in site.run("demo_serve", "--port=99999", check=False).stderr
    assert not (site.data_dir / "postgres").exists()


@pytest.mark.parametrize("command", [["up", "--port=0"], ["export"]])
def test_an_unreachable_database_is_named_without_its_password(tmp_path, command):
    with socket.socket() as closed:
        closed.bind((launcher.LOOPBACK, 0))
        url = f"postgresql://lin:hunter2@127.0.0.1:{closed.getsockname()[1]}/shop"
        result = Instance(tmp_path).run(*command, env={"DATABASE_URL": url}, check=False)

    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("Cannot use the database at DATABASE_URL")
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COUNTERSIGN_LEASE_SECONDS", "soon"),
        ("COUNTERSIGN_LEASE_SECONDS", "0"),
        ("COUNTERSIGN_LOG_FORMAT", "xml"),
        ("COUNTERSIGN_METRICS_KEY", "short"),
        ("COUNTERSIGN_SOLO", "perhaps"),
        ("COUNTERSIGN_TIME_ZONE", "Mars/Olympus"),
        ("COUNTERSIGN_URL", "countersign.example"),
        ("DATABASE_URL", "sqlite:///db.sqlite3"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, name, value):
    result = Instance(tmp_path).run("up", "--port=0", env={name: value}, check=False)

    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"{name} must")
