"""Counts, amounts and lengths of time are read as people type them, or refused."""

import pytest
from django.forms import ValidationError

from skills.console.authoring.editor.typed_values import amount, count, length_of_time


@pytest.mark.parametrize(
    ("read", "typed", "meant"),
    [
        (count, "２０次", 20),
        (count, "两个人", 2),
        (count, "十二笔", 12),
        (count, "1,000 calls", 1000),
        (amount, "1.5千", 1500),
        (amount, "50块", 50),
        (length_of_time, "一周", "7d"),
        (length_of_time, "三十天", "30d"),
        (length_of_time, "二十四个小时", "24h"),
    ],
)
def test_it_is_read_as_meant(read, typed, meant):
    assert read(typed) == meant


@pytest.mark.parametrize(
    ("read", "typed"),
    [
        *((count, it) for it in ("次", "2.5人", "-1", "十2", "一百", "三四次", "两三人")),
        *((amount, it) for it in ("1万5", "千", "5块5")),
        *((length_of_time, it) for it in ("一个月", "两三天", "一天半", "30")),
    ],
)
def test_what_could_be_misread_is_refused(read, typed):
    with pytest.raises(ValidationError):
        read(typed)
