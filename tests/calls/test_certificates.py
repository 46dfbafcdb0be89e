"""Connections with a private CA or a client certificate, on real TLS sockets."""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption

from audit.actors import OPERATOR
from config.operations.keyring import stored_ciphertexts
from countersign import outbound, tls
from countersign.errors import Refused
from skills.calls.actions.mcp import tools_of
from skills.catalog.definitions.files import read_documents
from skills.catalog.exports import export
from skills.catalog.library import apply
from skills.catalog.models import Connection
from tests.support.calls import DRAFT, LOOK, draft, ending, grant, look, whole_log
from tests.support.certificates import issue, secure, server_context
from tests.support.forms import Form, admin_url
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.mcp_server import Warehouse
from tests.support.servers import Backend

CA, OTHER_CA = issue("ca"), issue("other")
SERVER, ALICE, BOB = (issue(name, CA) for name in ("shop", "alice", "bob"))
STRANGER = issue("stranger", OTHER_CA)
VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


@pytest.fixture
def terms(monkeypatch):
    """A connection's `tls`, with the key in the environment."""

    def make(client=None, ca=CA):
        if not client:
            return {"ca": ca.pem}
        monkeypatch.setenv("SHOP_KEY", client.key)
        return {"ca": ca.pem, "certificate": client.pem, "key_env": "SHOP_KEY"}

    return make


@pytest.fixture
def guarded(cast, backend, tmp_path):
    secure(backend, server_context(SERVER, tmp_path, clients_of=CA))
    return backend


def shop():
    return Connection.objects.get(name="shop")


def refusal_of(definition):
    with pytest.raises(Refused) as refused:
        define(definition)
    return refused.value.message


@pytest.mark.parametrize("version", VERSIONS)
def test_reads_and_writes_show_the_certificate(cast, backend, tmp_path, terms, version):
    secure(backend, server_context(SERVER, tmp_path, clients_of=CA, version=version))
    define(connection(backend, tls=terms(ALICE)))

    assert (look(cast).json()["status"], draft(cast).json()["status"]) == ("success", "success")
    assert backend.clients == ["alice", "alice"]


@pytest.mark.parametrize(
    ("server", "said"),
    [
        (STRANGER, "is not trusted"),
        (issue("shop", CA, days=(-2, -1)), "has expired"),
        (issue("shop", CA, address="127.0.0.2"), "is for another host"),
    ],
)
def test_a_backend_with_the_wrong_certificate_gets_nothing(
    cast, backend, tmp_path, terms, monkeypatch, server, said
):
    (tmp_path / "system.pem").write_text(OTHER_CA.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))  # the CA replaces these
    secure(backend, server_context(server, tmp_path))
    define(connection(backend, tls=terms()))

    result = draft(cast).json()

    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", False)
    assert (said in result["message"], backend.received) == (True, [])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("client", [None, STRANGER])
def test_a_write_whose_certificate_is_refused_has_failed(
    cast, backend, tmp_path, terms, version, client
):
    secure(backend, server_context(SERVER, tmp_path, clients_of=CA, version=version))
    define(connection(backend, tls=terms(client)))

    result = draft(cast).json()

    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", False)
    assert "client certificate. Nothing was sent." in result["message"]
    assert backend.received == []


def test_the_refusal_is_heard_even_if_the_server_hangs_up_in_mid_request(guarded):
    context = tls.context_for(CA.pem, STRANGER.pem, STRANGER.key, with_system=False)
    for size in (10, 100_000, 20_000_000):
        reply = outbound.exchange(
            "POST",
            guarded.url,
            body=b"x" * size,
            headers={},
            timeout=9,
            reuse=False,
            context=context,
        )
        assert (reply.was_sent, reply.problem) == (False, "it refused the client certificate")


def test_an_alert_after_a_tls_1_2_handshake_proves_nothing():
    alert = ssl.SSLError()
    alert.reason = "TLSV1_ALERT_UNKNOWN_CA"
    assert [tls.proves_unread(alert, it) for it in ("TLSv1.2", "TLSv1.3")] == [False, True]


def test_a_write_that_was_read_before_the_server_hung_up_is_unknown(cast, guarded, terms):
    def hang_up(request):
        raise ConnectionResetError

    define(connection(guarded, tls=terms(ALICE)))
    guarded.on(DRAFT, hang_up)
    assert (draft(cast).json()["status"], len(guarded.got(DRAFT))) == ("unknown", 1)


