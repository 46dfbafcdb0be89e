"""What a connection adds to its requests: fixed headers, an audience, and a key in the query."""

import json
import logging
from urllib.parse import parse_qs, quote, quote_plus

import pytest
from django.core.management import call_command

from countersign.errors import Refused
from skills.calls.actions.mcp import tools_of
from skills.calls.models import Call
from skills.catalog.exports import export
from skills.catalog.models import Connection, Skill
from tests.support.calls import LOOK, PAY, approved, deliver, ending, look, pay, whole_log
from tests.support.forms import Form, admin_url
from tests.support.library import LIST_REFUNDS, changed, connection, define
from tests.support.mcp_server import Warehouse
from tests.support.servers import Answer

KEY = "k3y/with+odd &chars="
IN_QUERY = {"type": "query", "parameter": "appid", "secret_env": "SHOP_SECRET"}
TENANT = {"X-Tenant": "east", "Accept": "application/vnd.shop+json"}


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", KEY)


def refusal_of(definition):
    with pytest.raises(Refused) as refused:
        define(definition)
    return refused.value.message


def test_the_backend_and_the_token_server_get_the_headers_and_the_audience(cast, backend):
    backend.on("POST /token", {"access_token": "a-token-for-the-shop"})
    auth = {"type": "oauth2", "token_url": f"{backend.url}/token", "client_id": "me"}
    auth |= {"audience": "https://shop.example/api", "secret_env": "SHOP_SECRET"}
    define(connection(backend, auth=auth, headers=TENANT))

    assert pay(cast)["status"] == "success"

    asked, paid = backend.received
    assert parse_qs(asked.raw.decode()) == {
        "grant_type": ["client_credentials"],
        "audience": ["https://shop.example/api"],
    }
    assert (asked.headers["X-Tenant"], asked.headers["Accept"]) == ("east", "application/json")
    assert TENANT.items() <= paid.headers.items()


def test_an_approval_does_not_cover_another_tenant(cast, backend):
    define(connection(backend, headers=TENANT))
    call = approved(cast)
    define(connection(backend, headers=TENANT | {"X-Tenant": "west"}))
    assert (ending(deliver(cast, call)), backend.got(PAY)) == (("failed", "forbidden"), [])


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        ({"Host": "elsewhere"}, "cannot be set"),
        ({"authorization": "Bearer x"}, "cannot be set"),
        ({"Mcp-Session-Id": "1"}, "cannot be set"),
        ({"X Y": "1"}, "cannot be the name"),
        ({"X-A": "1\r\nX-B: 2"}, "one line of ASCII"),
        ({"X-A": "1", "x_a": "2"}, "given twice"),
        ({"x-key": "1"}, "The secret is sent as X-Key"),
    ],
)
def test_a_header_that_cannot_be_fixed_is_refused(backend, headers, said):
    auth = {"type": "header", "header": "X-Key", "secret_env": "SHOP_SECRET"}
    assert said in refusal_of(connection(backend, auth=auth, headers=headers))


def test_neither_a_skill_nor_an_argument_stands_in_for_what_the_connection_sends(cast, backend):
    free = {"properties": {"filter": {"type": "object"}, "tenant": {"type": "string"}}}
    http = {"styles": {"filter": "spread"}, "headers": {"x_tenant": "${args.tenant}"}}
    skill = changed(LIST_REFUNDS, parameters=free)
    skill["action"]["http"] |= http
    define(skill)
    define(connection(backend, auth=IN_QUERY, headers=TENANT))

    for arguments in ({"filter": {"AppId": "mine"}}, {"tenant": "west"}):
        result = cast.agent.call(skill["name"], arguments).json()
        assert (result["code"], backend.received) == ("invalid_arguments", [])
    assert "The connection sets x_tenant itself" in refusal_of(changed(skill, title="New"))
    with_key = changed(LIST_REFUNDS, action__http__path="/refunds?appid=1")
    assert "The connection sets appid itself" in refusal_of(with_key)


