"""Whatever the form cannot express comes out of it as it went in."""

import copy
import json

from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.console.authoring.editor.brackets import Brackets, PathBrackets
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.labels import Labels


def shuffled(mappings):
    return mappings.flatmap(lambda it: st.permutations(list(it.items()))).map(dict)


def schema_of(always, **optional):
    return shuffled(st.fixed_dictionaries(always, optional={**WORDING, **optional}))


NAMES = st.sampled_from(["id", "order-id", "订单", "a b", "type", "properties", "x1"])
TEXTS = st.text(" a,、\n[]{}订0", max_size=5)
NUMBERS = st.integers(-5, 2**70) | st.sampled_from([0.5, 1.0, 1e21])
WORDING = {"title": TEXTS, "description": TEXTS, "x-note": st.lists(TEXTS, max_size=2)}
LEAVES = st.one_of(
    st.booleans(),
    schema_of({"$ref": st.just("#/$defs/address")}),
    schema_of({"type": st.just(["string", "null"])}, default=st.none()),
    schema_of({"type": st.just("boolean")}, default=st.booleans(), enum=st.just([True])),
    schema_of(
        {"type": st.just("string")},
        pattern=st.sampled_from(["^[A-Z]{2}$", r"^A\-\d{4}$", r"^A-\d{04}$", " a\n"]),
        format=st.sampled_from(["date", "email", "ipv4"]),
        maxLength=st.integers(0, 9),
        enum=st.lists(TEXTS, max_size=3),
        default=TEXTS,
    ),
    schema_of(
        {"type": st.sampled_from(["number", "integer"])},
        **dict.fromkeys(["minimum", "exclusiveMinimum", "maximum", "multipleOf"], NUMBERS),
    ),
)


def objects(fields, **more):
    properties = {"properties": st.dictionaries(NAMES, fields, min_size=1, max_size=4)}
    return schema_of(
        properties, type=st.just("object"), required=st.lists(NAMES, unique=True), **more
    )


FIELDS = st.recursive(
    LEAVES,
    lambda inner: (
        objects(inner)
        | schema_of({"type": st.just("array"), "items": inner}, default=st.lists(TEXTS, max_size=2))
        | schema_of({"oneOf": st.lists(inner, min_size=1, max_size=2)})
    ),
    max_leaves=4,
)
SCHEMAS = objects(FIELDS, **{"$defs": st.fixed_dictionaries({"address": FIELDS})})


def through_the_rows(table, schema, typed):
    """Post the rows as a browser would, with some boxes typed over."""
    base, posted, shown = (
        {table: schema},
        QueryDict(mutable=True),
        ContractRows(None, {table: schema}),
    )
    for row in shown.parts():
        for box in row:
            if not box.field.disabled and box.value() is not False:
                posted[box.html_name] = str(box.value() or "").replace("\n", "")
    posted.update(typed)
    data, rows = copy.deepcopy(base), ContractRows(posted, base)
    rows.write(data, {})
    assert not any(row.errors for row in rows.parts())
    return data[table]


@settings(max_examples=150)
@given(st.sampled_from(["parameters", "returns"]), SCHEMAS, st.data())
def test_a_schema_survives_the_form_even_when_a_label_is_edited_and_a_row_added(
    table, schema, data
):
    assert json.dumps(through_the_rows(table, schema, {})) == json.dumps(schema)

    index, name = data.draw(st.sampled_from(list(enumerate(schema["properties"]))))
    typed = {f"{table}-{index}-label": "New label", f"{table}-n1-name": "added"}
    expected = copy.deepcopy(schema)
    fields = expected["properties"]
    fields[name] = (fields[name] if isinstance(fields[name], dict) else {}) | {"title": "New label"}
    fields["added"] = {"type": "string"}
    assert json.dumps(through_the_rows(table, schema, typed)) == json.dumps(expected)


LABELS = Labels({"订": "args.a"}, {"args.a": "订"})


def joined(*pieces):
    pieces += (*"[]【】\\ /=a$", "[a]", "[b]", "[订]", "【订】", "［订（金额格式）］")
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)


@settings(max_examples=1000)
@given(
    joined(
        *("${args.a}", "${args.b}", "${result.x.y}", "${money(args.a)}", "[a as money]", "${a}"),
        *("${args.a[a]}", "${'}[a]'}", "${ args.a }", "[result.x]", "{a}", "$ ", "}", "订"),
    ),
    st.booleans(),
)
def test_text_survives_being_shown_with_brackets(stored, with_result):
    brackets = Brackets({"a": "a"}, ("result",) if with_result else (), LABELS)
    assert brackets.read(brackets.show(stored)) == stored


@settings(max_examples=500)
@given(joined("{a}", "?"))
def test_a_path_survives_being_shown_with_brackets(stored):
    brackets = PathBrackets({"a": "a"}, labels=LABELS)
    assert "{" not in brackets.show(stored)
    assert brackets.read(brackets.show(stored)) == stored
