"""Whatever a parser is given, it returns something usable or refuses in words."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from importlib import resources
from pathlib import Path

import docx
import pytest
import yaml
from django.core.management import CommandError
from hypothesis import example, given
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from countersign import jsontext
from countersign.errors import Refused
from skills import expressions
from skills.builtin.data.tables import read_table
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.files import read_documents
from skills.catalog.definitions.setup import ConnectionDefinition
from skills.files.documents.reader import text_in
from skills.files.sources import Source
from skills.imports.bundles import Bundle, members_in
from skills.imports.plans import plan
from skills.imports.sources import offer_of_files
from tests.support.fuzzing import JUNK, altered, damaged, examples
from tests.support.library import ISSUE_REFUND
from tests.support.log import audit
from tests.support.tables import as_csv, as_excel

SHIPPED = [
    definition
    for name in ("library.yaml", "workflows.yaml")
    for definition in yaml.load_all(
        resources.files("skills.demo").joinpath(name).read_text("utf-8"), yaml.CSafeLoader
    )
]
ORDER = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "string", "pattern": "^A", "maxLength": 9, "nullable": True},
        "sum": {"type": "number", "minimum": 0, "exclusiveMinimum": True, "default": 1},
        "lines": {"type": "array", "items": {"$ref": "#/components/schemas/Order"}},
        "how": {"oneOf": [{"enum": ["a", "b"]}, {"allOf": [{"format": "date"}]}]},
    },
}
CONTENT = {"schema": {"$ref": "#/components/schemas/Order"}, "example": {"id": "A"}}
OPERATION = {
    "operationId": "pay",
    "summary": "Pays.",
    "tags": ["orders"],
    "security": [{"key": []}],
    "parameters": [
        {
            "name": "tags",
            "in": "query",
            "style": "form",
            "explode": False,
            "schema": {"type": "array"},
        },
        {"name": "X-Trace", "in": "header", "content": {"application/json": {"schema": {}}}},
    ],
    "requestBody": {"required": True, "content": {"application/json": CONTENT}},
    "responses": {"200": {"description": "Paid", "content": {"application/json": CONTENT}}},
}
FORM = {"schema": {"properties": {"a": {"format": "binary"}}}, "encoding": {"a": {"style": "form"}}}
OPENAPI = {
    "openapi": "3.0.3",
    "info": {"title": "Shop"},
    "servers": [{"url": "/{v}", "variables": {"v": {"default": "1"}}}],
    "paths": {
        "/orders/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
            "post": OPERATION,
            "put": {"requestBody": {"content": {"multipart/form-data": FORM}}},
        }
    },
    "components": {
        "schemas": {"Order": ORDER},
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "Key"}},
    },
}
FUNCTIONS = [
    {"type": "function", "function": {"name": "pay", "parameters": ISSUE_REFUND["parameters"]}},
    {
        "name": "look",
        "description": "Looks.",
        "input_schema": {"properties": {"a": {"type": "List[int]"}}},
    },
    {"name": "ship", "parameters": [{"name": "id", "type": "str, optional", "required": True}]},
]
SKILL_MD = "---\nname: a\ndescription: >\n  退款\nmetadata:\n  a: 'b'\n---\n[a](references/a.md)"
ROWS = [["订单", "sum", "day"], ["A-1", 1200.5, "2026-01-31"], ['a,"b"', None, "x\ny"]]
TOKENS = [
    *(
        "args",
        "args.a",
        "args.b",
        "x",
        "1",
        "0",
        "2.5",
        "1e308",
        "9223372036854775807",
        "1u",
        "null",
    ),
    *(
        "'a'",
        "b'a'",
        "'",
        '"',
        "\\",
        "//",
        "\n",
        "${",
        "退",
        ".all(x,",
        ".map(x,",
        ".matches(",
        " in ",
    ),
    *("size(", "has(", "money(", "int(", "string(", "timestamp(", "duration(", "type(", "==", "&&"),
    *"()[]{}.,:?+-*/%!",
]


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


@st.composite
def damaged_inside(draw, data, *names):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = draw(st.sampled_from(names))
    return zipped(parts | {name: draw(damaged(parts[name]))})


def documents():
    (word := docx.Document()).add_paragraph("退款 terms")
    word.save(file := io.BytesIO())
    (pdf := Canvas(None, pageCompression=0, invariant=1)).drawString(9, 9, "Terms")
    return damaged_inside(file.getvalue(), "word/document.xml") | damaged(
        pdf.getpdfdata(), b"Terms"
    )


def tables():
    excel = as_excel(ROWS)
    plain = damaged(as_csv(ROWS), as_csv(ROWS, "gb18030", ";"), as_csv(ROWS, "utf-16", "\t"))
    return plain | damaged_inside(excel, "xl/worksheets/sheet2.xml", "xl/workbook.xml")


def as_json(value):
    return json.dumps(value).encode()


def as_yaml(value):
    return yamltext.dump(value).encode()


def outcome(read):
    """What is read, or None for a refusal that can be shown and stored."""
    try:
        return read()
    except Refused as refusal:
        message = str(refusal.message)
    assert message
    assert message == jsontext.storable(message)
    return None


@examples(200)
@given(
    st.tuples(altered(*SHIPPED).map(as_json), st.just("a.json"))
    | st.tuples(damaged(as_yaml(ISSUE_REFUND)), st.just("a.yaml"))
    | st.tuples(damaged(as_json(ISSUE_REFUND)), st.just("a.json"))
)
@example((b'a: "\\U99999999"', "a.yaml"))
def test_a_definition_is_refused_or_reads_back_as_it_is_stored(file):
    for document in outcome(lambda: read_documents(*file)) or []:
        stored = json.loads(jsontext.dumps(document.definition.as_data()))
        assert type(document.definition).model_validate(stored) == document.definition


@examples(200)
@given(st.lists(st.sampled_from(TOKENS), max_size=6).map("".join), JUNK, JUNK)
def test_an_expression_gives_json_or_a_reason(text, a, b):
    names = {"args": {"a": a, "b": b}}
    for expression in (text, f"args.a {text} args.b", "money(args.a) + string(args.b / 2)"):
        with suppress(expressions.ExpressionError):
            expressions.check(expression, names)
            jsontext.dumps(expressions.evaluate(expression, names))
            assert "\0" not in expressions.render(f"a ${{{expression}}}", names, unknown="?")


@examples(200)
@given(
    st.tuples(st.just("a.json"), altered(OPENAPI, OPENAPI, FUNCTIONS).map(as_json))
    | st.tuples(st.just("a.yaml"), damaged(as_yaml(OPENAPI)))
    | st.tuples(st.just("SKILL.md"), damaged(SKILL_MD.encode()))
    | st.tuples(
        st.just("a.zip"), damaged(zipped({"a/SKILL.md": SKILL_MD, "a/references/a.md": "退"}))
    )
)
@example(("a.yaml", b"a: !!timestamp soon"))
@example(("SKILL.md", b'---\nname: a\ndescription: "\\U99999999"\n---\nDo'))
def test_an_import_gives_drafts_or_reasons(file):
    shop = ConnectionDefinition(name="shop", base_url="http://127.0.0.1:1")
    offer = outcome(lambda: offer_of_files(Bundle(members_in(*file)), lambda document: shop))
    for step in plan(offer.items) if offer else []:
        assert bool(step.reason) != bool(step.draft)
        said = " ".join([step.item.source, step.reason, *step.notes, *offer.doubts])
        assert said == jsontext.storable(said)


@examples(60)
@given(
    st.deferred(tables).map(lambda it: Source("a", it))
    | altered([{"a": 1, "b": "x"}, {"a": None}]).map(lambda it: Source("a.json", as_json(it)))
)
def test_a_table_is_refused_or_is_a_rectangle(source):
    if table := outcome(lambda: read_table(source)):
        assert {len(row) for row in table.rows} <= {len(set(table.headings))}


@examples(30)
@given(st.deferred(documents))
def test_a_document_is_refused_or_is_text(data):
    if text := outcome(lambda: text_in(Source("a", data), longest=10_000).text):
        assert text == jsontext.storable(text)


@pytest.mark.parametrize("name", ["events.jsonl", "checkpoint", "key.pub"])
def test_a_damaged_export_is_refused_or_says_what_it_said(name, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "audit/format-1", tmp_path, dirs_exist_ok=True)
    sound, verdict = (tmp_path / name).read_bytes(), audit("verify", tmp_path)
    versions = damaged(sound)
    if name == "events.jsonl":
        lines = altered([json.loads(line) for line in sound.splitlines()])
        versions |= lines.filter(lambda it: isinstance(it, list)).map(
            lambda it: b"\n".join(map(as_json, it))
        )

    @examples(30)
    @given(versions)
    def verify(data):
        (tmp_path / name).write_bytes(data)
        with suppress(CommandError):
            assert audit("verify", tmp_path) == verdict

    verify()
