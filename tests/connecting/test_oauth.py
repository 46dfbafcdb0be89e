"""People connecting their own MCP clients: finding the way in, registering and consenting."""

import asyncio
import queue
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from django.test import Client as Browser
from mcp import Client
from mcp.client.oauth import BrowserAuth

from accounts.keys import connected_clients
from accounts.people import set_password
from audit.actors import OPERATOR
from skills.calls.models import Call
from skills.catalog.models import Agent
from skills.catalog.pauses import set_paused
from skills.oauth import registrations, tokens
from skills.oauth.models import AccessToken, Grant, RefreshToken, Registration
from tests.calls.test_tls import self_signed
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import EAST, alter
from tests.support.cast import together
from tests.support.forms import Form
from tests.support.library import changed, define
from tests.support.oauth import CALLBACK, DESK, PASSWORD, PING, Program, ago, answer_in, error_of
from tests.support.servers import Answer, Backend


def test_the_official_client_connects_by_address_alone_and_is_revoked(
    cast, desk, web, new_page, settings, backend
):
    define(changed(DESK, name="billing", title="Billing"))
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    set_password(cast.requester.holder, PASSWORD, actor=OPERATOR)
    to_open = queue.SimpleQueue()

    async def open_url(url):
        to_open.put(url)

    auth = BrowserAuth("<b>Desk</b>", open_url=open_url)

    async def look():
        async with asyncio.timeout(60), Client(f"{web.url}/mcp", auth=auth) as client:
            return (await client.call_tool("list_pending_refunds", EAST)).structured_content

    with ThreadPoolExecutor(1) as program:
        first = program.submit(asyncio.run, look())
        first.add_done_callback(lambda it: to_open.put(str(it.exception())))
        page = new_page(web.url, viewport=PHONE)
        page.goto(to_open.get())
        page.get_by_label("Username").fill("requester")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        assert page.inner_text("#client-name") == "<b>Desk</b>"
        assert page.inner_text("#host") == "127.0.0.1"
        assert fits_its_width(page)
        page.get_by_label("Help desk").check()
        page.get_by_role("button", name="Allow").click()
        assert first.result()["status"] == "success"

        AccessToken.objects.update(expires=ago(seconds=1))
        assert program.submit(asyncio.run, look()).result()["status"] == "success"
        assert RefreshToken.objects.count() == 2  # it refreshed, and asked nobody

    made = Call.objects.values_list("agent__name", "requester__username")
    assert list(made) == [("desk", "requester")] * 2
    page.goto("/admin/security/clients/")
    assert fits_its_width(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").click()
    page.get_by_text("You have connected no client.").wait_for()
    assert not connected_clients()


# Finding the way in


def test_a_401_leads_to_the_metadata_even_while_no_agent_allows_oauth(cast, web):
    challenge = web.post(None, PING).headers["WWW-Authenticate"]
    where = f"{web.url}/.well-known/oauth-protected-resource/mcp"
    assert challenge == f'Bearer resource_metadata="{where}", scope="mcp"'
    resource = urllib3.request("GET", where).json()
    assert (resource["resource"], resource["authorization_servers"]) == (
        f"{web.url}/mcp",
        [web.url],
    )
    server = urllib3.request("GET", f"{web.url}/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (web.url, ["S256"])

    refused = Program().consent(cast.requester, {"agent": "support"})
    assert (refused.status_code, "No agent is open" in refused.text) == (403, True)


def test_behind_tls_the_public_address_is_the_issuer_and_the_audience(cast, desk, settings):
    settings.PUBLIC_URL = "https://gate.example"
    assert Browser().get(tokens.METADATA).json()["resource"] == "https://gate.example/mcp"
    program = Program()
    assert program.consent(cast.requester).status_code == 400
    program.resource = "https://GATE.example:443/mcp/"
    assert answer_in(program.consent(cast.requester, {"deny": ""}))["iss"] == settings.PUBLIC_URL
    assert tokens.find_client(program.connect(cast.requester).token, settings.PUBLIC_URL)


def test_an_administrator_allows_it_in_the_agents_form(cast):
    url = f"/admin/catalog/agent/{cast.agent.holder.pk}/"
    assert "/mcp</pre>" not in cast.admin.console.get(f"{url}connect/").text
    assert Form(cast.admin, f"{url}change/").submit(oauth="on").errors == {}
    assert Agent.objects.get().data["oauth"] is True
    assert "http://testserver/mcp</pre>" in cast.admin.console.get(f"{url}connect/").text
    assert Program().consent(cast.colleague).status_code == 200  # it names no groups
    assert Program().consent(cast.auditor).status_code == 403  # who changes nothing

    Form(cast.admin, f"{url}change/").submit(oauth=False)
    assert "oauth" not in Agent.objects.get().data


# Registering


@pytest.mark.parametrize(
    ("registered", "asked", "shown"),
    [
        ("http://127.0.0.1/callback", "http://127.0.0.1:53211/callback", "127.0.0.1"),
        ("http://localhost:3118/callback", "http://localhost:9/callback", "localhost"),
        ("http://[::1]/cb?a=1", "http://[::1]:8123/cb?a=1", "::1"),
        ("https://chat.example/cb", "https://chat.example/cb", "chat.example"),
        ("cursor://anysphere.cursor-mcp/cb", "cursor://anysphere.cursor-mcp/cb", "cursor://"),
        ("com.example.app:/cb", "com.example.app:/cb", "com.example.app://"),
    ],
)
def test_the_redirects_of_real_clients_work_and_their_host_is_shown(
    cast, desk, registered, asked, shown
):
    program = Program(redirect_uris=[registered])
    program.redirect_uri = asked
    assert f'id="host">{shown}<' in program.consent(cast.requester).text
    answer = program.consent(cast.requester, {"agent": "desk"}, scope="openid invented")
    assert answer.url.startswith(asked)
    said = answer_in(answer)
    assert (said["state"], said["iss"]) == ("a b&c", "http://testserver")
    assert program.exchange(said["code"]).json()["scope"] == "mcp"


def test_a_registration_is_narrowed_or_refused(people):
    program = Program()
    narrowed = program.register(
        client_name="Desk\n\u202e" + "x" * 100,
        redirect_uris=["javascript:alert(1)", CALLBACK],
        grant_types=["authorization_code", "client_credentials"],
        token_endpoint_auth_method="client_secret_post",
    ).json()
    assert narrowed["client_name"] == "Desk " + "x" * 55
    assert (narrowed["redirect_uris"], narrowed["token_endpoint_auth_method"]) == (
        [CALLBACK],
        "none",
    )
    for uri in (
        *("http://chat.example/cb", "file:///cb", "smb://host/cb", "https://a.example/#b", 7),
        *("https://a.example@b.example/", "https://a.example\\.b.example/", "https://例.example/"),
        *("http://127.0.0.1:port/", "https://[/", "https:/a.example", "https://a.example/\0"),
        "cursor:nowhere",
    ):
        assert error_of(program.register(redirect_uris=[uri])) == (400, "invalid_redirect_uri"), uri
    for changes in ({"client_name": ["Desk"]}, {"grant_types": ["implicit"]}):
        assert error_of(program.register(**changes)) == (400, "invalid_client_metadata")
    for body in ("[]", "{"):
        response = Browser().post("/oauth/register", body, "application/json")
        assert error_of(response) == (400, "invalid_client_metadata")


def test_registrations_are_bounded_and_those_in_use_stay(cast, desk, settings, monkeypatch):
    settings.SIGN_IN_LIMITS = settings.SIGN_IN_LIMITS | {"registration": "4/5m/ip"}
    monkeypatch.setattr(registrations, "MOST_UNUSED", 2)
    program = Program().connect(cast.requester)
    statuses = [program.register(client_name=name).status_code for name in "abcd"]
    assert statuses == [201, 201, 201, 429]
    assert {it.name for it in Registration.objects.all()} == {"Desk", "b", "c"}
    assert program.register().json()["client_id"] == program.client_id  # which adds nothing


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A site with a client ID metadata document that offers more than Countersign supports."""
    site, path = Backend(), tmp_path / "site.pem"
    path.write_bytes(self_signed())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site.client_id = f"{site.url.replace('http:', 'https:')}/client.json"
    site.document = {
        "client_id": site.client_id,
        "client_name": "Editor",
        "redirect_uris": [CALLBACK, "https://editor.example/redirect"],
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        "token_endpoint_auth_method": "private_key_jwt",
    }
    site.on("GET /client.json", site.document)
    yield site
    site.close()


def test_a_document_is_fetched_once_and_only_for_a_person_who_could_connect(
    cast, desk, publisher, monkeypatch
):
    monkeypatch.setattr(registrations, "is_public", lambda address: True)
    program = Program(client_id=publisher.client_id)
    assert Browser().get(program.consent_url()).url.startswith("/admin/login/")
    assert program.consent(cast.colleague).status_code == 403
    assert error_of(program.exchange("guess")) == (401, "invalid_client")
    assert publisher.received == []

    assert "Its details are published at" in program.consent(cast.requester).text
    assert program.connect(cast.requester).refresh().status_code == 200
    assert (str(connected_clients().get()), len(publisher.received)) == ("Editor (127.0.0.1)", 1)


def test_a_document_is_not_fetched_from_a_private_address(cast, desk, publisher, caplog):
    assert Program(client_id=publisher.client_id).consent(cast.requester).status_code == 400
    assert (publisher.received, "not on the public internet" in caplog.text) == ([], True)


@pytest.mark.parametrize(
    "answer",
    [
        lambda it: it | {"client_id": "https://another.example/client.json"},
        lambda it: it | {"padding": "x" * 20_000},
        lambda it: Answer(it, 302, {"Location": "/elsewhere"}),
        lambda it: Answer(b"<html>"),
    ],
    ids=["another's", "too large", "a redirect", "not JSON"],
)
def test_a_bad_document_is_refused(cast, desk, publisher, monkeypatch, answer):
    monkeypatch.setattr(registrations, "is_public", lambda address: True)
    publisher.on("GET /client.json", answer(publisher.document))
    page = Program(client_id=publisher.client_id).consent(cast.requester)
    assert (page.status_code, "document could not be used" in page.text) == (400, True)
    assert len(publisher.received) == 1


# Consenting


def test_a_bad_request_is_told_to_the_person_and_redirects_nowhere(cast, desk):
    program = Program()
    for changes in (
        *({"client_id": it} for it in (None, "unknown", "a\0")),
        *({"redirect_uri": it} for it in ("https://b.example/", "http://127.0.0.1:x/callback")),
        *({"code_challenge": it} for it in (None, "short", "x" * 200)),
        *({"code_challenge_method": it} for it in (None, "plain", "S512")),
        *({"response_type": it} for it in (None, "token", "code token", "none")),
        *({"resource": it} for it in ("https://b.example/mcp", "http://testserver/api/v1")),
    ):
        assert program.consent(cast.requester, {"agent": "desk"}, **changes).status_code == 400
    assert not Grant.objects.exists()


def test_a_person_chooses_only_among_the_agents_open_to_them_or_cancels(cast, desk):
    define(changed(DESK, name="legal", allowed_groups=["legal"]), changed(DESK, name="resting"))
    set_paused(Agent.objects.get(name="resting"), True, actor=OPERATOR)
    program = Program()
    for name in ("legal", "resting", "support", ""):
        page = program.consent(cast.requester, {"agent": name})
        assert [it.name for it in page.context["agents"]] == ["desk"]
    denied = answer_in(program.consent(cast.requester, {"agent": "desk", "deny": ""}))
    assert (denied["error"], denied["state"]) == ("access_denied", "a b&c")
    assert not Grant.objects.exists()


def test_a_required_second_factor_comes_first(cast, desk, settings):
    settings.SECOND_FACTOR_ROLES = ["requester"]
    answer = Program().consent(cast.requester, {"agent": "desk"})
    assert answer.url.startswith("/admin/security/second-factor/")


def test_a_code_works_once_for_its_own_client_verifier_and_resource(cast, desk):
    program, other = Program(), Program(client_name="Other")
    code = program.code(cast.requester)
    assert error_of(other.exchange(code)) == (400, "invalid_grant")
    assert error_of(program.exchange(code, code_verifier="w" * 50)) == (400, "invalid_grant")
    assert error_of(program.exchange(code, resource="https://b.example/mcp"))[1] == "invalid_target"
    assert error_of(program.exchange("\0")) == (400, "invalid_request")
    assert error_of(program.post("token", grant_type="password"))[1] == "unsupported_grant_type"
    assert not connected_clients()

    both = together(*[lambda: program.exchange(code, refresh_token_instance="1").status_code] * 2)
    assert (sorted(both), connected_clients().count()) == ([200, 400], 1)

    late = program.code(cast.requester)
    alter(cast.requester, groups=[])
    assert error_of(program.exchange(late)) == (400, "invalid_grant")
