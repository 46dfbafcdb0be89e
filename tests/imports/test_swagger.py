"""An operation imported from Swagger 2 sends the request that its document describes."""

import email
from decimal import Decimal
from urllib.parse import unquote

import pytest
from django.core.files.base import ContentFile

from skills.catalog.models import Connection
from skills.files import storage
from tests.support.cast import events
from tests.support.imports import carry_through, draft_of, names_in, run_import
from tests.support.library import connection, define
from tests.support.servers import Answer

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
TEXT = {"type": "string"}
PING = {"/ping": {"get": {"operationId": "ping"}}}


def document(paths, **more):
    return {"swagger": "2.0", "info": {"title": "Shop", "version": "1"}, "paths": paths, **more}


def one(method, path, *parameters, **more):
    return document({path: {method: {"operationId": "it", "parameters": parameters, **more}}})


def parameter(name, place, type="string", **more):
    return {"name": name, "in": place, "type": type, **more}


def body(schema, name="body"):
    return {"name": name, "in": "body", "required": True, "schema": schema}


def parts_of(sent):
    head = f"Content-Type: {sent.headers['Content-Type']}\n\n".encode()
    return [
        (it.get_param("name", header="Content-Disposition"), it.get_payload(decode=True))
        for it in email.message_from_bytes(head + sent.raw).get_payload()
    ]


def test_shared_definitions_parameters_and_responses_are_followed(send, backend):
    order = {"properties": {"note": TEXT | {"x-nullable": True}, "id": TEXT | {"readOnly": True}}}
    order["properties"]["parent"] = {"$ref": "#/definitions/Order", "x-nullable": True}
    own = [parameter("dry", "query", "boolean"), {"$ref": "#/parameters/order"}]
    operation = {"operationId": "it", "parameters": own, "produces": ["text/csv"]}
    operation["responses"] = {"200": {"$ref": "#/responses/Rows"}}
    shared = [{"$ref": "#/parameters/id"}, parameter("dry", "query"), body(TEXT, "replaced")]
    source = document(
        {"/orders/{id}": {"parameters": shared, "put": operation}},
        definitions={"Order": order},
        parameters={
            "id": parameter("id", "path", "integer", minimum=1),
            "order": body({"$ref": "#/definitions/Order"}),
        },
        responses={"Rows": {"schema": {"type": "file"}}},
        produces=["application/json"],
    )
    given = {"note": None, "parent": {"note": "a", "parent": None}}

    sent = send(source, {"id": 7, "dry": True} | given)

    assert (sent.method, sent.target, sent.json) == ("PUT", "/orders/7?dry=true", given)
    assert (sent.headers["Content-Type"], sent.headers["Accept"]) == (
        "application/json",
        "text/csv",
    )
    assert draft_of("it").input.problems({"id": 0})


@pytest.mark.parametrize(
    ("spelling", "written"),
    [(None, "c=a,b"), ("ssv", "c=a b"), ("pipes", "c=a|b"), ("multi", "c=a&c=b")],
)
def test_a_list_is_spelled_in_its_collection_format(send, spelling, written):
    how = {"items": TEXT} | ({"collectionFormat": spelling} if spelling else {})
    places = [("p", "path"), ("c", "query"), ("c", "formData")]
    listed = [parameter(name, place, "array", **how) for name, place in places]
    arguments = {name: ["a", "b"] for name in ("p", "c", "body_c")}
    sent = send(one("post", "/it/{p}", *listed), arguments)
    in_path = "a,b" if spelling == "multi" else written.removeprefix("c=")
    assert (unquote(sent.target), unquote(sent.raw)) == (f"/it/{in_path}?{written}", written)


