import pytest
from django import forms
from django.test.html import parse_html

from accounts.forms import Ticks

ODD = '"><b>退款 & {0}'


@pytest.mark.parametrize("disabled", [False, True])
@pytest.mark.parametrize("choices", [{"a": "A", ODD: ODD}, {ODD: {"a": "A", ODD: 1}, "b": "B"}])
def test_the_markup_is_djangos_own(choices, disabled):
    def shown(kind):
        widget = kind({"class": "cs-choices"}, choices=choices)
        return parse_html(widget.render("skills", [ODD], {"id": "id_it", "disabled": disabled}))

    assert shown(Ticks) == shown(forms.CheckboxSelectMultiple)
