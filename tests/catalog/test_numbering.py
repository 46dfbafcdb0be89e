"""A version's number follows from how its contract changed."""

import copy

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from skills.catalog.definitions.contracts import with_defaults
from skills.catalog.definitions.parser import parse_document
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.schemas import walk
from skills.catalog.releases.numbers import Level, contract_changes, level_of
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, changed, define

FIELDS = ISSUE_REFUND["parameters"]["properties"]
PATCH, MINOR, MAJOR = Level


def level(old, new):
    return level_of(contract_changes(parse_document(old), parse_document(new)))


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("description", "Pays back.", PATCH),
        ("action.http.path", "/v2/refunds", PATCH),
        ("approval.quorum", 2, PATCH),
        ("parameters.properties.amount.description", "In yuan.", PATCH),
        ("parameters.properties.amount.maximum", 5000.0, PATCH),
        ("parameters.properties.reason.enum", ["other", "late", "damaged"], PATCH),
        ("parameters.properties.title", {"type": "string"}, MINOR),
        ("parameters.properties.amount.maximum", 9000, MINOR),
        ("parameters.properties.reason.enum", ["damaged", "late", "other", "lost"], MINOR),
        ("parameters.required", ["order_id"], MINOR),
        ("returns.properties.paid_at", {"type": "string"}, MINOR),
        ("parameters.properties", {k: v for k, v in FIELDS.items() if k != "reason"}, MAJOR),
        ("parameters.properties.order_id.type", "integer", MAJOR),
        ("parameters.properties.order_id.pattern", "^A", MAJOR),
        ("parameters.properties.amount.maximum", 4000, MAJOR),
        ("parameters.properties.reason.enum", ["late", "other"], MAJOR),
        ("parameters.properties.reason.default", "late", MAJOR),
        ("parameters.required", ["order_id", "amount", "card"], MAJOR),
        ("returns.properties", {"status": {"type": "string"}}, MAJOR),
        ("returns.properties.state.type", "integer", MAJOR),
        ("returns.required", [], MAJOR),
        ("returns", None, MAJOR),
    ],
)
def test_a_change_has_its_level(path, value, expected):
    assert (
        level(ISSUE_REFUND, changed(ISSUE_REFUND, **{path.replace(".", "__"): value})) == expected
    )


def test_numbers_rise_from_1_0_0_and_reset_the_lower_parts(cast):
    patch = changed(ISSUE_REFUND, description="Pays back.")
    minor = changed(patch, parameters__properties__note={"type": "string"})
    published = [define(it)[-1].split()[-1] for it in (patch, minor, ISSUE_REFUND)]
    assert published == ["1.0.1", "1.1.0", "2.0.0"]


NAMES = st.sampled_from("ab")
SCALARS = st.sampled_from([0, 1, 2, 1.5, "", "a", "ab", True, None])
VALUES = st.recursive(
    SCALARS, lambda it: st.lists(it, max_size=2) | st.dictionaries(NAMES, it), max_leaves=4
)
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "minItems"]
BOUNDS += ["maxItems", "minProperties", "maxProperties"]
SCHEMAS = st.deferred(lambda: st.lists(KEYWORDS, max_size=2).map(dict))
KEYWORDS = st.one_of(
    st.tuples(st.just("properties"), st.dictionaries(NAMES, SCHEMAS, min_size=1)),
    st.tuples(st.sampled_from(BOUNDS), st.integers(0, 2)),
    st.tuples(st.just("type"), st.sampled_from(["string", "number", "integer", "object"])),
    st.tuples(st.just("enum"), st.lists(SCALARS, min_size=1, max_size=3)),
    st.tuples(st.just("required"), st.lists(NAMES, unique=True)),
    st.tuples(st.sampled_from(["default", "const"]), SCALARS),
    st.tuples(st.sampled_from(["additionalProperties", "uniqueItems"]), st.booleans()),
    st.tuples(st.sampled_from(["items", "not", "contains"]), SCHEMAS),
    st.tuples(st.sampled_from(["oneOf", "allOf"]), st.lists(SCHEMAS, min_size=1, max_size=2)),
)
PROBES = [0, 1, 2, 3, 1.5, "", "a", "abc", True, None]
PROBES += [{name: it} for name in "ab" for it in PROBES] + [{}, {"a": 1, "b": 1}]
PROBES += [[it] for it in PROBES] + [[], [1, 1], [{}, {"a": 1}], [0, 1, 2]]


def accepts(skill, arguments):
    return not skill.input.problems(with_defaults(skill.parameters, arguments))


def edit(schema, data):
    """Set or remove one keyword somewhere in the schema, or add a field."""
    node = data.draw(st.sampled_from([node for _path, node in walk(schema)]))
    match data.draw(st.sampled_from(["remove", "add", "set"])):
        case "remove" if node:
            del node[data.draw(st.sampled_from(sorted(node)))]
        case "add":
            node.setdefault("properties", {})[data.draw(NAMES)] = data.draw(SCHEMAS)
        case _:
            node.update([data.draw(KEYWORDS)])


@given(SCHEMAS, VALUES, st.data())
def test_arguments_valid_before_a_minor_or_patch_release_stay_valid(field, value, data):
    before = {"properties": {"a": field}}
    edit(after := copy.deepcopy(before), data)
    try:
        old, new = (parse_document(changed(LIST_REFUNDS, parameters=it)) for it in (before, after))
    except Invalid:
        assume(False)
    assume(before != after and level_of(contract_changes(old, new)) < MAJOR)

    for arguments in [{}, *({"a": it} for it in [value, *PROBES])]:
        assert accepts(new, arguments) or not accepts(old, arguments), (after, arguments)