def test_connections_to_one_address_never_borrow_each_others_sockets(cast, guarded, terms):
    others = {"bob": (BOB, CA), "nobody": (None, CA), "doubter": (ALICE, OTHER_CA)}
    define(connection(guarded, tls=terms(ALICE)))
    assert look(cast).json()["status"] == "success"
    endings = []
    for name, given in others.items():
        define(connection(guarded, name=name, tls=terms(*given)))
        grant(changed(LIST_REFUNDS, name=name, action__http__connection=name))
        endings.append(cast.agent.call(name, {"region": "华东"}).json()["status"])
    look(cast)

    assert endings == ["success", "failed", "failed"]
    assert guarded.clients == ["alice", "bob", "alice"]


def test_the_token_server_is_shown_the_certificate_and_may_be_public(
    cast, guarded, terms, tmp_path, monkeypatch, request
):
    request.addfinalizer((issuer := Backend()).close)
    public = issue("issuer", OTHER_CA, host="localhost")
    secure(issuer, server_context(public, tmp_path, clients_of=CA))
    issuer.on("POST /token", {"access_token": "for-alice"}, {"access_token": "for-bob"})
    (tmp_path / "system.pem").write_text(OTHER_CA.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    monkeypatch.setenv("SHOP_SECRET", "a-client-secret")
    url = issuer.url.replace("127.0.0.1", "localhost") + "/token"
    auth = {"type": "oauth2", "token_url": url, "client_id": "me", "secret_env": "SHOP_SECRET"}

    for client in (ALICE, BOB):
        define(connection(guarded, auth=auth, tls=terms(client)))
        look(cast)

    assert issuer.clients == ["alice", "bob"]
    tokens = [it.headers["Authorization"] for it in guarded.got(LOOK)]
    assert tokens == ["Bearer for-alice", "Bearer for-bob"]


def test_an_mcp_server_is_listed_and_called_with_the_certificate(cast, terms, tmp_path, request):
    server_context(SERVER, tmp_path)
    (tmp_path / "ca.pem").write_text(CA.pem)
    depot = Warehouse(
        ssl_certfile=tmp_path / "server.pem",
        ssl_ca_certs=str(tmp_path / "ca.pem"),
        ssl_cert_reqs=ssl.CERT_REQUIRED,
    )
    request.addfinalizer(depot.close)
    define(connection(depot, name="depot", tls=terms(ALICE)))
    ship = {"mcp": {"connection": "depot", "tool": "ship"}}
    grant(_write(ship))

    assert len(tools_of(Connection.objects.get(name="depot"))) == 2
    assert cast.agent.call("ship", {"order": "A"}).json()["data"] == {"text": "Shipped A"}
    define(connection(depot, name="depot", tls=terms(STRANGER)))
    assert cast.agent.call("ship", {"order": "B"}).json()["status"] == "failed"
    assert depot.calls == [("ship", "A")]


def test_an_mcp_call_says_what_tls_had_against_it(cast, guarded, terms):
    grant(_write({"mcp": {"connection": "shop", "tool": "ship"}}))
    for given, said in (
        ((STRANGER, CA), "the client certificate. Nothing was sent."),
        ((ALICE, OTHER_CA), "certificate is not trusted"),
    ):
        define(connection(guarded, tls=terms(*given)))
        result = cast.agent.call("ship", {"order": "A"}).json()
        assert (result["status"], said in result["message"]) == ("failed", True)
    assert not result["retryable"]


def _write(action):
    return {
        "kind": "skill",
        "name": "ship",
        "description": "Ships an order.",
        "risk": "medium",
        "parameters": {"properties": {"order": {"type": "string"}}},
        "undo": {"skill": "discard_draft", "with": {"id": 1}},
        "action": action,
    }


def test_the_key_is_encrypted_at_rest_on_disk_and_never_shown(cast, guarded, terms, monkeypatch):
    client, on_disk, load = issue("carol", CA), {}, ssl.SSLContext.load_cert_chain

    def watch(context, path, **more):
        on_disk[path] = Path(path).read_text()
        load(context, path, **more)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", watch)
    define(connection(guarded, tls=terms(client)))
    assert look(cast).json()["status"] == "success"

    [(path, written)] = on_disk.items()
    assert ("BEGIN ENCRYPTED PRIVATE KEY" in written, Path(path).exists()) == (True, False)
    page = Form(cast.admin, admin_url("catalog_connection_change", shop())).text
    for text in (written, export(), whole_log(), shop().private_key, page):
        assert client.key.splitlines()[2] not in text
    assert shop().private_key in stored_ciphertexts()


def test_an_export_applies_unchanged_and_a_renewal_keeps_the_key(cast, guarded, terms, monkeypatch):
    define(connection(guarded, tls=(given := terms(ALICE))))
    monkeypatch.delenv("SHOP_KEY")
    exported = read_documents(export(["shop"]).encode(), "shop.yaml")
    assert apply(exported, actor=OPERATOR, publish=False) == []

    renewed = issue("alice-2", CA, private=ALICE.private)
    define(connection(guarded, tls=given | {"certificate": renewed.pem}))
    look(cast)
    assert guarded.clients == ["alice-2"]

    for changes, said in (
        ({"tls": given | {"certificate": BOB.pem}}, "does not belong"),
        ({"tls": given | {"key_env": "OTHER_KEY"}}, "OTHER_KEY is not set"),
        ({"tls": given | {"ca": OTHER_CA.pem}}, "private key must be given again"),
        ({"tls": given, "base_url": "https://127.0.0.1:1"}, "private key must be given again"),
    ):
        assert said in refusal_of(connection(guarded, **changes))

    define(connection(guarded, tls=terms()))
    assert shop().private_key == ""


@pytest.mark.parametrize(
    ("changes", "key", "said"),
    [
        ({"ca": "nonsense"}, ALICE.key, "tls.ca: Expected whole certificates"),
        ({"ca": f"{CA.pem}\n{CA.pem[:200]}"}, ALICE.key, "tls.ca: Expected whole certificates"),
        ({"ca": issue("old", days=(-2, -1)).pem}, ALICE.key, "tls.ca: It expired on"),
        ({"certificate": issue("a", CA, days=(-2, -1)).pem}, ALICE.key, "It expired on"),
        ({"certificate": issue("a", CA, days=(1, 2)).pem}, ALICE.key, "It is not valid until"),
        ({"certificate": f"{ALICE.pem}\n{ALICE.key}"}, ALICE.key, "must not hold a private key"),
        ({"certificate": None}, ALICE.key, "needs its certificate"),
        ({"key_env": None}, ALICE.key, "needs its private key"),
        ({}, BOB.key, "does not belong"),
        ({}, ALICE.key[:90], "Expected a whole private key"),
        ({}, ALICE.key_under(BestAvailableEncryption(b"word")), "has a passphrase"),
    ],
    ids=range(11),
)
def test_what_cannot_work_is_refused(backend, terms, monkeypatch, changes, key, said):
    given = terms(ALICE) | changes
    monkeypatch.setenv("SHOP_KEY", key)
    message = refusal_of(connection(backend, base_url="https://127.0.0.1:1", tls=given))
    assert (said in message, key.splitlines()[1] in message) == (True, False)
    assert not Connection.objects.exists()


def test_certificates_need_https(backend, terms):
    assert "Only an https address" in refusal_of(connection(backend, tls=terms()))


def test_a_certificate_that_expires_stops_calls_but_not_edits(cast, guarded, terms, monkeypatch):
    define(connection(guarded, tls=(given := terms(ALICE))))
    assert look(cast).json()["status"] == "success"
    later = datetime.now(UTC) + timedelta(days=2)
    monkeypatch.setattr(tls, "datetime", Mock(now=lambda zone: later))

    result = draft(cast).json()

    assert (result["status"], guarded.got(DRAFT)) == ("failed", [])
    assert "client certificate of shop cannot be used. It expired on" in result["message"]
    assert define(connection(guarded, tls=given, timeout_seconds=3)) == ["Saved connection shop"]


def test_the_form_takes_certificates_and_its_button_tests_them(cast, guarded):
    url = admin_url("catalog_connection_change", shop())
    guarded.on("HEAD /", b"")

    def tested():
        return cast.admin.console.post(f"/admin/connections/{shop().pk}/test/", follow=True).text

    page = Form(cast.admin, url).submit(base_url=guarded.url, ca=CA.pem)
    assert "it asks for a client certificate" in tested()

    page = page.submit(certificate=ALICE.pem, private_key=BOB.key)
    assert "does not belong" in page.errors["private_key"]
    assert page.values["certificate"].split() == ALICE.pem.split()
    assert BOB.key.splitlines()[2] not in page.text

    page = page.submit(private_key=ALICE.key).submit(timeout_seconds="5")
    assert (page.errors, "shop answered HTTP 200" in tested()) == ({}, True)
    assert guarded.clients == ["alice"]
    assert f"for CN=alice, until {ALICE.certificate.not_valid_after_utc.date()}" in page.text

    assert page.submit(certificate="").errors == {}
    assert (shop().private_key, shop().data["tls"]) == ("", {"ca": CA.pem})
