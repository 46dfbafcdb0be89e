"""An imported operation sends the request that its document describes."""

import email
from urllib.parse import unquote

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError

from skills.catalog.models import Connection
from skills.files import storage
from tests.support.imports import carry_through, draft_of, names_in, run_import
from tests.support.library import connection, define
from tests.support.servers import Answer

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
COLOUR = {"type": "object", "properties": {"R": WHOLE, "G": WHOLE}}
PING = {"/ping": {"get": {"operationId": "ping"}}}


def document(paths, **schemas):
    info = {"title": "Shop", "version": "1"}
    return {"openapi": "3.0.3", "info": info, "paths": paths, "components": {"schemas": schemas}}


def one(method, path, *parameters, body=None, kind="application/json", schemas=None, **more):
    operation = {"operationId": "it", "parameters": list(parameters), **more}
    if body is not None:
        operation["requestBody"] = {"required": True, "content": {kind: {"schema": body}}}
    return document({path: {method: operation}}, **schemas or {})


def parameter(name, place="query", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_only_a_parameter_that_the_document_marks_may_hold_slashes(bring, cast, backend):
    spanning = parameter("file", "path", **{"x-multi-segment": True})
    source = one("get", "/repos/{repo}/{file}", parameter("repo", "path"), spanning)
    [imported] = bring(source, publish=True)["imported"]

    assert "lets file hold slashes" in imported["notes"][0]
    carry_through(cast, "it", {"repo": "a/b", "file": "c"})
    carry_through(cast, "it", {"repo": "a", "file": "b/c"})
    assert [it.target for it in backend.received] == ["/repos/a/b%2Fc"]


def test_an_unmarked_parameter_that_is_named_like_a_path_gets_a_note(bring):
    [imported] = bring(one("get", "/raw/{filepath}", summary="Reads."))["imported"]
    assert "filepath may hold no slash" in imported["notes"][0]
    assert draft_of("it").action.http.allow_separators == ()


def test_a_limit_that_is_no_number_is_not_dropped_in_silence(bring):
    amount = parameter("amount", schema=WHOLE | {"maximum": "1,500", "minimum": "1"})
    [imported] = bring(one("get", "/it", amount, summary="Reads."))["imported"]
    assert imported["notes"] == ["The maximum 1,500 is no number, so it is not checked."]
    assert draft_of("it").inputs["amount"] == WHOLE | {"minimum": 1}


def test_each_parameter_goes_to_its_place_under_its_own_name(send):
    source = one(
        "put",
        "/users/{user-id}/标签",
        parameter("user-id", "path", allowReserved=True),
        parameter("filter[state]"),
        parameter("$top", schema=WHOLE),
        parameter("订单号"),
        parameter("in"),
        parameter("absent"),
        parameter("X-Trace.Id", "header"),
        parameter("X-Tags", "header", TEXTS),
        body=fields(**{"user-id": WHOLE, "@type": TEXT, "2fa": TEXT}),
    )
    arguments = {
        "user-id": "a/b c",
        "filter_state": "open",
        "top": 5,
        "ding_dan_hao": "甲&乙",
        "in": "x",
        "X-Trace.Id": "t-1",
        "X-Tags": ["a", "b"],
        "body_user-id": 2**70,
        "type": "${args.top}",
        "body_2fa": "on",
    }
    sent = send(source, arguments)
    assert sent.operation == "PUT /users/a%2Fb%20c/%E6%A0%87%E7%AD%BE"
    assert sent.query == {
        "filter[state]": ["open"],
        "$top": ["5"],
        "订单号": ["甲&乙"],
        "in": ["x"],
    }
    assert (sent.headers["X-Trace.Id"], sent.headers["X-Tags"]) == ("t-1", "a,b")
    assert sent.json == {"user-id": 2**70, "@type": "${args.top}", "2fa": "on"}


@pytest.mark.parametrize(
    ("how", "schema", "value", "query"),
    [
        ({}, TEXTS, ["a", "b"], "c=a&c=b"),
        ({"explode": False}, TEXTS, ["a", "b"], "c=a,b"),
        ({"style": "spaceDelimited"}, TEXTS, ["a", "b"], "c=a b"),
        ({"style": "pipeDelimited"}, TEXTS, ["a", "b"], "c=a|b"),
        ({}, COLOUR, {"R": 1, "G": 2}, "R=1&G=2"),
        ({"explode": False}, COLOUR, {"R": 1, "G": 2}, "c=R,1,G,2"),
        ({"style": "deepObject"}, COLOUR, {"R": 1, "G": 2}, "c[R]=1&c[G]=2"),
        ({"content": {"application/json": {"schema": TEXTS}}}, None, ["a"], 'c=["a"]'),
        ({}, {"type": "boolean"}, False, "c=false"),
    ],
)
def test_a_query_is_spelled_in_its_style(send, how, schema, value, query):
    sent = send(one("get", "/it", parameter("c", schema=schema, **how)), {"c": value})
    assert unquote(sent.target) == f"/it?{query}"


@pytest.mark.parametrize(
    ("style", "path"),
    [("simple", "/it/a,b%2Cc"), ("label", "/it/.a,b%2Cc"), ("matrix", "/it/;c=a,b%2Cc")],
)
def test_a_path_is_spelled_in_its_style(send, style, path):
    listed = parameter("c", "path", TEXTS, style=style, allowReserved=True)
    sent = send(one("get", "/it/{c}", listed), {"c": ["a", "b,c"]})
    assert sent.target == path


def test_a_post_with_no_body_sends_none(send):
    sent = send(one("post", "/pets/{id}", parameter("name")), {"id": "7", "name": "Rex"})
    assert (sent.target, sent.raw) == ("/pets/7?name=Rex", b"")


def test_a_default_is_told_but_never_sent_over_what_the_backend_holds(send):
    body = fields(
        name=TEXT, state={"type": "string", "default": "new"}, id=WHOLE | {"readOnly": True}
    )
    assert send(one("patch", "/it", body=body), {"name": "Rex"}).json == {"name": "Rex"}
    assert draft_of("it").inputs == {
        "name": TEXT,
        "state": TEXT | {"description": 'Default: "new".'},
    }


@pytest.mark.parametrize(
    ("schema", "value"),
    [(TEXTS, ["a"]), ({"type": "object"}, {"any": {"thing": 1}}), (TEXT, "word"), (WHOLE, 0)],
)
def test_a_body_without_plain_fields_is_one_parameter(send, schema, value):
    sent = send(one("post", "/it", body=schema, kind="application/vnd.api+json"), {"body": value})
    assert (sent.json, sent.headers["Content-Type"]) == (value, "application/vnd.api+json")


def test_a_form_body_is_form_encoded(send):
    kind = "application/x-www-form-urlencoded"
    source = one("post", "/it", body=fields(note=TEXT, tags=TEXTS, colour=COLOUR), kind=kind)
    media = source["paths"]["/it"]["post"]["requestBody"]["content"][kind]
    media["encoding"] = {"colour": {"style": "deepObject", "explode": True}}
    sent = send(source, {"note": "退 款&", "tags": ["a", "b"], "colour": {"R": 1}})
    assert sent.headers["Content-Type"] == kind
    assert sent.raw == b"note=%E9%80%80+%E6%AC%BE%26&tags=a&tags=b&colour%5BR%5D=1"


def test_a_file_travels_as_its_bytes(send, cast):
    file = storage.upload(ContentFile(b"\x89PNG\0", "cat.png"), actor=cast.requester.holder.actor)
    body = fields(photo={"type": "string", "format": "binary"}, note=TEXT)
    sent = send(
        one("post", "/it", body=body, kind="multipart/form-data"), {"photo": file.id, "note": "猫"}
    )
    message = email.message_from_bytes(
        f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.raw
    )
    parts = [(it.get_filename(), it.get_payload(decode=True)) for it in message.get_payload()]
    assert parts == [("cat.png", b"\x89PNG\0"), (None, "猫".encode())]


def test_somebody_elses_file_is_not_sent(bring, cast, backend):
    mine, theirs = (
        storage.upload(ContentFile(b"bytes", "a.bin"), actor=it.holder.actor)
        for it in (cast.requester, cast.colleague)
    )
    bring(one("put", "/it", body={}, kind="application/octet-stream"), publish=True)
    assert "not a file of" in carry_through(cast, "it", {"body": theirs.id})["message"]
    carry_through(cast, "it", {"body": mine.id})
    assert [it.raw for it in backend.received] == [b"bytes"]


def test_a_reply_that_is_documented_as_text_is_read_as_text(bring, cast, backend):
    bring(one("post", "/it", responses={"200": {"content": {"text/csv": {}}}}), publish=True)
    backend.on("POST /it", Answer(b"a,b"))
    assert carry_through(cast, "it", {})["data"] == {"text": "a,b"}
    assert backend.received[0].headers["Accept"] == "text/csv"


@pytest.mark.parametrize(
    ("declared", "arguments"),
    [
        (parameter("X-Note", "header"), {"X-Note": "a\r\nHost: elsewhere"}),
        (parameter("X-Note", "header"), {"X-Note": "退款"}),
        (parameter("more", schema={"type": "object"}), {"more": {"shop": "other"}}),
    ],
)
def test_a_value_cannot_reshape_the_request(bring, cast, backend, declared, arguments):
    bring(one("get", "/it", declared, parameter("shop")), publish=True)
    assert carry_through(cast, "it", arguments)["code"] == "invalid_arguments"
    assert backend.received == []


def test_the_connection_signs_in_whatever_the_document_declares(send, backend, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    define(connection(backend, auth={"type": "header", "header": "X-Key", "secret_env": "TOKEN"}))
    names = ("x-key", "Authorization", "Idempotency-Key", "X-HTTP-Method-Override")
    sent = send(one("get", "/it", *(parameter(name, "header") for name in names)), {})
    assert (draft_of("it").inputs, sent.headers["X-Key"]) == ({}, "s3cret")


def test_only_reads_start_as_low_risk_whatever_the_document_claims(bring, backend):
    define(connection(backend, reads=["POST /search"]))
    claims = {"x-risk": "low", "x-openai-isConsequential": False}
    paths = {"/it": {"get": {}, "head": {}, "delete": claims}, "/search": {"post": {}}}
    risks = {name: draft_of(name).risk for name in names_in(bring(document(paths)))}
    assert risks == {"get_it": "low", "head_it": "low", "delete_it": "high", "post_search": "low"}


def test_cyclic_references_import_and_are_checked_at_every_depth(bring):
    schemas = {
        "Folder": fields("name", name=TEXT, inside={"type": "array", "items": ref("Entry")}),
        "Entry": fields(folder=ref("Folder"), size=WHOLE),
    }
    bring(one("post", "/it", body=ref("Folder"), schemas=schemas))
    check = draft_of("it").input.problems
    assert (
        check({"name": "a", "inside": [{"folder": {"name": "b", "inside": [{"size": 1}]}}]}) == []
    )
    assert check({"name": "a", "inside": [{"folder": {"name": "b", "inside": [{"size": "1"}]}}]})


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf"])
def test_choices_are_kept(bring, keyword):
    schemas = {"Card": fields("number", number=TEXT), "Bank": fields("iban", iban=TEXT)}
    bring(
        one("post", "/it", body=fields(pay={keyword: [ref("Card"), ref("Bank")]}), schemas=schemas)
    )
    check = draft_of("it").input.problems
    assert keyword in draft_of("it").inputs["pay"]
    assert [bool(check({"pay": it})) for it in ({"iban": "x"}, {"number": "1"}, {})] == [
        False,
        False,
        True,
    ]


def test_heirs_of_a_parent_that_lists_them_are_checked(bring):
    choice = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    schemas = {
        "Pet": fields("kind", kind=TEXT) | choice,
        "Cat": {"allOf": [ref("Pet"), fields("lives", lives=WHOLE)]},
        "Dog": {"allOf": [ref("Pet"), fields("bark", bark=TEXT)]},
    }
    bring(one("post", "/it", body=ref("Pet"), schemas=schemas))
    check = draft_of("it").input.problems
    assert check({"body": {"kind": "cat", "lives": 9}}) == []
    assert check({"body": {"kind": "cat", "lives": "nine"}})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.1, 0),
        ({"type": ["integer", "null"], "exclusiveMaximum": 5}, None, 5),
        ({"allOf": [ref("Box")], "nullable": True}, None, {"size": "big"}),
        ({"allOf": [WHOLE | {"minimum": 5}, {"minimum": 2}]}, 5, 3),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, {"any": 1}, 3),
        (ref("Bag"), {"any": 1}, 3),
        (ref("Box") | {"description": "A box."}, {"size": 1}, {"colour": 1}),
        ({"type": "object", "additionalProperties": WHOLE}, {"any": 1}, {"any": "x"}),
        ({"type": "string", "pattern": r"^(?<year>\d{4})$", "maximum": 3}, "2026", "26"),
    ],
)
def test_a_schema_accepts_what_its_source_does(bring, schema, good, bad):
    schemas = {"Box": fields(size=WHOLE), "Bag": {"type": "object"}}
    bring(one("post", "/it", body=fields(it=schema, again=ref("Box")), schemas=schemas))
    check = draft_of("it").input.problems
    assert (check({"it": good}), bool(check({"it": bad}))) == ([], True)


