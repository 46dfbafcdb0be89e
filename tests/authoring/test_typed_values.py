"""Counts, amounts and lengths of time are read as people type them, or refused, in every box."""

import ast
import re
from decimal import Decimal
from pathlib import Path

import pytest
from django.forms import ValidationError

from countersign.typed_numbers import SecondsField, number, split
from skills.console.authoring.editor.typed_values import count, length_of_time, share
from tests.support.editor import opened, row, saved, started, stored

ROOT = Path(__file__).parents[2]
seconds = SecondsField().clean


def several(text):
    return [number(it) for it in split(text)]


@pytest.mark.parametrize(
    ("read", "typed", "meant"),
    [
        (count, "２０次", 20),
        (count, "两个人", 2),
        (count, "十二笔", 12),
        (count, "1,000 calls", 1000),
        (count, "1.5万", 15000),
        (number, "2,000", 2000),
        (number, "２，０００", 2000),
        (number, " 500元 ", 500),
        (number, "¥1,500.50", Decimal("1500.50")),
        (number, "RMB 80。5", Decimal("80.5")),
        (number, "−￥3", -3),
        (number, "1.5千", 1500),
        (number, "五千块", 5000),
        (number, "1.234567万元", Decimal("12345.67")),
        (number, "一百五", 150),
        (number, "1万5", 15000),
        (number, "叁佰伍拾元伍角", Decimal("350.5")),
        (number, "3千万", 30_000_000),
        (number, "9,007,199,254,740,993.10", Decimal("9007199254740993.10")),
        (share, "１２.5％", Decimal("0.125")),
        (seconds, "1.5 秒", 1.5),
        (several, "500, 1,500", [500, 1500]),
        (several, "500，1,500", [500, 1500]),
        (several, "500，1500", [500, 1500]),
        (several, "500元,1,500元、2万", [500, 1500, 20000]),
        (several, "1,2,3", [1, 2, 3]),
        (several, "1.5,2.5", [Decimal("1.5"), Decimal("2.5")]),
        (length_of_time, "一周", "7d"),
        (length_of_time, "三十天", "30d"),
        (length_of_time, "二十四个小时", "24h"),
    ],
)
def test_it_is_read_exactly_as_meant(read, typed, meant):
    assert repr(read(typed)) == repr(meant)


@pytest.mark.parametrize(
    ("read", "typed", "cause"),
    [
        *((count, it, "not a number") for it in ("次", "十2", "三四次", "两三人")),
        *((count, it, "not a whole number") for it in ("2.5人", "-1")),
        *((number, it, "not a number") for it in ("2万30", "千", "5块5", "10²", "500-", "NaN")),
        *((number, it, "not a number") for it in ("100-200", "1.2.3", "true", "", "(500)")),
        *((number, it, "comma in") for it in ("1,5", "0,500", "1.234,50", "500,1500")),
        (number, "10%", "is in %"),
        (seconds, "5 min", "is in min"),
        *((several, it, "one number or several") for it in ("500,1500", "500,1,500", "2，000")),
        (several, "500, 1,5", "comma in “1,5”"),
        *((length_of_time, it, "a unit") for it in ("一个月", "两三天", "一天半", "30")),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, typed, cause):
    with pytest.raises(ValidationError, match=cause):
        read(typed)


def test_no_form_has_a_box_that_reads_a_number_in_its_own_way():
    """Django's fields are left for what nobody types, such as a revision, which has no label."""
    theirs, found = {"IntegerField", "FloatField", "DecimalField"}, []
    for package in ("accounts", "approvals", "audit", "config", "skills"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                match node:
                    case ast.Call(ast.Attribute(ast.Name("forms"), name), _, options):
                        is_typed = name in theirs and any(it.arg == "label" for it in options)
                        found += [(path, node.lineno)] * (is_typed or name == "NumberInput")
                    case ast.ClassDef(bases=[ast.Attribute(ast.Name("forms"), name), *_]):
                        found += [(path, node.lineno)] * (name in theirs)
    pages = (ROOT / "templates").rglob("*.html")
    assert found + [it for it in pages if 'type="number"' in it.read_text()] == []


def test_each_numeric_box_of_the_editor_names_an_unclear_comma(cast):
    page = opened(cast.author).submit(
        **row("standing-n1", name="small", of0="args.amount"),
        **row("parameters-n1", label="Tags", type="array", fewest="?"),
    )
    boxes = re.findall(
        r'<input[^>]*? name="([^"]+)"[^>]*inputmode="(?:numeric|decimal)"', page.text
    )
    boxes = [it for it in boxes if not re.match(r".*__key__|(parameters|returns)-(?!n1-)", it)]
    errors = page.submit(**dict.fromkeys(boxes, "1,5")).errors
    assert len(boxes) >= 9
    assert [it for it in boxes if "comma in “1,5”" not in errors.get(it, "")] == []


def test_a_parameter_takes_its_choices_limits_default_and_sample_as_typed(cast):
    typed = {"choices": "500, 1,500", "lowest": "＞¥0", "highest": "1.5万", "default": "1,500元"}
    saved(
        started(cast.author),
        name="top_up",
        **row("parameters-n1", label="Sum", type="number", **typed),
        **row("samples-0", for_n1="５００元"),
    )
    assert stored("top_up")["parameters"]["properties"]["sum"] == {
        "type": "number",
        "title": "Sum",
        "enum": [500, 1500],
        "default": 1500,
        "exclusiveMinimum": 0,
        "maximum": 15000,
    }
    assert stored("top_up")["samples"][0]["params"]["sum"] == 500
