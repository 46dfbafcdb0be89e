"""How numbers are read and written."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countersign import jsontext

FORTY = "12345678901234567890123456789012345678.90"


@pytest.mark.parametrize(
    ("literal", "stored", "shown", "hashed"),
    [
        ("1.123456789012345678",) * 4,
        ("9007199254740993.0", "9007199254740993.0", "9007199254740993", "9007199254740993"),
        ("19.90", "19.90", "19.90", "19.9"),
        ("20.00", "20.00", "20.00", "20"),
        ("1e-7", "0.0000001", "0.0000001", "1e-07"),
        ("1.50e-30", "1.50e-30", f"0.{'0' * 29}150", "1.5e-30"),
        ("1e23", "1e+23", f"1{'0' * 23}", f"1{'0' * 23}"),
        (FORTY, FORTY, FORTY, FORTY[:-1]),
        ("-0.0", "-0.0", "0", "0"),
        ("0e-9", "0.000000000", "0.000000000", "0"),
    ],
)
def test_a_number_is_written_with_every_digit(literal, stored, shown, hashed):
    number = Decimal(literal)

    assert jsontext.dumps({"n": [number]}) == f'{{"n":[{stored}]}}'
    assert jsontext.as_text(number) == shown
    assert jsontext.canonical(number) == hashed


@settings(derandomize=True, max_examples=500)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_what_format_1_stored_is_hashed_as_format_1_hashed_it(number):
    stored = json.dumps(number)
    hashed = str(int(Decimal(stored))) if number.is_integer() else stored

    assert jsontext.canonical(Decimal(stored)) == jsontext.canonical(number) == hashed


@pytest.mark.parametrize("write", [jsontext.dumps, jsontext.canonical, jsontext.as_text])
@pytest.mark.parametrize("number", [Decimal("NaN"), Decimal("-Infinity"), float("inf")])
def test_what_is_no_number_is_never_written(write, number):
    with pytest.raises(ValueError, match="JSON"):
        write([number])