def test_a_list_that_no_style_spells_is_taken_as_text(send):
    inner = {"type": "array", "items": TEXT}
    source = one(
        "get",
        "/it",
        parameter("tabs", "query", "array", items=TEXT, collectionFormat="tsv"),
        parameter("rows", "query", "array", items=inner, collectionFormat="pipes"),
        parameter("X-Ids", "header", "array", items=TEXT, collectionFormat="pipes"),
        parameter("X-Tags", "header", "array", items=TEXT),
    )
    sent = send(
        source, {"tabs": "a\tb", "rows": ["1,2", "3"], "X-Ids": "a|b", "X-Tags": ["a", "b"]}
    )
    assert sent.query == {"tabs": ["a\tb"], "rows": ["1,2|3"]}
    assert (sent.headers["X-Ids"], sent.headers["X-Tags"]) == ("a|b", "a,b")
    assert draft_of("it").inputs["X-Ids"]["description"] == 'Separate the items with "|".'


@pytest.mark.parametrize("consumes", [[], ["application/json"], [MULTIPART, FORM], FORM])
def test_fields_are_a_form_whatever_the_document_consumes(send, consumes):
    source = one("post", "/it", parameter("note", "formData", required=True))
    sent = send(source | {"consumes": consumes}, {"note": "退款 &"})
    assert (sent.headers["Content-Type"], sent.raw) == (FORM, b"note=%E9%80%80%E6%AC%BE+%26")
    assert draft_of("it").input.problems({})


def test_a_get_sends_its_form_in_the_query(send):
    sent = send(one("get", "/it", parameter("q", "formData", required=True)), {"q": "a"})
    assert (sent.target, sent.raw) == ("/it?q=a", b"")


@pytest.mark.parametrize(
    "upload",
    [
        parameter("photo", "formData", "file"),
        parameter("photo", "formData", description="File contents via `multipart/form-data`."),
    ],
)
def test_a_file_makes_the_form_multipart(send, cast, backend, upload):
    file = storage.upload(ContentFile(b"\x89PNG\0", "cat.png"), actor=cast.requester.holder.actor)
    tags = parameter("tags", "formData", "array", items=TEXT)
    ids = parameter("ids", "formData", "array", items=TEXT, collectionFormat="multi")
    source = one("post", "/it", upload, tags, ids, consumes=[FORM])

    sent = send(source, {"photo": file.id, "tags": ["猫", "b%20"], "ids": ["1", "2"]})

    assert "The type file" not in str(events("skill.imported"))
    assert parts_of(sent) == [
        ("photo", b"\x89PNG\0"),
        ("tags", "猫,b%20".encode()),
        ("ids", b"1"),
        ("ids", b"2"),
    ]
    assert carry_through(cast, "it", {"tags": ["a,b"]})["code"] == "invalid_arguments"


def test_an_operations_own_media_type_replaces_the_documents(send):
    source = one("post", "/it", body(TEXT), consumes=["text/plain; charset=utf-8"])
    sent = send(source | {"consumes": ["application/json"]}, {"body": "# 标题"})
    assert (sent.headers["Content-Type"], sent.raw.decode()) == ("text/plain", "# 标题")


def test_a_fault_rejects_only_its_operation(bring):
    odd = parameter("c", "query", "array", collectionFormat="brackets")
    twins = [parameter("g", "query", "array", collectionFormat=it) for it in ("multi", "csv")]
    paths = PING | {
        "/a": {"post": {"parameters": [body(TEXT), parameter("b", "formData")]}},
        "/b": {"post": {"parameters": [body(TEXT), body(TEXT, "second")]}},
        "/c": {"get": {"parameters": [odd]}},
        "/d": {"get": {"parameters": [{"$ref": "#/parameters/gone"}]}},
        "/e": {"get": {"parameters": [{"name": "e"}, 7]}},
        "/f": {"post": {"parameters": [{"in": "formData"}]}},
        "/g": {"post": {"parameters": [twins[0], twins[1] | {"in": "formData"}]}},
    }
    report = bring(document(paths))
    causes = ["one body", "one body", "brackets", "not there", "formData", "a name", "styles"]
    assert names_in(report) == ["ping"]
    for rejected, cause in zip(report["rejected"], causes, strict=True):
        assert cause in rejected["reason"]


