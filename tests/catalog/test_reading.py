"""Files as people save them."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countersign import jsontext
from countersign.errors import Refused
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.files import read_documents

LIST = "kind: list\nname: regions\ndescription: |\n  华东\n  华南\nvalues: [a]\n"
AS_JSON = json.dumps(yamltext.load_all(LIST)[0].value, indent="\t", ensure_ascii=False)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


def read(content, name="f.yaml"):
    data = content.encode() if isinstance(content, str) else content
    return [document.definition for document in read_documents(data, name)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [("f.yaml", LIST), ("f.JSON", AS_JSON)], ids=["y", "j"])
def test_byte_order_marks_and_line_endings_change_nothing(name, text, ending, encoding):
    [regions] = read(text.replace("\n", ending).encode(encoding), name)
    assert regions.description == "华东\n华南"


def test_what_only_looks_like_a_switch_a_date_or_a_number_stays_text():
    [it] = read(LIST.replace("[a]", "[no, On, 2026-01-31, 12:30, 007, 0x1F, 1_000, 7, 1.5, true]"))
    assert it.values == ("no", "On", "2026-01-31", "12:30", "007", "0x1F", "1_000", 7, 1.5, True)


def test_no_is_false_where_a_switch_is_expected():
    [it] = read("{kind: connection, name: a, base_url: 'http://127.0.0.1', idempotent: no}")
    assert it.idempotent is False


def test_json_escapes_in_a_yaml_file_make_one_character():
    assert read(json.dumps({"kind": "list", "name": "a", "values": ["😀"]}))[0].values == ("😀",)


def test_anchors_merge_with_the_first_winning():
    lists = read("- &a {kind: list, name: a}\n- &b {<<: *a, name: b, values: [1]}\n- <<: [*a, *b]")
    assert (lists[2].name, lists[2].values) == ("a", (1,))


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("f.yaml", LIST.encode("gbk"), "line 4: This is not UTF-8"),
        ("f.json", AS_JSON.encode("gbk"), "line 4: This is not UTF-8"),
        ("f.yaml", LIST + "# \x1b", r"line 7: This line holds U\+001B"),
        ("f.yaml", LIST.replace("[a]", '["\\0"]'), "line 6: values.0: .* not text"),
        ("f.yaml", LIST.replace("[a]", "\n\t- a"), "line 7: .* spaces instead of tabs"),
        ("f.yaml", LIST.replace("name: ", "name："), "line 2: .* plain colon"),
        ("f.yaml", LIST.replace("[a]", "[a"), "line 6: This is not valid YAML"),
        ("f.yaml", LIST.replace("[a]", "[1.0e999]"), "line 6: This number is too large"),
        ("f.yaml", LIST.replace("[a]", "!!python/name:len x"), "line 6: .* needs quotes"),
        ("f.yaml", LIST + LIST, "line 7: kind is given twice. Is a --- line missing"),
        ("f.yaml", BOMB, "more than 200000 values"),
        ("f.yaml", "a: &a [*a]", "nested more than 40"),
        ("f.yaml", "[" * 2000, "nested more than 40"),
        ("f.yaml", "# nothing\n---\n", "holds no definitions"),
        ("f.yaml", "just words", "line 1: Expected keys and values"),
        ("f.yaml", " " * 6_000_000, "larger than 5 MB"),
        ("f.json", '{"kind": "list",\n"name": "a",\n"name": "b"}', "line 3: name is given twice"),
        ("f.json", '{"kind": "list",\n"name": "a",\n}', "line [23]: This is not valid JSON"),
        ("f.json", '{"kind": "list", "name": "a", "values": [NaN]}', "NaN is not a number"),
        ("f.json", '{"kind":"list","name":"a","values":["],\\"",\n1,\n{}]}', "line 3: values.2"),
    ],
    ids=range(20),
)
def test_a_file_that_cannot_be_read_says_where_and_why(name, content, complaint):
    with pytest.raises(Refused, match=complaint):
        read(content, name)


TRICKY = st.sampled_from(["no", "1e3", "1.10", "~", "<<", "! a", "a\n", " a\n\n b ", "---", "007"])
TEXT = st.text() | TRICKY
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False).map(lambda it: Decimal(repr(it)))
    | st.decimals(-(10**40), 10**40, places=20)
    | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
)


@given(VALUES)
def test_whatever_is_exported_reads_back_the_same(value):
    [loaded] = yamltext.load_all(yamltext.dump({"value": value}))
    assert jsontext.as_text([loaded.value["value"]]) == jsontext.as_text([value])