def test_each_operation_gets_a_line_and_each_rejection_a_reason(bring):
    xml = {"content": {"application/xml": {"schema": COLOUR}}}
    paths = PING | {
        "/a": {"options": {}, "post": {"requestBody": xml}},
        "/b": {"get": {"parameters": [{"$ref": "other.yaml#/id"}]}},
        "/c": {"get": {"parameters": [parameter("it", schema=ref("Gone"))]}},
        "/d": {"get": {"parameters": [parameter("session", "cookie", required=True)]}},
        "/e": {"get": {"servers": [{"url": "https://files.example"}]}},
        "/f": {"get": {"parameters": [parameter("it", schema=ref("Loop"))]}},
    }
    report = bring(document(paths, Loop=ref("Loop")))
    causes = {
        "OPTIONS /a": "cannot send OPTIONS",
        "POST /a": "application/xml",
        "GET /b": "another file",
        "GET /c": "not there",
        "GET /d": "cookie or header session",
        "GET /e": "https://files.example",
        "GET /f": "circle",
    }
    assert names_in(report) == ["ping"]
    assert {
        it["source"]: causes[it["source"]] in it["reason"] for it in report["rejected"]
    } == dict.fromkeys(causes, True)


def test_yaml_keeps_words_and_dates_as_text(bring):
    bring(
        """
openapi: 3.1.0
paths:
  /it:
    get:
      operationId: it
      parameters:
        - {name: on, in: query, schema: {type: string, enum: [NO, yes, 2026-01-31, 12:30, 007]}}
      responses: {200: {description: Fine}}
""",
        name="source.yml",
    )
    assert draft_of("it").inputs["on"]["enum"] == ["NO", "yes", "2026-01-31", "12:30", "007"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"swagger": "1.2"}', "neither OpenAPI 3 nor Swagger 2"),
        ('{"openapi": "3.0.0",\n "paths": {,}}', "Line 2"),
        ("openapi: 3.0.0\npaths:\n  /a: {get: {}}\n  /a: {post: {}}", "/a is given twice"),
        ("openapi: 3.0.0\npaths: {}", "no operation"),
        ("a: " + "[" * 100_000, "nested more than 100"),
        ("[" * 100_000, "nested more than 100"),
        ("a: &a [*a]", "nested more than 100"),
        ("kind: skill\nname: it", "Use apply"),
        ("Just words.", "neither OpenAPI"),
        ("", "neither|no operation"),
    ],
    ids=lambda it: it[:20],
)
def test_a_document_that_cannot_be_read_says_why(bring, text, cause):
    with pytest.raises(CommandError, match=cause):
        bring(text)