@pytest.mark.parametrize(
    ("where", "address"),
    [
        ({"basePath": "/v1/", "schemes": ["http", "https"]}, "https://shop.example:8443/v1"),
        ({"basePath": "/", "schemes": ["ws", "http"]}, "http://shop.example:8443"),
        ({}, "https://shop.example:8443"),
    ],
)
def test_the_connection_is_made_from_the_host_and_the_way_to_sign_in(write, where, address):
    schemes = {"key": {"type": "apiKey", "in": "query", "name": "appid"}}
    signing = {"securityDefinitions": schemes, "security": [{"key": []}]}
    run_import(write("a.json", document(PING, host="shop.example:8443", **where, **signing)))
    added = Connection.objects.get().definition
    assert (added.base_url, added.key_in_query) == (address, "appid")


def in_slacks_manner(*parameters):
    def reply(**fields):
        return {"schema": {"type": "object", "properties": fields}}

    responses = {
        "200": reply(ok={"$ref": "#/definitions/yes"}),
        "default": reply(ok={"enum": [False]}, error={"enum": ["no_channel", "fatal_error"]}),
    }
    source = one("post", "/it", *parameters, responses=responses, security=[{"user": ["chat"]}])
    return source | {
        "definitions": {"yes": {"type": "boolean", "enum": [True]}},
        "securityDefinitions": {"user": {"type": "oauth2", "flow": "accessCode"}},
    }


@pytest.mark.parametrize(
    "token",
    [
        parameter("token", "header", required=True),
        parameter("token", "query", required=True, description="Authentication token."),
        parameter("token", "formData", required=True, description="Authentication token."),
    ],
)
def test_a_model_is_never_asked_for_the_token_that_signs_in(send, backend, monkeypatch, token):
    monkeypatch.setenv("TOKEN", "xoxb-s3cret")
    define(connection(backend, auth={"type": "bearer", "secret_env": "TOKEN"}))
    source = in_slacks_manner(token, parameter("ts", "formData", "number"))
    sent = send(source, {"ts": 1503435956.000247})
    assert list(draft_of("it").inputs) == ["ts"]
    assert (sent.target, sent.headers["Authorization"]) == ("/it", "Bearer xoxb-s3cret")
    assert Decimal(sent.raw.decode().removeprefix("ts=")) == Decimal("1503435956.000247")


def test_a_form_of_nothing_but_the_token_is_no_body(send):
    token = parameter("token", "formData", description="Authentication token.")
    assert (send(in_slacks_manner(token), {}).raw, draft_of("it").inputs) == (b"", {})


def test_a_token_that_is_an_argument_stays(send):
    token = parameter("token", "formData", description="The invitation's token.")
    assert send(in_slacks_manner(token), {"token": "t-1"}).raw == b"token=t-1"


def test_only_a_refusal_that_the_document_names_is_a_failure(bring, cast, backend):
    bring(in_slacks_manner(parameter("n", "formData", "integer")), publish=True)
    errors = [{"ok": False, "error": it} for it in ("no_channel", "fatal_error", "unheard_of")]
    answers = [{"ok": True}, *errors, {"ok": False}, Answer({"ok": True}, 202)]
    backend.on("POST /it", *answers)
    outcomes = [carry_through(cast, "it", {"n": n})["status"] for n in range(len(answers))]
    assert outcomes == ["success", "failed", "unknown", "unknown", "unknown", "unknown"]


def test_the_connections_own_success_when_is_not_replaced(bring, backend):
    define(connection(backend, success_when="result.ok"))
    bring(in_slacks_manner())
    assert draft_of("it").action.http.success_when == ""


def test_a_get_that_is_named_like_a_change_gets_a_note(bring):
    paths = ["/auth.revoke", "/deleteUser", "/updates", "/items/deleted"]
    report = bring(document({it: {"get": {"summary": "Does it."}} for it in paths}))
    assert [it["source"] for it in report["imported"] if "raise its risk" in str(it)] == [
        "GET /auth.revoke",
        "GET /deleteUser",
    ]
