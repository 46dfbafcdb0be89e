"""`countersign up`, as an operator meets it."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from config.operations import launcher
from tests.support.instance import QUICK_PASSWORDS, Instance, wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    env = {"COUNTERSIGN_URL": "https://countersign.example"}
    with Instance(tmp_path_factory.mktemp("up"), env=env) as site:
        yield site


def test_the_first_start_is_healthy_and_prints_an_administrator(site):
    assert site.url in site.output
    assert site.is_healthy()
    assert list(site.sign_ins) == ["admin"]
    assert site.log == ""


def test_it_answers_to_its_public_name_and_to_no_stranger(site):
    def status_for(host):
        return site.request("GET", "/admin/login/", headers={"Host": host}).status

    assert status_for("countersign.example") == 200
    assert status_for("stranger.example") == 400


def test_a_second_start_on_the_same_data_is_refused(site):
    second = site.run("up", "--port=0", check=False)

    assert second.returncode == 1
    assert second.stderr.startswith("Countersign is already running")
    assert site.is_healthy()


def test_a_command_leaves_the_running_database_alone(site):
    before = site.database_pid()

    site.run("adduser", "lin", "--role=reviewer")

    assert site.database_pid() == before


def test_health_names_the_missing_worker_until_it_is_restarted(site):
    killed = site.children()
    # With the launcher held still, the worker stays dead for as long as the test needs.
    site.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(killed["worker"], signal.SIGKILL)
        wait_for(lambda: not site.is_healthy())
        answer = site.request("GET", "/healthz")
        os.kill(killed["web"], signal.SIGKILL)
        os.kill(killed["scheduler"], signal.SIGKILL)
    finally:
        site.process.send_signal(signal.SIGCONT)

    assert (answer.status, answer.json()["code"]) == (503, "worker_down")
    wait_for(site.is_healthy)
    assert site.children().keys() == killed.keys()
    assert not set(site.children().values()) & set(killed.values())


def test_health_and_the_api_name_the_missing_database_until_it_is_restarted(site):
    children = site.children()
    site.process.send_signal(signal.SIGSTOP)
    try:
        site.kill_database()
        wait_for(lambda: not site.is_healthy())
        answers = [
            site.request("GET", "/healthz"),
            site.request("POST", "/api/v1/calls", headers={"Authorization": "Bearer cs_any"}),
        ]
    finally:
        site.process.send_signal(signal.SIGCONT)

    assert [(it.status, it.json()["code"]) for it in answers] == [(503, "database_down")] * 2
    wait_for(site.is_healthy)
    assert site.children() == children


def test_the_demo_outlives_every_kind_of_stop(tmp_path):
    with Instance(tmp_path, demo=True, env=QUICK_PASSWORDS) as site:
        sign_ins, shop_port = site.sign_ins, (site.data_dir / "demo-port").read_text()
        assert {"requester", "reviewer", "auditor"} <= sign_ins.keys()

        site.process.kill()
        site.process.wait()
        site.start()
        site.kill()
        site.start()

        assert site.sign_ins == sign_ins
        assert (site.data_dir / "demo-port").read_text() == shop_port

        # Ctrl-C in a terminal signals the whole group.
        os.killpg(site.process.pid, signal.SIGINT)

        assert site.process.wait() == 0
        assert site.children() == {}
        assert site.database_pid() is None
        assert "Traceback" not in site.log


def test_a_port_in_use_is_named_before_a_database_is_made(tmp_path):
    site = Instance(tmp_path)
    with socket.create_server((launcher.LOOPBACK, site.port)):
        result = site.run("up", f"--port={site.port}", check=False)

    assert result.returncode == 1
    assert result.stderr.startswith(f"Port {site.port} is already in use")
    assert not (site.data_dir / "postgres").exists()


def test_a_process_starts_without_the_libraries_that_are_slow_to_load():
    program = (
        "import django, sys; django.setup(); from config.operations import launcher;"
        "[__import__(it) for it in launcher.PRELOADED]; print(*sys.modules)"
    )
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    loaded = subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split()

    assert "config.server" in loaded
    assert not {"apprise", "mcp", "numpy", "openai", "openpyxl", "reportlab"} & set(loaded)