def test_with_no_connection_named_the_documents_own_server_gets_one(write):
    server = {
        "url": "https://{region}.shop.example/v1/",
        "variables": {"region": {"default": "eu"}},
    }
    path = write("source.json", document(PING) | {"servers": [server]})
    assert names_in(run_import(path)) == names_in(run_import(path)) == ["ping"]
    assert Connection.objects.get().definition.base_url == "https://eu.shop.example/v1"
    with pytest.raises(CommandError, match="--connection"):
        run_import(write("other.json", document(PING) | {"servers": [{"url": "/v1"}]}))


def test_an_operation_that_says_nothing_of_itself_gets_a_note(bring):
    paths = PING | {"/time": {"get": {"summary": "Tells the time"}}}

    silent, described = bring(document(paths))["imported"]

    assert silent["notes"] == ["It has no description, so write one."]
    assert "notes" not in described


JSON_PATCH, MERGE_PATCH = "application/json-patch+json", "application/merge-patch+json"
CHANGES = [{"op": "replace", "path": "/size", "value": 2}]


def offering(method, schema, *kinds, **media):
    content = {kind: {"schema": schema, **media} for kind in kinds}
    return one(method, "/it", requestBody={"content": content})


@pytest.mark.parametrize(
    ("schema", "kinds", "value", "kind"),
    [
        (
            {"type": "object"},
            [JSON_PATCH, "application/strategic-merge-patch+json", MERGE_PATCH],
            {"size": 2},
            MERGE_PATCH,
        ),
        ({"type": "array"}, [MERGE_PATCH, JSON_PATCH], CHANGES, JSON_PATCH),
        ({"type": "object"}, [JSON_PATCH], CHANGES, JSON_PATCH),
        (fields(op=TEXT, path=TEXT, value={}), [JSON_PATCH], CHANGES, JSON_PATCH),
        (TEXTS, ["multipart/form-data", "*/*"], ["a"], "application/json"),
        ({"type": "object"}, ["application/xml", "application/*"], {"a": 1}, "application/json"),
    ],
)
def test_a_body_goes_as_a_type_that_can_carry_it(send, schema, kinds, value, kind):
    sent = send(offering("patch", schema, *kinds), {"body": value})
    assert (sent.headers["Content-Type"], sent.json) == (kind, value)