@pytest.mark.parametrize("key", [KEY, "s3cr3t"])
def test_a_key_in_the_query_reaches_the_backend_and_nothing_else(
    cast, backend, monkeypatch, caplog, key
):
    def echo(status):
        def answer(request):
            url = backend.url + request.target
            headers = {"Link": f'<{url}&page=2>; rel="next"', "Location": url}
            body = {"state": "paid", "message": url, "next": f"/r?appid={quote_plus(key)}&page=2"}
            return Answer(body, status, headers)

        return answer

    caplog.set_level(logging.INFO)
    monkeypatch.setenv("SHOP_SECRET", key)
    define(connection(backend, auth=IN_QUERY))
    backend.on(PAY, echo(200))
    backend.on(LOOK, echo(200), echo(400), echo(302), Answer(status=None))

    results = [pay(cast), *(look(cast).json() for _each in range(4))]

    assert [it["status"] for it in results] == ["success"] * 2 + ["failed"] * 3
    assert {it.query["appid"][0] for it in backend.received} == {key}
    assert backend.got(LOOK)[0].query["region"] == ["华东"]
    card = cast.reviewer.get(f"approvals/{results[0]['approval_id']}").text
    kept = str([*Call.objects.values()])
    everything = json.dumps(results) + card + kept + whole_log() + export() + caplog.text
    assert [it for it in (key, quote(key, safe=""), quote_plus(key)) if it in everything] == []


def test_an_mcp_server_gets_the_key_and_the_headers(request, caplog):
    caplog.set_level(logging.INFO)
    request.addfinalizer((depot := Warehouse("/mcp/")).close)
    define(connection(depot, auth=IN_QUERY, headers={"X-Tenant": "east"}))

    assert len(tools_of(Connection.objects.get())) == 2

    assert {parse_qs(it)["appid"][0] for it in depot.queries} == {KEY}
    assert {it["x-tenant"] for it in depot.headers if it} == {"east"}
    ours = [it.getMessage() for it in caplog.records if not it.name.startswith("uvicorn")]
    assert [it for it in ours if "appid" in it] == []


@pytest.mark.parametrize(
    "auth", [IN_QUERY | {"parameter": "q"}, {"type": "bearer", "secret_env": "SHOP_SECRET"}]
)
def test_a_secret_that_would_be_sent_another_way_must_be_given_again(backend, monkeypatch, auth):
    define(connection(backend, auth=IN_QUERY))
    monkeypatch.delenv("SHOP_SECRET")
    assert "must be given again" in refusal_of(connection(backend, auth=auth))
    assert define(connection(backend, auth=IN_QUERY, headers=TENANT))


def test_the_form_takes_headers_and_a_key_and_its_button_sends_them(cast, backend):
    shop = Connection.objects.get()
    page = Form(cast.admin, admin_url("catalog_connection_change", shop))
    assert "Name: value" in page.submit(headers="X-Tenant").errors["headers"]

    typed = "X-Tenant: east\nX-Origin: https://a.example"
    page = page.submit(headers=typed, auth_type="query", parameter="appid", secret=KEY)
    backend.on("HEAD /", Answer(status=401))
    said = cast.admin.console.post(f"/admin/connections/{shop.pk}/test/", follow=True).text

    assert (page.errors, page.values["headers"]) == ({}, typed)
    assert "refused the request with HTTP 401" in said
    [sent] = backend.received
    assert (sent.query, sent.headers["X-Origin"]) == ({"appid": [KEY]}, "https://a.example")


@pytest.mark.parametrize(
    ("security", "is_needed"), [([{"key": []}], True), ([{"key": []}, {}], False)]
)
def test_an_import_maps_a_key_in_the_query(backend, tmp_path, security, is_needed):
    parameters = [
        {"name": it, "in": "query", "schema": {"type": "string"}} for it in ("q", "appid")
    ]
    document = {
        "openapi": "3.0.3",
        "info": {"title": "Weather"},
        "servers": [{"url": backend.url}],
        "security": security,
        "components": {
            "securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "appid"}}
        },
        "paths": {"/now": {"get": {"operationId": "now", "parameters": parameters}}},
    }
    (path := tmp_path / "weather.json").write_text(json.dumps(document))

    call_command("import_skills", path)

    assert Connection.objects.get().definition.key_in_query == ("appid" if is_needed else "")
    assert [*Skill.objects.get().draft.inputs] == (["q"] if is_needed else ["q", "appid"])