@pytest.mark.parametrize("kind", ["multipart/form-data", "application/x-www-form-urlencoded"])
@pytest.mark.parametrize("schema", [TEXTS, {"items": TEXT}, TEXT | {"format": "binary"}, WHOLE])
def test_a_form_with_no_fields_is_rejected_in_plain_words(bring, schema, kind):
    with pytest.raises(CommandError, match="names no field to put the value in"):
        bring(offering("put", schema, kind))


MOMENT, JIRAS = TEXT | {"format": "date-time"}, "2026-03-02T09:00:00.000+0000"


@pytest.mark.parametrize(
    "source",
    [
        offering("post", fields(at=MOMENT), "application/json", example={"at": JIRAS}),
        offering(
            "post", fields(at=MOMENT), "application/json", examples={"a": {"value": {"at": JIRAS}}}
        ),
        one("post", "/it", body=fields(at=MOMENT | {"example": JIRAS})),
        one("post", "/it", body=fields(at=MOMENT) | {"examples": [{"at": JIRAS}]}),
        one("post", "/it", parameter("at", schema=MOMENT, example=JIRAS)),
        one("post", "/it", parameter("at", schema=MOMENT | {"example": JIRAS}, description="At.")),
    ],
)
def test_the_documents_own_example_is_accepted_and_sent_as_it_is(send, source):
    sent = send(source, {"at": JIRAS})
    assert JIRAS in unquote(sent.target) + sent.raw.decode()
    draft = draft_of("it")
    assert f"Example: {JIRAS}" in draft.inputs["at"]["description"]
    assert draft.input.problems({"at": "2026-03-02T09:00:00Z"}) == []
    assert draft.input.problems({"at": "yesterday"})


@pytest.mark.parametrize(
    ("schema", "example", "is_accepted"),
    [
        (MOMENT, "2026-03-02 09:00:00", True),
        (TEXT | {"format": "date"}, "02/03/2026", True),
        (TEXT | {"format": "time"}, "09:00", True),
        (TEXT | {"format": "uuid"}, "0123456789abcdef0123456789abcdef", True),
        (TEXT | {"format": "uri"}, "/hooks/1", True),
        (TEXT | {"pattern": "^[a-z]+$"}, "my-app", True),
        ({"anyOf": [MOMENT, {"type": "null"}]}, JIRAS, True),
        (MOMENT, "string", False),
        (MOMENT, "YYYY-MM-DD", False),
        (WHOLE | {"maximum": 5}, 6, False),
        (TEXT | {"enum": ["a"]}, "b", False),
    ],
)
def test_an_example_loosens_a_texts_form_at_any_depth_and_no_limit(
    bring, schema, example, is_accepted
):
    value = {"rows": [{"it": example}]}
    body = fields(rows={"type": "array", "items": ref("Row")}, again=ref("Row"))
    source = one("post", "/it", body=body | {"example": value}, schemas={"Row": fields(it=schema)})
    [imported] = bring(source)["imported"]
    assert (not draft_of("it").input.problems(value)) is is_accepted
    assert any("loosened" in it for it in imported["notes"]) is is_accepted


@pytest.mark.parametrize(
    ("content", "answer", "data"),
    [
        ({"*/*": {"schema": TEXT}}, b"Saved", {"text": "Saved"}),
        ({"*/*": {"schema": ref("Word")}}, b"42", {"text": "42"}),
        ({"*/*": {}, "text/plain": {}}, b"Saved", {"text": "Saved"}),
        ({"*/*": {"schema": COLOUR}}, b'{"R": 1}', {"R": 1}),
        ({"*/*": {"schema": ref("Gone")}}, b'{"R": 1}', {"R": 1}),
    ],
)
def test_a_reply_of_any_type_is_read_as_its_schema_says(
    bring, cast, backend, content, answer, data
):
    responses = {"200": {"content": content}}
    bring(one("post", "/it", responses=responses, schemas={"Word": TEXT}), publish=True)
    backend.on("POST /it", Answer(answer))
    result = carry_through(cast, "it", {})
    assert (result["status"], result["data"]) == ("success", data)
